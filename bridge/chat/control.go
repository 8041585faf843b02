package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
)

// AgentControl is what a command can do to its chat's agent. Only a Queued job may use it, Measure apart.
type AgentControl struct{ turn *Turn }

// Agent controls the chat's agent on behalf of this turn, which gets its output.
func (t *Turn) Agent() AgentControl { return AgentControl{t} }

// Compact has the agent shorten the conversation's context.
func (a AgentControl) Compact(ctx context.Context) error {
	setup := a.turn.chat.Setup()
	limit := cmp.Or(setup.CompactTimeout, 5*time.Minute)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := a.turn.chat.runner.use(ctx, a.turn, func(s *session) error {
		compactor, ok := s.Session.(agent.Compactor)
		if !ok {
			return fmt.Errorf("%s cannot be asked to compact a conversation. Start a new chat when this one grows too long.", setup.Agent.Info().Label)
		}
		return compactor.Compact(ctx)
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
		err = fmt.Errorf("Compaction did not finish within %v. Try again, or raise compactionTimeoutMs.", limit)
		a.turn.Send(event.Compaction{Phase: event.CompactionFailed, Manual: true, Error: err.Error()})
	}
	return err
}

// End stops the chat's agent, and returns when its processes are gone. The next prompt resumes the
// conversation. It reports whether background work ended too, which the outcome then says.
func (a AgentControl) End() bool {
	a.turn.chat.runner.cancelEarlyStart()
	s := a.turn.chat.runner.live()
	return s != nil && s.endFor(a.turn)
}

// Restart replaces the agent's process with a fresh one on the same conversation.
func (a AgentControl) Restart(ctx context.Context) error {
	a.End()
	return a.turn.chat.runner.use(ctx, a.turn, func(*session) error { return nil })
}

// Measure asks the agent what it has used. A Queued job starts the agent if need be; any other gets zero then.
func (a AgentControl) Measure(ctx context.Context) (usage agent.Usage, err error) {
	measure := func(s *session) (err error) {
		if meter, ok := s.Session.(agent.Meter); ok {
			usage, err = meter.Usage(ctx)
		}
		return err
	}
	if s := a.turn.chat.runner.live(); s != nil && s.usable() {
		err = measure(s)
	} else if a.turn.job.Lane == Queued {
		err = a.turn.chat.runner.use(ctx, a.turn, measure)
	}
	return usage, err
}
