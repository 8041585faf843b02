package chat

import (
	"context"
	"errors"
	"slices"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
)

// steerRetry is how soon a message is offered again to an agent that could not take it, as just after its turn began.
const steerRetry = 200 * time.Millisecond

// acceptSteering hands the Joining messages that wait to the agent's running turn, until the result is called.
// Those that the agent has not taken by then get turns of their own.
func acceptSteering(running *Turn, s *session) (stop func()) {
	q, stopped := &running.chat.queue, make(chan struct{})
	during, turnOver := context.WithCancel(context.Background())
	go func() {
		defer close(stopped)
		for !running.stopped() && during.Err() == nil {
			var retry <-chan time.Time
			if t := q.takeJoining(); t != nil && steer(during, t, s) {
				continue
			} else if t != nil {
				retry = time.After(steerRetry)
			}
			select {
			case <-q.joining:
			case <-retry:
			case <-during.Done():
				return
			}
		}
	}()
	return func() {
		turnOver()
		<-stopped
	}
}

// steer offers a message from takeJoining to the agent. It reports false if the message should be offered again.
// during ends with the running turn.
func steer(during context.Context, t *Turn, s *session) bool {
	q := &t.chat.queue
	steerer, ok := s.Session.(agent.Steerer)
	if !ok {
		q.stopJoining(t, t.chat.Setup().Agent.Info().Label+" takes no message during a turn.")
		return true
	}
	// A download or a transcription may take minutes, for which the running turn's answer must not wait.
	preparing, cancel := context.WithCancel(t.ctx)
	defer cancel()
	defer context.AfterFunc(during, cancel)()
	prompt, err := t.input.prompt(preparing, t, t.chat.Setup().Agent.Info().Images)
	if err == nil {
		err = steerer.Steer(t.ctx, prompt)
	} else if errors.Is(err, context.Canceled) && during.Err() != nil && !t.stopped() {
		err = agent.ErrNotSteered
	}
	if errors.Is(err, agent.ErrNotSteered) && !t.stopped() {
		q.putBack(t, true)
		return false
	}
	q.putBack(t, false)
	text := ""
	if t.sent = err == nil; t.sent {
		text = "Added to the running turn."
		if t.port.showsAll() && t.chat.requests.list() != "" {
			text += " The agent reads it once its open request is answered."
		}
	}
	t.end(text, err)
	return true
}

// passOnReason tells an agent why a request is denied, where the refusal itself cannot. It goes first,
// so that the model reads both together.
func passOnReason(ctx context.Context, s *session, reason string) {
	text := "The user denied a request, and said: " + reason
	if steerer, ok := s.Session.(agent.Steerer); ok && steerer.Steer(ctx, agent.Prompt{Text: text}) == nil {
		return
	}
	s.chat.TellAgent(text)
	s.Emit(event.Notice{Text: s.chat.Setup().Agent.Info().Label + " cannot be told why just now. It gets your reason with your next message."})
}

// takeJoining claims the first Joining message that waits, or returns nil. It keeps its place in line, and a stop
// only cancels it, until putBack.
func (q *queue) takeJoining() *Turn {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.IndexFunc(q.waiting, func(t *Turn) bool { return t.joining }); i >= 0 {
		q.claimed = q.waiting[i]
	}
	return q.claimed
}

// putBack ends the claim on a message, which goes on waiting or leaves the line.
func (q *queue) putBack(t *Turn, waits bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.claimed = nil
	q.waiting = slices.DeleteFunc(q.waiting, func(other *Turn) bool { return other == t && !waits })
}

// stopJoining ends the claim on a message, and has it wait like any other.
func (q *queue) stopJoining(t *Turn, why string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.claimed, t.joining = nil, false
	sendPlace(t, slices.Index(q.waiting, t), why)
}
