package chat

import (
	"context"

	"linco-tray/bridge/approval"
)

// Raise is Ask for a request that belongs to no chat, and whose code the caller needs while it waits.
func (h *Hub) Raise(ctx context.Context, r approval.Request, opened func(id string)) approval.Answer {
	ctx, cancel := h.bound(ctx)
	defer cancel()
	ticket := h.broker.Open(r, nil)
	opened(ticket.Request.ID)
	return ticket.Wait(ctx)
}
