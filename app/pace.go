package app

import (
	"time"

	"linco-tray/bridge/nudge"
)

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
				nudge.Send(paced)
				a.pause(glance)
			}
		}
	})
	return paced
}

// pause waits, and reports whether the app is still running.
func (a *App) pause(d time.Duration) bool {
	select {
	case <-a.ctx.Done():
	case <-time.After(d):
	}
	return a.ctx.Err() == nil
}
