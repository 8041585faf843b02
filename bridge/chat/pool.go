package chat

import (
	"context"
	"slices"
	"sync"
	"time"
)

// pool bounds the agents that are alive: so many at work, and so many more kept warm between turns.
type pool struct {
	mu      sync.Mutex
	size    int
	working int
	waiting []chan struct{} // in the order that they came
	resting []*sleeper      // longest asleep first
}

type sleeper struct {
	chat   *Chat
	timer  *time.Timer
	retire func()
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

// rest calls retire after the delay, or sooner if more than limit agents are resting.
func (p *pool) rest(c *Chat, delay time.Duration, limit int, retire func()) {
	p.mu.Lock()
	p.remove(c)
	p.resting = append(p.resting, &sleeper{chat: c, timer: time.AfterFunc(delay, retire), retire: retire})
	surplus := slices.Clone(p.resting[:max(0, len(p.resting)-limit)])
	for _, s := range surplus {
		p.remove(s.chat)
	}
	p.mu.Unlock()
	for _, s := range surplus {
		s.retire()
	}
}

// wake undoes rest.
func (p *pool) wake(c *Chat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.remove(c)
}

func (p *pool) remove(c *Chat) {
	if i := slices.IndexFunc(p.resting, func(s *sleeper) bool { return s.chat == c }); i >= 0 {
		p.resting[i].timer.Stop()
		p.resting = slices.Delete(p.resting, i, i+1)
	}
}
