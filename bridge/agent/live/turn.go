package live

import (
	"context"
	"sync"

	"linco-tray/bridge/agent"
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

// Requests are the agent's requests that wait for an answer. The zero value is ready.
type Requests struct {
	mu     sync.Mutex
	open   map[*request]bool
	closed bool
}

type request struct {
	id       string
	withdraw context.CancelFunc
}

// Open records a request. Its context ends when it is withdrawn. Call done once it is answered.
func (r *Requests) Open(parent context.Context, id string) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancel(parent)
	req := &request{id, cancel}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		cancel()
	}
	if r.open == nil {
		r.open = map[*request]bool{}
	}
	r.open[req] = true
	return ctx, func() {
		cancel()
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.open, req)
	}
}

// Go records a request and answers it in the background, so that reading goes on.
func (r *Requests) Go(id string, answer func(ctx context.Context)) {
	ctx, done := r.Open(context.Background(), id)
	go func() {
		defer done()
		answer(ctx)
	}()
}

// Withdraw ends the requests with this id, or all open ones if it is empty.
func (r *Requests) Withdraw(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for req := range r.open {
		if id == "" || req.id == id {
			req.withdraw()
		}
	}
}

// Close withdraws all requests, now and later.
func (r *Requests) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.Withdraw("")
}

// Checks runs the edit watcher beside the reading of an agent that cannot be made to wait for it. The zero value is ready.
type Checks struct {
	mu      sync.Mutex
	running []chan struct{}
}

// After tells the watcher, if there is one, that the files have changed.
func (c *Checks) After(watcher agent.EditWatcher, paths []string) {
	if watcher == nil || len(paths) == 0 {
		return
	}
	done := make(chan struct{})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = append(c.running, done)
	go func() {
		defer close(done)
		watcher.After(context.Background(), paths)
	}()
}

// Wait returns when the checks so far are done, so that the turn's end can report on them, or when ctx ends.
func (c *Checks) Wait(ctx context.Context) {
	c.mu.Lock()
	running := c.running
	c.running = nil
	c.mu.Unlock()
	for _, done := range running {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}
