package chat

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"linco-tray/bridge/approval"
)

// Request finds the open request that a typed code names.
func (t *Turn) Request(code string) (approval.Request, error) {
	if code == "" {
		return approval.Request{}, errors.New(paragraphs("Give the request's code.", t.chat.openRequests()))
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
	case len(matches) == 1:
		return p.view(matches[0]), nil
	case len(matches) > 1:
		return approval.Request{}, errors.New("Several requests are open, so nothing was changed. Answer each by its code.\n\n" + list(matches))
	case id == "":
		return approval.Request{}, fmt.Errorf("No such request is open, so %w.", approval.ErrNotOpen)
	default:
		return approval.Request{}, p.hub.broker.NotOpen(id)
	}
}

// view is a request as this channel may see it.
func (p *port) view(r approval.Request) approval.Request {
	if p.info.Local {
		return r
	}
	return r.ForRemote()
}
