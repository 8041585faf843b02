package app

import (
	"runtime"
	"runtime/debug"
	"time"
)

// quiet is how long nothing must have changed before memory is given back.
const quiet = 3 * time.Second

// returnMemory gives the system back what a burst of work has left. Go would keep it for minutes, and several MiB for good.
// Its timer runs only after a change, so an idle app is not woken.
func (a *App) returnMemory() {
	changes, settled := a.hub.Watch(a.ctx), time.NewTimer(quiet)
	for {
		select {
		case <-a.ctx.Done():
			return
		case <-changes:
			settled.Reset(quiet)
		case <-settled.C:
			runtime.GC() // pooled buffers outlive one collection
			debug.FreeOSMemory()
		}
	}
}
