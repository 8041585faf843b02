package upkeep

import (
	"runtime"
	"runtime/debug"
	"time"

	"linco-tray/app/feature"
)

// quiet is how long nothing must have changed before memory is given back.
const quiet = 3 * time.Second

// ReturnMemory gives the system back what a burst of work has left. Go would keep it for minutes, and several MiB for good.
// Its timer runs only after a change, so an idle app is not woken.
func ReturnMemory(a *feature.App) {
	changes, settled := a.Hub.Watch(a.Ctx), time.NewTimer(quiet)
	for {
		select {
		case <-a.Ctx.Done():
			return
		case <-changes:
			settled.Reset(quiet)
		case <-settled.C:
			runtime.GC() // pooled buffers outlive one collection
			debug.FreeOSMemory()
		}
	}
}
