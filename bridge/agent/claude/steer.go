package claude

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
)

// Steer sends a message that Claude Code takes in after the running tool. If the answer ends first,
// the message gets a result of its own, for which the turn then waits.
func (s *session) Steer(ctx context.Context, p agent.Prompt) error {
	m, err := openMessage(p)
	if err != nil {
		return err
	}
	defer m.close()
	m.id = uuid.NewString()
	s.mu.Lock()
	t := s.turn
	joins := t != nil && t.queued && !t.compact && !t.stopping && p.Command == ""
	if joins {
		t.joined = append(t.joined, m.id)
	}
	s.mu.Unlock()
	if !joins {
		return agent.ErrNotSteered
	}
	return s.conn.Stream(context.WithoutCancel(ctx), m.write)
}

// forget notes that a message which joined the turn needs no result of its own.
func (t *turn) forget(id string) {
	t.joined = slices.DeleteFunc(t.joined, func(joined string) bool { return joined == id })
}

// finish ends the turn, unless a message that joined it is still to be answered. That one then takes it over.
func (s *session) finish(err error) {
	t := s.turn
	if len(t.joined) == 0 {
		t.done <- err
		s.turn = nil
		return
	}
	if err != nil && !t.stopping {
		s.host.Emit(event.Notice{Text: err.Error()})
	}
	if t.said {
		s.host.Emit(event.Text{Delta: "\n\n"})
	}
	t.id, t.joined, t.started, t.said = t.joined[0], t.joined[1:], false, false
}
