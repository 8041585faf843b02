package feature

import (
	"context"
	"time"

	"linco-tray/bridge/nudge"
	"linco-tray/bridge/status"
)

// signalGap is the least time between two of PacedChanges' signals.
const signalGap = 150 * time.Millisecond

// PacedChanges is the hub's Watch for those who read all of its state at each signal, which takes time for every chat.
// The first change after a pause is signalled at once.
func (a *App) PacedChanges() <-chan struct{} {
	changes, paced := a.Hub.Watch(a.Ctx), make(chan struct{}, 1)
	a.Tasks.Go(func() {
		for {
			select {
			case <-a.Ctx.Done():
				return
			case <-changes:
				nudge.Send(paced)
				a.Pause(signalGap)
			}
		}
	})
	return paced
}

// Await tests the condition now and after each change. It returns true when that is met, and false if ctx ends first.
func (a *App) Await(ctx context.Context, met func(status.Snapshot) bool) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for changes := a.Hub.Watch(ctx); ; {
		select {
		case <-ctx.Done():
			return false
		case <-changes:
			if met(a.Hub.Snapshot()) {
				return ctx.Err() == nil
			}
		}
	}
}

// Pause waits, and reports whether the app is still running.
func (a *App) Pause(d time.Duration) bool {
	select {
	case <-a.Ctx.Done():
	case <-time.After(d):
	}
	return a.Ctx.Err() == nil
}
