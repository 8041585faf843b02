package inflight

import (
	"context"
	"sync"
)

// Turns carries the end of a turn from the goroutine that reads the agent to the one that waits. The zero value is ready.
type Turns struct {
	mu    sync.Mutex
	ended chan Outcome // nil while nobody waits
}

// Outcome is how one of the agent's turns ended.
type Outcome struct {
	ID  string
	Err error
}

// Begin starts listening. Call it before sending the prompt, and call leave afterwards.
func (t *Turns) Begin() (leave func()) {
	t.set(make(chan Outcome, 16)) // room for turns that the agent began by itself
	return func() { t.set(nil) }
}

func (t *Turns) set(ended chan Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = ended
}

func (t *Turns) get() chan Outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ended
}

// Awaited reports whether a prompt is being answered.
func (t *Turns) Awaited() bool { return t.get() != nil }

// End reports a turn's end. It returns false if nobody was waiting for one.
func (t *Turns) End(id string, err error) bool {
	ended := t.get()
	select {
	case ended <- Outcome{id, err}:
	default:
	}
	return ended != nil
}

// Wait returns how the turn ended, or the link's error. An empty id matches any turn.
// If ctx ends first it calls interrupt, waits for the turn all the same, and returns ctx's cause.
func (t *Turns) Wait(ctx context.Context, link Link, id string, interrupt func()) error {
	ended, until := t.get(), ctx
	for {
		outcome, err := receive(until, link, ended)
		switch {
		case err != nil && until.Err() != nil:
			until = context.WithoutCancel(ctx)
			interrupt()
		case err == nil && id != "" && outcome.ID != id:
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		default:
			return outcome.Err
		}
	}
}
