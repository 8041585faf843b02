package inflight

import (
	"context"
	"sync"

	"linco-tray/bridge/agent"
)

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
