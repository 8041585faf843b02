package chat

import (
	"slices"
	"sync"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// reply is what a turn sends, and what it gathers for its outcome.
type reply struct {
	mu      sync.Mutex
	out     channel.Reply // nil once the outcome is sent
	answer  transcript
	shown   []*approval.Ticket // requests that the reply shows as open
	notes   []string
	actions []event.Choice
	hasFile bool
}

// Send passes an event to the channel. After the outcome it does nothing.
func (r *reply) Send(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.out == nil {
		discard{}.Send(e)
	} else if e, ok := r.answer.take(e); ok {
		_, isFile := e.(event.File)
		r.hasFile = r.hasFile || isFile
		r.out.Send(e)
	}
}

// Note adds a line below the outcome's text.
func (r *reply) Note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = append(r.notes, text)
}

// Offer adds a button to the outcome, which sends a command.
func (r *reply) Offer(label, command string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.actions = append(r.actions, event.Choice{Label: label, Command: command})
}

// show adds a request to the reply, and reports false if that has ended.
func (r *reply) show(ticket *approval.Ticket) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.out != nil {
		r.shown = append(r.shown, ticket)
		r.out.Send(event.Asked{Request: ticket.Request})
	}
	return r.out != nil
}

func (r *reply) openRequests() []*approval.Ticket {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.shown)
}

// hideSettled withdraws the settled requests from the reply, unless it has ended.
func (r *reply) hideSettled() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shown = slices.DeleteFunc(r.shown, func(ticket *approval.Ticket) bool {
		answer, settled := ticket.Settled()
		if !settled || r.out == nil {
			return false
		}
		r.out.Send(event.Settled{Request: ticket.Request, Answer: answer})
		return true
	})
}

func (r *reply) close(end event.End) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, result := range r.answer.unfinished(end.Reason) {
		r.out.Send(result)
	}
	r.out.Send(end)
	r.out, r.answer = nil, transcript{}
}

// discard is the reply that goes nowhere.
type discard struct{}

func (discard) Send(e event.Event) {
	if f, ok := e.(event.File); ok {
		f.Content.Close()
	}
}
