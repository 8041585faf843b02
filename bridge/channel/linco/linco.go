// Package linco connects one account to a Linco server over a WebSocket.
//
// A reply turns events into items in the outbox. A link writes them as frames, and the outbox keeps each
// until a pong proves that it arrived; the next link replays the rest. The server's frames are parsed as a stream,
// so that an attachment goes to disk without ever being whole in memory.
package linco

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/nudge"
)

const (
	maxSentFrame = 100 << 20                      // the open-source platform closes the link on a larger one
	maxFile      = (maxSentFrame - 1<<20) / 4 * 3 // what fits in it as base64, beside the other fields
)

type account struct {
	cfg Config
	log *slog.Logger

	// slowRetry is the wait after a refused token. The platform locks out an address, good tokens included,
	// after 30 refusals in a minute.
	slowRetry time.Duration
	woke      chan struct{} // the computer has woken from sleep
	retry     chan struct{} // a person says to try again
	work      chan struct{} // there is something to write

	mu      sync.Mutex // guards what follows, and the state of every reply, stream and link
	out     outbox
	open    map[string][]*reply     // by session key, until their end is written
	waiting map[string][]*typedTurn // by session key: the turns whose reply has ended early
	host    channel.Host            // set once Run has begun
	past    []string                // the message and stream ids of the latest turns that have left open
	dirty   []*stream               // those whose text waits for the next flush
	flush   *time.Timer
	ended   bool // Run has returned
}

// New returns the channel for an account. It does no I/O.
func New(cfg Config, log *slog.Logger) channel.Channel {
	cfg = cfg.WithDefaults()
	return &account{
		cfg:       cfg,
		log:       log.With("channel", cfg.Channel, "account", cfg.Account, "agent", cfg.Agent),
		slowRetry: 2 * time.Minute,
		woke:      make(chan struct{}, 1),
		retry:     make(chan struct{}, 1),
		work:      make(chan struct{}, 1),
		out:       outbox{limit: cfg.MaxOutbox},
		open:      map[string][]*reply{},
		waiting:   map[string][]*typedTurn{},
	}
}

func (a *account) Info() channel.Info {
	name := a.cfg.Account
	if !strings.Contains(name, a.cfg.Agent) { // each agent may have an account of this name
		name += " (" + a.cfg.Agent + ")"
	}
	return channel.Info{
		ID:      a.cfg.Channel + "/" + a.cfg.Agent + "/" + a.cfg.Account,
		Name:    a.cfg.Channel,
		Label:   name + " on " + a.cfg.Channel,
		Buttons: a.cfg.Channel != openSource,
		MaxFile: maxFile,
	}
}

func (a *account) Open(turn channel.Turn) channel.Reply {
	r := &reply{account: a, turn: turn, delivers: []channel.Turn{turn}}
	_ = json.Unmarshal(turn.Route, &r.route) // without a route, the ids follow from the turn's own
	if r.route.Stream == "" {
		r.route.Stream = chatPrefix + turn.ID
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.route.Waits {
		t := &typedTurn{account: a, turn: turn, route: r.route}
		a.wait(t)
		return t
	}
	a.open[turn.Chat.Key] = append(a.open[turn.Chat.Key], r)
	if r.route.Typed && !turn.Late && !turn.Unprompted && a.host != nil {
		return a.carry(r)
	}
	return r
}

// Run returns only when ctx ends. What needs a person is reported as channel.Rejected.
func (a *account) Run(ctx context.Context, host channel.Host) error {
	a.mu.Lock()
	a.host = host
	a.mu.Unlock()
	defer a.close()
	defer watchSleep(func() { nudge.Send(a.woke) })()

	for ctx.Err() == nil {
		a.rest(ctx, host, a.keepConnected(ctx, host))
	}
	return nil
}

func (a *account) Retry() { nudge.Send(a.retry) }

// rest waits after the last try to connect, until a person asks for another.
func (a *account) rest(ctx context.Context, host channel.Host, last verdict) {
	for ctx.Err() == nil {
		if last.deleted { // nobody can ever receive these
			a.mu.Lock()
			turns := append(a.out.clear(), a.dropWaiting()...)
			clear(a.open)
			a.mu.Unlock()
			delivered(host, turns)
		}
		select {
		case <-ctx.Done():
		case <-a.work:
		case <-a.retry:
			return
		}
	}
}

// keepConnected dials again and again, until ctx ends or trying again would be wrong.
func (a *account) keepConnected(ctx context.Context, host channel.Host) verdict {
	endpoint, err := a.cfg.endpoint()
	if err != nil {
		a.log.Error("cannot connect", "cause", err)
		host.SetLink(channel.Rejected, err.Error())
		return verdict{}
	}
	host.SetLink(channel.Connecting, "")
	policy := retryPolicy{cfg: a.cfg, slow: a.slowRetry}
	var logged string
	for {
		proven, err := a.connect(ctx, host, endpoint)
		if ctx.Err() != nil {
			return verdict{}
		}
		v := policy.after(proven, err, time.Now())
		v.detail = a.cfg.redact(v.detail)
		if proven || v.detail != logged { // an outage is logged once
			a.log.Warn("not connected", "state", v.state, "cause", v.detail)
			logged = v.detail
		}
		host.SetLink(v.state, v.detail)
		if v.wait == 0 {
			return v
		}
		select {
		case <-ctx.Done():
			return verdict{}
		case <-time.After(v.wait - rand.N(v.wait/5+1)): // spread out, so that a server's clients do not return as one
		case <-a.woke:
		case <-a.retry:
		}
	}
}

// close lets go of the files that were never confirmed. Their turns are not delivered, so a restart answers them.
func (a *account) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ended = true
	a.dropWaiting()
	a.out.clear()
}

// push queues an item. The caller holds a.mu.
func (a *account) push(it *item) {
	if a.ended {
		it.release()
		return
	}
	a.out.push(it)
	nudge.Send(a.work)
}

func delivered(host channel.Host, turns []channel.Turn) {
	for _, turn := range turns {
		host.Delivered(turn)
	}
}

// leaving names the reason for the offline presence.
func leaving(ctx context.Context) string {
	if errors.Is(context.Cause(ctx), channel.ErrReload) {
		return "config_reload"
	}
	return "shutdown"
}
