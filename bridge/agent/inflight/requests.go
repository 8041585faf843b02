package inflight

import (
	"context"
	"sync"
)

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
