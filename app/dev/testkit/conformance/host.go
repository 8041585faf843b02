package conformance

import (
	"context"
	"slices"
	"strings"
	"sync"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// Answerer settles a request.
type Answerer func(context.Context, approval.Request) approval.Answer

// Allow approves everything.
func Allow(context.Context, approval.Request) approval.Answer {
	return approval.Answer{Verdict: approval.Allow}
}

// Deny refuses everything.
func Deny(context.Context, approval.Request) approval.Answer {
	return approval.Answer{Verdict: approval.Deny}
}

// Ignore leaves a request open until it is withdrawn.
func Ignore(ctx context.Context, _ approval.Request) approval.Answer {
	<-ctx.Done()
	return approval.Answer{Verdict: approval.Withdrawn}
}

// Host records what a session emits and asks. Until it is told otherwise, it denies.
type Host struct {
	mu           sync.Mutex
	events       []event.Event
	asked        []approval.Request
	open         int
	conversation string
	answer       Answerer
	label        func(approval.Request) approval.Request // as a chat's policy does; may be nil
}

// Emit implements agent.Host.
func (h *Host) Emit(e event.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events = append(h.events, e)
	if c, ok := e.(event.Conversation); ok {
		h.conversation = c.ID
	}
}

// Ask implements agent.Host.
func (h *Host) Ask(ctx context.Context, r approval.Request) approval.Answer {
	h.mu.Lock()
	if h.label != nil {
		r = h.label(r)
	}
	h.asked = append(h.asked, r)
	h.open++
	answer := h.answer
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.open--
	}()
	if answer == nil {
		answer = Deny
	}
	return answer(ctx, r)
}

// Answer sets how requests are settled from now on.
func (h *Host) Answer(a Answerer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.answer = a
}

// Unlabelled passes requests on as the adapter makes them, for an Answerer that has a policy of its own.
func (h *Host) Unlabelled() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.label = nil
}

// Clear forgets the events and requests so far.
func (h *Host) Clear() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events, h.asked = nil, nil
}

// Events returns the events since Clear.
func (h *Host) Events() []event.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.events)
}

// Asked returns the requests since Clear.
func (h *Host) Asked() []approval.Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.asked)
}

// Waiting counts the requests that are open.
func (h *Host) Waiting() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.open
}

// Conversation returns the latest id that the session announced.
func (h *Host) Conversation() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.conversation
}

// Text joins the reply's deltas.
func (h *Host) Text() string {
	var text strings.Builder
	for _, e := range Emitted[event.Text](h) {
		text.WriteString(e.Delta)
	}
	return text.String()
}

// Emitted returns the events of one type since Clear.
func Emitted[E event.Event](h *Host) []E {
	var found []E
	for _, e := range h.Events() {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}
