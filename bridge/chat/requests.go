package chat

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// Ask raises a request from outside the hub and waits for its answer. If r.Chat names a chat in memory, the request
// is shown there too, and the chat's mode applies.
func (h *Hub) Ask(ctx context.Context, r approval.Request) approval.Answer {
	ctx, cancel := h.bound(ctx)
	defer cancel()
	if c := h.find(r.Chat); c != nil {
		return c.ask(ctx, c.listener(false), r)
	}
	return h.broker.Open(r, h.rules).Wait(ctx)
}

// Raise is Ask for a request that belongs to no chat, and whose code the caller needs while it waits.
func (h *Hub) Raise(ctx context.Context, r approval.Request, opened func(id string)) approval.Answer {
	ctx, cancel := h.bound(ctx)
	defer cancel()
	ticket := h.broker.Open(r, h.rules)
	opened(ticket.Request.ID)
	return ticket.Wait(ctx)
}

// AskIn is Ask for a request that a chat did not raise but should see. to gives the chat and the route to it.
// If that channel is not running, the request is shown at this computer alone.
func (h *Hub) AskIn(ctx context.Context, channelID string, to channel.Turn, r approval.Request) approval.Answer {
	r.Chat, r.PersonOnly = "", true
	c := h.reach(channelID, to)
	if c == nil {
		return h.Ask(ctx, r)
	}
	ctx, cancel := h.bound(ctx)
	defer cancel()
	return c.ask(ctx, nil, r)
}

// TellIn gives news to a chat that need not have had a message in this run.
func (h *Hub) TellIn(channelID string, to channel.Turn, text string) {
	if c := h.reach(channelID, to); c != nil {
		c.Tell(text)
	}
}

// reach loads a chat and gives it a way to its channel, or returns nil.
func (h *Hub) reach(channelID string, to channel.Turn) *Chat {
	p := h.port(channelID)
	if p == nil {
		return nil
	}
	c, err := h.chat(to.Chat)
	if err != nil {
		h.deps.Log.Warn("cannot reach a chat", "error", err)
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.port != p {
		c.port, c.latest = p, to
	}
	return c
}

// bound returns a context that also ends when the hub does.
func (h *Hub) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(h.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (c *Chat) open(r approval.Request) *approval.Ticket {
	r.Chat, r.Agent, r.Project = c.id, cmp.Or(r.Agent, c.addr.Agent), cmp.Or(r.Project, c.Saved().Workspace)
	return c.hub.broker.Open(r, c.rules)
}

// ask shows a request on a turn's reply, or with no turn on a reply of its own, and waits for the answer.
func (c *Chat) ask(ctx context.Context, t *Turn, r approval.Request) approval.Answer {
	// A stopped turn gets nothing more done, whatever its mode.
	if ctx.Err() != nil || t != nil && t.stopped() {
		return approval.Answer{Verdict: approval.Withdrawn, Reason: "The turn was stopped."}
	}
	ticket := c.open(r)
	if answer, ok := ticket.Settled(); ok {
		return answer
	}
	if t == nil {
		c.mu.Lock()
		if c.port != nil {
			t = c.unprompted()
			defer func() {
				answer, _ := ticket.Settled()
				t.finish(event.End{Reason: event.Completed, Text: verdict(ticket.Request, answer)})
			}()
		}
		c.mu.Unlock()
	}
	if t == nil {
		return ticket.Wait(ctx)
	}
	t.show(ticket)
	defer context.AfterFunc(t.ctx, func() {
		if t.stopped() {
			ticket.Withdraw()
		}
	})()
	answer := ticket.Wait(ctx)
	if t.outlived(ticket) && t.port.info.Push {
		c.mu.Lock()
		late := c.unprompted()
		c.mu.Unlock()
		late.Send(event.Settled{Request: t.port.view(ticket.Request), Answer: answer})
		late.finish(event.End{Reason: event.Completed, Text: verdict(ticket.Request, answer)})
	} else if answer.Verdict == approval.Expired {
		t.Note(verdict(ticket.Request, answer))
		// With no buttons the platform may have given up on the reply; otherwise the note is lost only with it.
		if !t.port.info.Buttons || t.unheard() {
			c.Tell(verdict(ticket.Request, answer))
		}
	}
	return answer
}

// outlived withdraws a settled request from the reply, and reports whether that came too late.
func (t *Turn) outlived(ticket *approval.Ticket) bool {
	t.hideSettled()
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Contains(t.shown, ticket)
}

func (t *Turn) stopped() bool {
	return t.ctx.Err() != nil && !errors.Is(context.Cause(t.ctx), errTurnOver)
}

// unheard reports whether nothing that is added to the turn can reach the person.
func (t *Turn) unheard() bool {
	return errors.Is(context.Cause(t.ctx), errTurnOver) || t.address.Unprompted && !t.port.info.Push
}

func (t *Turn) show(ticket *approval.Ticket) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reply != nil {
		t.shown = append(t.shown, ticket)
		t.reply.Send(event.Asked{Request: t.port.view(ticket.Request)})
	}
}

func (t *Turn) hideSettled() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.shown = slices.DeleteFunc(t.shown, func(ticket *approval.Ticket) bool {
		answer, settled := ticket.Settled()
		if !settled || t.reply == nil {
			return false
		}
		t.reply.Send(event.Settled{Request: t.port.view(ticket.Request), Answer: answer})
		return true
	})
}

// closeRequests brings the reply up to date before its outcome. A turn that ended well leaves its requests open,
// for a sub-agent may still be waiting on one.
func (t *Turn) closeRequests(withdraw bool) {
	if withdraw {
		t.mu.Lock()
		for _, ticket := range t.shown {
			ticket.Withdraw()
		}
		t.mu.Unlock()
	}
	t.hideSettled()
}
