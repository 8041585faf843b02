package messenger

import (
	"context"
	"time"
)

// Inbox takes what arrives from a service. Its methods return quickly, and keep the order of their calls in each chat.
//
// What they return is closed once the message is on disk or needs nothing more, and stays open if the app stops first.
// Only then may the service be told that it has arrived. A message that comes twice runs once.
type Inbox struct {
	c   *Channel
	ctx context.Context
}

// Connected reports that the service has proved that it accepts the bot.
func (in Inbox) Connected() {
	if in.c.link.connected() {
		for _, user := range in.c.cfg.Paired() {
			in.c.prompts.agents.offerCommands(Private(user))
		}
	}
}

// Inviting reports whether a pairing code is out, so that a stranger may have something to say.
func (in Inbox) Inviting() bool { return in.c.invites.open() != nil }

// Moved reports that a group has a new id.
func (in Inbox) Moved(from, to string) { in.c.sender.move(from, to) }

// Paired reports whether a person is heard, for an adapter that would otherwise do work for a stranger.
func (in Inbox) Paired(user string) bool { return in.c.paired(user) }

// Receive takes a message.
func (in Inbox) Receive(m Incoming) <-chan struct{} {
	c := in.c
	if c.invites.claim(m) {
		return closed
	}
	if !m.Sent.IsZero() && time.Since(m.Sent) > maxAge && c.paired(m.User) {
		return c.prompts.backlog.hold(m)
	}
	return in.take(m.Place, func() { c.prompts.receive(m) })
}

// Press takes a press on a button.
func (in Inbox) Press(p Press) <-chan struct{} {
	return in.take(p.Place, func() { in.c.presses.press(p) })
}

// PressesLost reports that the link is back, and that the service has not kept the presses made meanwhile.
func (in Inbox) PressesLost() { in.c.replies.cards.remind() }

// StopDraft takes a press on a draft's stop button.
func (in Inbox) StopDraft(by Place, draft int64) <-chan struct{} {
	return in.take(by, func() { in.c.presses.stop(by, func(r *reply) bool { return r.draft == draft }) })
}

// take handles what a paired person did. In a group the service must first say who can read it, for which no other chat waits.
func (in Inbox) take(from Place, handle func()) <-chan struct{} {
	c := in.c
	if !c.paired(from.User) {
		return closed
	} else if !from.Group() {
		handle()
		return closed
	}
	before, done := c.sender.chat(from).arrivals.join(struct{}{})
	c.spawn(func() {
		select {
		case <-before:
		case <-in.ctx.Done():
			return
		}
		if err := c.sender.admit(in.ctx, from); err == nil {
			handle()
		} else if refused(err) {
			c.replies.warnOfGroup(from, "Nothing was done for your message in a group.", err)
		}
		if in.ctx.Err() == nil {
			close(done)
		}
	})
	return done
}
