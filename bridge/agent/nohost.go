package agent

import (
	"context"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// NoHost is the host of a session that was started only to ask the agent about itself. It refuses everything.
type NoHost struct{}

// Emit drops the event.
func (NoHost) Emit(event.Event) {}

// Ask refuses.
func (NoHost) Ask(context.Context, approval.Request) approval.Answer {
	return approval.Answer{Verdict: approval.Withdrawn}
}
