// Package messenger is the channel for a bot in a chat app. It holds all that such apps share, and an adapter adds a
// Service. Only paired people are heard, and nothing is sent where anyone else could read it.
//
// Each reply and each request has a goroutine of its own for as long as it has something to show. Channel.mu is taken
// last, and is never held across a call to the service or to the host.
package messenger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/render"
)

// shutdownGrace is how long what is left to send may hold up a shutdown.
const shutdownGrace = 3 * time.Second

// Channel implements channel.Channel.
type Channel struct {
	groupIDs

	kind    Kind
	cfg     Config
	botID   string
	service Service
	traits  Traits
	log     *slog.Logger

	ctx     context.Context // of everything that is sent; outlasts Run's by shutdownGrace
	cancel  context.CancelFunc
	started chan struct{}   // closed once host is set
	open    context.Context // ends with Run's
	shut    context.CancelFunc
	host    channel.Host
	tasks   sync.WaitGroup

	link    link
	agents  *stored[string]    // each chat's choice, by its key
	relayed *stored[[]relayed] // by chat
	latest  *stored[string]    // the About of each chat's latest outcome, by its key
	backlog backlog

	mu      sync.Mutex
	lanes   map[string]*lane  // by chat
	replies map[string]*reply // those without an outcome yet, by their tag
	cards   map[string]*card  // by request id
	menus   []*menu           // oldest first
	invite  *invite

	undecided map[string][]undecided // by chat key
}

// New returns a channel that is not yet connected, for a login that Read accepts.
func (k Kind) New(cfg Config, log *slog.Logger) *Channel {
	if cfg.Second == 0 {
		cfg.Second = time.Second
	}
	c := &Channel{
		kind: k, cfg: cfg, service: k.Open(cfg), log: log.With("channel", k.Name, "account", cfg.Account),
		started: make(chan struct{}),
		lanes:   map[string]*lane{}, replies: map[string]*reply{}, cards: map[string]*card{}, undecided: map[string][]undecided{},
	}
	c.link = link{c: c, again: make(chan struct{}, 1), troubles: map[*lane]string{}}
	_, c.botID, _ = k.Read(cfg.Login)
	if c.traits = c.service.Traits(); !c.hasButtons() {
		c.traits.Text.Size -= legendRoom
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.open, c.shut = context.WithCancel(c.ctx)
	files := filepath.Join(cfg.DataDir, k.Name, c.botID)
	c.agents, c.moves = load[string](files+".json", c.log), load[string](files+".moves.json", c.log)
	c.relayed, c.latest = load[[]relayed](files+".relayed.json", c.log), load[string](files+".latest.json", c.log)
	c.backlog = backlog{c: c, held: load[[]Incoming](files+".backlog.json", c.log), latest: map[string]time.Time{}, running: map[string]bool{}}
	return c
}

// Info implements channel.Channel.
func (c *Channel) Info() channel.Info {
	return channel.Info{
		ID: c.kind.Name + "/" + c.botID, Name: c.kind.Name, Label: c.cfg.Account + " on " + c.kind.Label,
		Buttons: true, Push: true, FreshStart: true, MaxFile: c.traits.MaxUpload,
	}
}

// Run implements channel.Channel. It may be called once. A Service with a Close method is closed at the end.
func (c *Channel) Run(ctx context.Context, host channel.Host) error {
	c.host = host
	close(c.started)
	for key := range c.backlog.held.all() {
		c.backlog.ask(key)
	}
	c.link.listen(ctx)

	c.mu.Lock()
	c.shut()
	c.mu.Unlock()
	defer time.AfterFunc(shutdownGrace, c.cancel).Stop()
	c.tasks.Wait()
	c.cancel()
	if service, ok := c.service.(interface{ Close() }); ok {
		service.Close()
	}
	return nil
}

// spawn runs a task once Run has begun. After Run it reports false. The caller holds mu.
func (c *Channel) spawn(task func()) bool {
	open := c.open.Err() == nil
	if open {
		c.tasks.Go(func() {
			<-c.started
			task()
		})
	}
	return open
}

// start is spawn for a caller that does not hold mu.
func (c *Channel) start(task func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spawn(task)
}

// Describe words an error briefly, without the address that was called or any of the secrets.
func Describe(err error, secrets ...string) string {
	if slow, ok := errors.AsType[net.Error](err); ok && slow.Timeout() {
		return "there was no answer in time"
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return "something else answers at its address, such as a web site or a proxy"
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	text := err.Error()
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[token]")
		}
	}
	return render.Shorten(text, 300)
}

// Explain words why a bot cannot connect to the service with this label, with the next step.
func Explain(label string, err error, secrets ...string) string {
	if CauseOf(err) == Rejected {
		return Describe(err, secrets...)
	}
	return fmt.Sprintf("Cannot reach %s: %s. Check the network.", label, Describe(err, secrets...))
}

func (c *Channel) describe(err error) string { return Describe(err, c.traits.Secrets...) }

// note logs a failure that nothing else can be done about.
func (c *Channel) note(what string, err error) {
	if err != nil && c.ctx.Err() == nil {
		c.log.Warn(what, "error", c.describe(err))
	}
}

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
