package fake

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// Channel records every reply, and fails the test if anything follows an outcome.
type Channel struct {
	channel.Host // set once the channel runs
	Traits       channel.Info
	// Lossy keeps the channel from confirming what it was sent.
	Lossy atomic.Bool
	// Refuses has it answer as if no sender were paired any more.
	Refuses atomic.Bool

	t       testing.TB
	running chan struct{}
	mu      sync.Mutex
	replies []*Reply
}

var messages atomic.Int64

// NewChannel returns a remote channel. Change Traits before it is attached.
func NewChannel(t testing.TB) *Channel {
	return &Channel{t: t, Traits: channel.Info{ID: "fake/account", Name: "fake", Label: "a fake service"}, running: make(chan struct{})}
}

// Info implements channel.Channel.
func (c *Channel) Info() channel.Info { return c.Traits }

// Allows implements channel.Guard.
func (c *Channel) Allows(channel.Turn) bool { return !c.Refuses.Load() }

// Run implements channel.Channel. It confirms outcomes when it ends.
func (c *Channel) Run(ctx context.Context, host channel.Host) error {
	c.Host = host
	host.SetLink(channel.Connected, "")
	close(c.running)
	<-ctx.Done()
	for _, r := range c.Replies() {
		if r.Ended() && !c.Lossy.Load() {
			host.Delivered(r.Turn)
		}
	}
	return nil
}

// Open implements channel.Channel.
func (c *Channel) Open(turn channel.Turn) channel.Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := &Reply{Turn: turn, t: c.t}
	c.replies = append(c.replies, r)
	return r
}

// Replies lists all that were opened, once the channel runs.
func (c *Channel) Replies() []*Reply {
	<-c.running
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.replies)
}

// Address names one of the channel's chats with the fake agent.
func (c *Channel) Address(key string) channel.Address {
	return channel.Address{Channel: c.Traits.Name, Account: "account", Agent: "fake", Key: key}
}

// Say sends a new message.
func (c *Channel) Say(key, text string, files ...channel.Attachment) *Reply {
	return c.Deliver(channel.Message{Turn: channel.Turn{Chat: c.Address(key), ID: fmt.Sprint("m", messages.Add(1))}, Text: text, Files: files})
}

// Deliver hands over a message, and returns the latest reply to its id, or nil.
func (c *Channel) Deliver(m channel.Message) *Reply {
	<-c.running
	c.Receive(m)
	for _, r := range slices.Backward(c.Replies()) {
		if r.Turn.ID == m.ID {
			return r
		}
	}
	return nil
}

// Reply is what was sent for one turn.
type Reply struct {
	Turn channel.Turn

	t      testing.TB
	mu     sync.Mutex
	events []event.Event
}

// Send implements channel.Reply.
func (r *Reply) Send(e event.Event) {
	if r.Ended() {
		r.t.Errorf("turn %s got %#v after its outcome", r.Turn.ID, e)
	}
	if end, ok := e.(event.End); ok && end.Text == "" {
		r.t.Errorf("turn %s ended without text", r.Turn.ID)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
}

// Ended reports whether the outcome has come.
func (r *Reply) Ended() bool { return len(All[event.End](r)) > 0 }

// End waits for the outcome.
func (r *Reply) End() event.End {
	r.t.Helper()
	return Await[event.End](r, 1)[0]
}

// All lists the reply's events of one type so far.
func All[E event.Event](r *Reply) []E {
	r.mu.Lock()
	defer r.mu.Unlock()
	var found []E
	for _, e := range r.events {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// Await waits for n events of one type. It fails at once if the reply ends without them.
func Await[E event.Event](r *Reply, n int) []E {
	r.t.Helper()
	need.Until(r.t, fmt.Sprintf("turn %s has %d of %T", r.Turn.ID, n, *new(E)), func() bool { return r.Ended() || len(All[E](r)) >= n })
	found := All[E](r)
	if len(found) < n {
		r.t.Fatalf("turn %s ended with %d of %T, want %d: %+v", r.Turn.ID, len(found), *new(E), n, All[event.End](r))
	}
	return found
}
