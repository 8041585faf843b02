package chat

import (
	"context"
	"slices"
	"sync"
	"time"
)

// pool bounds the agents that are at work.
type pool struct {
	mu      sync.Mutex
	size    int
	working int
	waiting []chan struct{} // in the order that they came
}

func (p *pool) resize(size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.size = size
	p.admit()
}

// acquire takes a place among the working agents. It calls wait first if none is free.
func (p *pool) acquire(ctx context.Context, wait func()) (release func(), err error) {
	admitted := make(chan struct{})
	release = func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.waiting, admitted); i >= 0 {
			p.waiting = slices.Delete(p.waiting, i, i+1)
			return
		}
		p.working--
		p.admit()
	}
	p.mu.Lock()
	p.waiting = append(p.waiting, admitted)
	p.admit()
	full := len(p.waiting) > 0
	p.mu.Unlock()
	if full {
		wait()
	}
	select {
	case <-admitted:
		return release, nil
	case <-ctx.Done():
		release()
		return nil, ctx.Err()
	}
}

func (p *pool) admit() {
	for len(p.waiting) > 0 && p.working < p.size {
		close(p.waiting[0])
		p.waiting = slices.Delete(p.waiting, 0, 1)
		p.working++
	}
}

// resting bounds the agents that are alive between turns.
type resting struct {
	mu       sync.Mutex
	sleepers []*sleeper // longest asleep first
}

type sleeper struct {
	chat      *Chat
	timer     *time.Timer
	displaced func()
}

// add calls expired after the delay, or displaced if before then it is the first of more than limit.
func (r *resting) add(c *Chat, delay time.Duration, limit int, expired, displaced func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(c)
	r.sleepers = append(r.sleepers, &sleeper{chat: c, timer: time.AfterFunc(delay, expired), displaced: displaced})
	for len(r.sleepers) > max(limit, 0) {
		go r.sleepers[0].displaced()
		r.drop(r.sleepers[0].chat)
	}
}

func (r *resting) remove(c *Chat) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(c)
}

func (r *resting) drop(c *Chat) {
	if i := slices.IndexFunc(r.sleepers, func(s *sleeper) bool { return s.chat == c }); i >= 0 {
		r.sleepers[i].timer.Stop()
		r.sleepers = slices.Delete(r.sleepers, i, i+1)
	}
}
