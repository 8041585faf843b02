package linco

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

type answered struct {
	chat    channel.Address
	id      string
	kind    approval.Kind
	allowed bool
}

type linkState struct {
	state  channel.LinkState
	detail string
}

// host records what the channel tells the bridge.
type host struct {
	dir      string
	limits   channel.Limits
	messages chan channel.Message

	mu        sync.Mutex
	delivered []string
	rerouted  []channel.Turn
	stops     []string
	answers   []answered
	states    []linkState
	spooled   int
	answerErr error
	log       bytes.Buffer
}

func newHost(dir string) *host {
	return &host{dir: dir, messages: make(chan channel.Message, 100),
		limits: channel.Limits{Count: 50, FileBytes: 50 << 20, TotalBytes: 250 << 20, Blocked: []string{".exe"}}}
}

func (h *host) locked(f func()) { h.mu.Lock(); defer h.mu.Unlock(); f() }

func snapshot[V any](h *host, list *[]V) (copied []V) {
	h.locked(func() { copied = slices.Clone(*list) })
	return copied
}

func (h *host) Receive(m channel.Message) { h.messages <- m }
func (h *host) Limits() channel.Limits    { return h.limits }
func (h *host) Reroute(t channel.Turn)    { h.locked(func() { h.rerouted = append(h.rerouted, t) }) }
func (h *host) Delivered(t channel.Turn) {
	h.locked(func() { h.delivered = append(h.delivered, t.ID) })
}
func (h *host) Stop(chat channel.Address, turn string) {
	h.locked(func() { h.stops = append(h.stops, chat.Key+"/"+turn) })
}

func (h *host) Answer(chat channel.Address, id string, kind approval.Kind, a approval.Answer) (err error) {
	h.locked(func() { h.answers, err = append(h.answers, answered{chat, id, kind, a.Allowed()}), h.answerErr })
	return err
}

func (h *host) Spool() (*os.File, error) {
	h.locked(func() { h.spooled++ })
	return os.CreateTemp(h.dir, "")
}

func (h *host) SetLink(state channel.LinkState, detail string) {
	h.locked(func() { h.states = append(h.states, linkState{state, detail}) })
}

func (h *host) Write(p []byte) (int, error) {
	h.locked(func() { h.log.Write(p) })
	return len(p), nil
}

// rig is a channel between a recording host and the test platform.
type rig struct {
	*host
	t       *testing.T
	server  *platform.Server
	account *account
	stop    func(cause error)
}

func prepare(t *testing.T, change ...func(*Config)) *rig {
	r := &rig{t: t, server: platform.New(t), host: newHost(t.TempDir())}
	cfg := Config{Channel: openSource, Account: "acc", Agent: "claude", URL: r.server.URL, AllowInsecure: true,
		AppID: platform.AppID, AppSecret: platform.AppSecret, Device: Device{"linco-1", "desk"}, Version: "1.0.0",
		ReconnectMin: 10 * time.Millisecond, ReconnectMax: 80 * time.Millisecond, EarlyReply: need.Patience}
	for _, c := range change {
		c(&cfg)
	}
	r.account = New(cfg, slog.New(slog.NewTextHandler(r.host, &slog.HandlerOptions{Level: slog.LevelDebug}))).(*account)
	return r
}

func (r *rig) run() *rig {
	ctx, cancel := context.WithCancelCause(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := r.account.Run(ctx, r.host); err != nil {
			r.t.Error(err)
		}
	}()
	r.stop = func(cause error) { cancel(cause); <-done }
	r.t.Cleanup(func() { r.server.Cut(); r.stop(nil) })
	return r
}

func start(t *testing.T, change ...func(*Config)) *rig {
	t.Parallel()
	return prepare(t, change...).run()
}

func onHosted(c *Config)  { c.Channel = hosted }
func impatient(c *Config) { c.PongTimeout = 1500 * time.Millisecond }

func (r *rig) received() channel.Message {
	r.t.Helper()
	select {
	case m := <-r.messages:
		return m
	case <-time.After(need.Patience):
		r.t.Fatal("no message reached the host")
		panic("unreachable")
	}
}

// open takes the next message and opens its reply.
func (r *rig) open(command bool) channel.Reply {
	r.t.Helper()
	m := r.received()
	m.Command = command
	return r.account.Open(m.Turn)
}

func (r *rig) prompt(session string) (*platform.Turn, channel.Reply) {
	r.t.Helper()
	return r.server.Say(session, "hi"), r.open(false)
}

func (r *rig) waitDelivered(turn *platform.Turn) {
	r.t.Helper()
	need.Until(r.t, "the turn is delivered", func() bool { return slices.Contains(snapshot(r.host, &r.delivered), turn.ID) })
}

func (r *rig) waitState(want channel.LinkState) (detail string) {
	r.t.Helper()
	need.Until(r.t, "the link is "+string(want), func() bool {
		states := snapshot(r.host, &r.states)
		i := slices.IndexFunc(states, func(s linkState) bool { return s.state == want })
		if i >= 0 {
			detail = states[i].detail
		}
		return i >= 0
	})
	return detail
}

func done(text string) event.End { return event.End{Reason: event.Completed, Text: text} }

type content struct {
	*bytes.Reader
	closed atomic.Int32
}

func (c *content) Close() error { c.closed.Add(1); return nil }

func file(name string, data []byte) (event.File, *content) {
	c := &content{Reader: bytes.NewReader(data)}
	return event.File{Reference: event.Reference{Name: name}, MIME: "text/plain", Size: int64(len(data)), Content: c}, c
}
