package chat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
)

// Ask raises a request from outside the hub and waits for its answer. If r.Chat names a chat in memory, the request
// is shown there too, and the chat's mode applies.
func (h *Hub) Ask(ctx context.Context, r approval.Request) approval.Answer {
	c := h.find(r.Chat)
	if c == nil {
		return h.Raise(ctx, r, func(string) {})
	}
	ctx, cancel := endingWith(ctx, h.ctx)
	defer cancel()
	return c.requests.ask(ctx, c.runner.working(), r)
}

// Raise is Ask for a request that belongs to no chat, and whose code the caller needs while it waits.
func (h *Hub) Raise(ctx context.Context, r approval.Request, opened func(id string)) approval.Answer {
	ctx, cancel := endingWith(ctx, h.ctx)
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
	if c == nil || h.port(channelID) == nil {
		return h.Ask(ctx, r)
	}
	ctx, cancel := endingWith(ctx, h.ctx)
	defer cancel()
	return c.requests.ask(ctx, nil, r)
}

// endingWith returns a child of ctx that also ends when other does.
func endingWith(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(other, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// Answer settles any open request.
func (h *Hub) Answer(id string, a approval.Answer) error { return h.broker.Answer(id, a) }

// Request finds the open request that a typed code names.
func (t *Turn) Request(code string) (approval.Request, error) {
	if code == "" {
		return approval.Request{}, errors.New(paragraphs("Give the request's code.", t.chat.requests.list()))
	}
	return t.port.request(t.chat.id, code, "")
}

// Answer settles a request that Request found.
func (t *Turn) Answer(r approval.Request, a approval.Answer) error {
	a.Origin = t.Origin()
	return t.port.hub.broker.Answer(r.ID, a)
}

// request finds an open request by its code or, with none, as the only one of its kind.
// A remote chat reaches only its own.
func (p *port) request(chat, id string, kind approval.Kind) (approval.Request, error) {
	id = strings.ToLower(strings.TrimSpace(id))
	matches := slices.DeleteFunc(p.hub.broker.Requests(), func(r approval.Request) bool {
		if id == "" {
			return r.Chat != chat || r.Kind != kind && (kind != approval.Permission || r.Kind != approval.Plan)
		}
		return r.ID != id || r.Chat != chat && !p.info.Local
	})
	switch {
	case len(matches) == 1 && p.info.Local:
		return matches[0], nil
	case len(matches) == 1:
		return matches[0].ForRemote(), nil
	case len(matches) > 1:
		return approval.Request{}, errors.New("Several requests are open, so nothing was changed. Answer each by its code.\n\n" + list(matches))
	case id == "":
		return approval.Request{}, fmt.Errorf("No such request is open, so %w.", approval.ErrNotOpen)
	default:
		return approval.Request{}, p.hub.broker.NotOpen(id)
	}
}
