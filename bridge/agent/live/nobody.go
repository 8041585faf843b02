package live

import (
	"context"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// Nobody is the host of a session that was started only to ask the agent about itself. It refuses everything.
type Nobody struct{}

// Emit drops the event.
func (Nobody) Emit(event.Event) {}

// Ask refuses.
func (Nobody) Ask(context.Context, approval.Request) approval.Answer {
	return approval.Answer{Verdict: approval.Withdrawn}
}
