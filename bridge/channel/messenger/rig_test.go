package messenger

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/command"
	"linco-tray/bridge/render"
)

// The tests here run on synctest's clock, at the real pace.

// memory is a chat app that exists only here, with any traits. It fails the test for a message beyond them.
// Telegram's tests cover this package too, with that service's traits.
type memory struct {
	t      *testing.T
	traits Traits
	inbox  chan Inbox

	mu     sync.Mutex
	posted []posted
	calls  []time.Time
	fault  error // of every call
}

type posted struct {
	Message
	id string
}

func (m *memory) Traits() Traits { return m.traits }

func (m *memory) Listen(ctx context.Context, in Inbox) error {
	in.Connected()
	m.inbox <- in
	<-ctx.Done()
	return nil
}

func (m *memory) Send(ctx context.Context, to Place, content Message) (string, error) {
	m.mu.Lock()
	id := strconv.Itoa(len(m.posted))
	m.posted = append(m.posted, posted{})
	m.mu.Unlock()
	if err := m.Edit(ctx, to, id, content); err != nil {
		return "", err
	}
	return id, nil
}

func (m *memory) Edit(_ context.Context, _ Place, id string, content Message) error {
	if size := m.traits.Text.Measure(content.Text); size > m.traits.Text.Size {
		m.t.Errorf("a message has the size %d", size)
	}
	wide := slices.ContainsFunc(content.Buttons, func(row []Button) bool { return len(row) > m.traits.ButtonsPerRow })
	if m.traits.ButtonRows > 0 && (wide || len(content.Buttons) > m.traits.ButtonRows) {
		m.t.Errorf("too many buttons: %v", content.Buttons)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.calls = append(m.calls, time.Now()); m.fault != nil {
		return m.fault
	}
	i, _ := strconv.Atoi(id)
	m.posted[i] = posted{content, id}
	return nil
}

func (m *memory) Delete(ctx context.Context, in Place, id string) error {
	return m.Edit(ctx, in, id, Message{})
}

func (m *memory) Upload(ctx context.Context, to Place, f Upload) error {
	_, err := m.Send(ctx, to, Message{Text: render.Literal("file " + f.Name)})
	return err
}

func (*memory) Download(context.Context, File, io.Writer, int64) (int64, error) { return 0, nil }

func (*memory) Audience(context.Context, Place, []string) error {
	return Error{Cause: Overheard, Text: "Others can read it."}
}

// escaped is the size of a text in a markup that doubles each asterisk.
func escaped(t render.Text) int {
	return render.Units(t.Markup(
		func(text string, _ bool) string { return strings.ReplaceAll(text, "*", `\*`) },
		func(s render.Span, inside string) string { return "<<" + inside + s.URL + ">>" },
	))
}

var (
	ann     = Private("@ann:example.org key")
	allowed = Place{Chat: "allowed", Thread: "1700000000.000100", User: ann.User}
)

type rig struct {
	*fake.Bridge
	*memory
	connect func()
	in      Inbox
	serial  int
}

func newRig(t *testing.T, traits Traits, turn func(context.Context, *fake.Session, agent.Prompt)) *rig {
	traits.Text.Measure, traits.CallsPerMinute, traits.GroupCallsPerMinute = escaped, 60, 20
	r := &rig{Bridge: fake.NewBridge(t), memory: &memory{t: t, traits: traits, inbox: make(chan Inbox, 1)}}
	if turn != nil {
		r.Agent.Script = func(ctx context.Context, s *fake.Session, p agent.Prompt) (bool, error) {
			turn(ctx, s, p)
			return true, ctx.Err()
		}
	}
	kind := Kind{
		Name: "memory", Label: "Memory", Open: func(Config) Service { return r.memory },
		Read: func(login Login) (Login, string, error) { return login, "bot", nil },
	}
	cfg := Config{
		Account: "bot", Agent: "fake", DataDir: r.Home,
		Paired: func() []string { return []string{ann.User} }, Allowed: func() []string { return []string{allowed.Chat} },
	}
	for _, c := range command.New(nil, "").Commands(nil) {
		cfg.Commands = append(cfg.Commands, Command{Name: c.Name, About: c.About})
	}
	r.connect = func() {
		r.Hub.Attach(kind.New(cfg, slog.New(slog.DiscardHandler)))
		r.in = <-r.inbox
	}
	r.connect()
	return r
}

func (r *rig) id() string {
	r.serial++
	return fmt.Sprint("$", r.serial)
}

func (r *rig) say(in Place, text string) { <-r.in.Receive(Incoming{Place: in, ID: r.id(), Text: text}) }

func (r *rig) react(by Place, to posted, emoji string) {
	<-r.in.React(Reaction{Place: by, ID: r.id(), Message: to.id, Emoji: emoji})
}

func (r *rig) all() []posted {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.posted)
}

// see waits for a message with a text, other than a running turn's.
func (r *rig) see(text string) (found posted) {
	r.t.Helper()
	need.Until(r.t, "a message has "+text, func() bool {
		return slices.ContainsFunc(r.all(), func(p posted) bool {
			found = p
			return strings.Contains(p.Text.Plain, text) && !strings.Contains(p.Text.Plain, "Working…")
		})
	})
	return found
}

func (r *rig) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = err
}

func (r *rig) callTimes() []time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}
