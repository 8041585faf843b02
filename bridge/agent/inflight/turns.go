package inflight

import (
	"context"
	"sync"

	"linco-tray/bridge/agent"
)

// Turns carries the end of a turn from the goroutine that reads the agent to the one that waits. The zero value is ready.
type Turns struct {
	mu    sync.Mutex
	ended chan Outcome // nil while nobody waits

	steering sync.Mutex      // held while a message is on its way into the turn, which so cannot end unnoticed
	waiting  context.Context // Wait's, while it runs
	id       string          // of the turn that it waits for
	late     int             // messages that missed the turn and began one of their own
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

// Steer sends a message into the turn that Wait waits for. If the agent began a further turn with it,
// send reports so, and Wait waits for that too.
func (t *Turns) Steer(send func(turn string) (late bool, err error)) error {
	t.steering.Lock()
	defer t.steering.Unlock()
	if t.waiting == nil || t.waiting.Err() != nil {
		return agent.ErrNotSteered
	}
	late, err := send(t.id)
	if late {
		t.late++
	}
	return err
}

// Wait returns how the turn ended, or the link's error. An empty id matches any turn.
// If ctx ends first it calls interrupt, waits for the turn all the same, and returns ctx's cause.
func (t *Turns) Wait(ctx context.Context, link Link, id string, interrupt func()) error {
	t.steering.Lock()
	for t.waiting, t.id = ctx, id; ; t.late-- {
		t.steering.Unlock()
		err := t.waitForOne(ctx, link, id, interrupt)
		if t.steering.Lock(); t.late == 0 {
			t.waiting = nil
			t.steering.Unlock()
			return err
		}
	}
}

func (t *Turns) waitForOne(ctx context.Context, link Link, id string, interrupt func()) error {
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
