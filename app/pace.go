package app

import "time"

// glance is the least time between two of pacedChanges' signals.
const glance = 150 * time.Millisecond

// pacedChanges is the hub's Watch for those who read all of its state at each signal, which takes time for every chat.
// A change after a quiet spell is signalled at once.
func (a *App) pacedChanges() <-chan struct{} {
	changes, paced := a.hub.Watch(a.ctx), make(chan struct{}, 1)
	a.tasks.Go(func() {
		for {
			select {
			case <-a.ctx.Done():
				return
			case <-changes:
				signal(paced)
				a.pause(glance)
			}
		}
	})
	return paced
}

// signal merges with a signal that has not been read yet.
func signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// pause waits, and reports whether the app is still running.
func (a *App) pause(d time.Duration) bool {
	select {
	case <-a.ctx.Done():
	case <-time.After(d):
	}
	return a.ctx.Err() == nil
}
