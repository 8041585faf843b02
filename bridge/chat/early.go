package chat

import (
	"context"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/nudge"
)

const (
	// earlyDelay lets a burst of commands pass, such as a project's choice and then a conversation's.
	earlyDelay = 500 * time.Millisecond
	// maxEarlyStarts is how many agents may be starting for prompts that have not come.
	maxEarlyStarts = 2
)

// earlyStart is an agent being started ahead of a prompt.
type earlyStart struct {
	cancel context.CancelFunc
	needed chan struct{} // signals that the prompt has come
	done   chan struct{}
}

// expectPrompt starts the agent ahead of the next message, if that leaves nothing behind should none come.
func (r *runner) expectPrompt(ctx context.Context) {
	c := r.chat
	if expected := c.hub.deps.Expected; expected != nil {
		c.hub.tasks.Go(func() { expected(ctx, c, c.Saved().Workspace) })
	}
	if _, ok := c.Setup().Agent.(agent.Restartable); !ok || r.live() != nil {
		return
	}
	r.cancelEarlyStart()
	starting, cancel := context.WithCancel(ctx)
	early := &earlyStart{cancel, make(chan struct{}, 1), make(chan struct{})}
	r.early.Store(early)
	c.hub.tasks.Go(func() {
		defer close(early.done)
		defer cancel()
		select {
		case <-time.After(earlyDelay):
			r.startEarly(starting)
		case <-early.needed:
		case <-starting.Done():
		}
	})
}

// startEarly keeps its errors to itself: the prompt meets them again, and tells.
func (r *runner) startEarly(ctx context.Context) {
	c := r.chat
	defer c.hub.startingEarly.Add(-1)
	if c.hub.startingEarly.Add(1) > maxEarlyStarts {
		return
	}
	want, err := planLaunch(c)
	if err != nil {
		return
	}
	switch s, err := r.start(ctx, want); {
	case err != nil:
	case ctx.Err() != nil || want.trusted && !c.Trusted(want.dir):
		s.cancel(errStopped)
	default:
		r.idle()
	}
}

// awaitEarlyStart returns when no early start is under way.
func (r *runner) awaitEarlyStart(ctx context.Context) error {
	early := r.early.Load()
	if early == nil {
		return nil
	}
	nudge.Send(early.needed)
	select {
	case <-early.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *runner) cancelEarlyStart() {
	if early := r.early.Load(); early != nil {
		early.cancel()
		<-early.done
	}
}
