package chat

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

const (
	// grantLife is how long an approval that came after its message waits for the same message to be sent again.
	grantLife = 15 * time.Minute
)

// pending is a request that outlives the message that raised it.
type pending struct {
	ticket *approval.Ticket
	done   chan struct{} // closed once its answer has taken effect
}

// Confirm asks before a command does something risky, and returns nil if it may go on. Where a person cannot answer
// while the message waits, the error says so, and an approval given afterwards lets the same key through once.
func (t *Turn) Confirm(ctx context.Context, key string, r approval.Request) error {
	c := t.chat
	r.Kind = approval.Danger
	if t.port.info.Buttons {
		return refusal(c.ask(ctx, t, r))
	}
	if c.useGrant(key) {
		return nil
	}
	ticket := c.askLater(key, r, func(a approval.Answer) string {
		if a.Allowed() {
			c.grant(key)
		}
		return ""
	})
	if answer, ok := ticket.Settled(); ok {
		c.useGrant(key)
		return refusal(answer)
	}
	t.Send(event.Asked{Request: t.port.view(ticket.Request)})
	return fmt.Errorf("This needs approval first, as request %s. Once it is approved, send the same command again.", ticket.Request.ID)
}

func refusal(a approval.Answer) error {
	if a.Allowed() {
		return nil
	}
	return fmt.Errorf("The request was %s, so nothing was done.", a.Verdict.Past())
}

func (c *Chat) grant(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.grants, func(_ string, at time.Time) bool { return time.Since(at) > grantLife })
	c.grants[key] = time.Now()
}

func (c *Chat) useGrant(key string) bool {
	// The approval may be a moment old, and its grant not yet written down.
	c.settleLater(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	at, ok := c.grants[key]
	delete(c.grants, key)
	return ok && time.Since(at) <= grantLife
}

// askLater raises a request that stays open after its message has ended, unless one with this key already is.
// then runs once with the answer, and what it returns is told to the chat.
func (c *Chat) askLater(key string, r approval.Request, then func(approval.Answer) string) *approval.Ticket {
	c.laterMu.Lock()
	defer c.laterMu.Unlock()
	c.mu.Lock()
	p, ctx := c.later[key], c.port.ctx
	c.mu.Unlock()
	if p != nil {
		return p.ticket
	}
	p = &pending{ticket: c.open(r), done: make(chan struct{})}
	c.mu.Lock()
	c.later[key] = p
	c.mu.Unlock()
	c.hub.tasks.Go(func() {
		answer := p.ticket.Wait(ctx)
		text := then(answer)
		c.mu.Lock()
		delete(c.later, key)
		c.mu.Unlock()
		if answer.Verdict == approval.Expired {
			text = cmp.Or(text, verdict(p.ticket.Request, answer))
		}
		if answer.Verdict != approval.Withdrawn {
			c.Tell(text)
		}
		close(p.done)
	})
	return p.ticket
}

// settleLater waits for the effects of the request with this key, if it has been answered.
func (c *Chat) settleLater(key string) {
	c.mu.Lock()
	p := c.later[key]
	c.mu.Unlock()
	if p == nil {
		return
	}
	if _, ok := p.ticket.Settled(); ok {
		<-p.done
	}
}

func (c *Chat) withdrawLater(key string) {
	c.mu.Lock()
	p := c.later[key]
	c.mu.Unlock()
	if p != nil {
		p.ticket.Withdraw()
		<-p.done
	}
}
