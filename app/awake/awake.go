// Package awake keeps the computer from going to sleep. The screen may still dim and lock.
package awake

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// Lock keeps the computer awake while it is on. One that is off has no connection, process or timer.
// The system drops it if this program dies.
type Lock struct {
	Why       string        // shown where the system lists what keeps it awake
	MainsOnly bool          // let go on battery
	RetryGap  time.Duration // the least time before a lock that has failed is tried again
	Log       *slog.Logger

	held    context.Context // nil while the lock is off; it ends if the lock fails
	tried   time.Time
	release context.CancelFunc
	holding sync.WaitGroup
	problem atomic.Pointer[string]
}

// Set switches the lock without waiting for the system, and tries a failed one again. Set and Close are for one goroutine.
func (l *Lock) Set(on bool) {
	switch {
	case on && (l.held == nil || l.held.Err() != nil && time.Since(l.tried) >= l.RetryGap):
		ctx, release := context.WithCancel(context.Background())
		l.held, l.release, l.tried = ctx, release, time.Now()
		l.holding.Go(func() {
			defer release()
			if err := hold(ctx, l.Why, l.MainsOnly, func() { l.problem.Store(nil) }); ctx.Err() == nil {
				l.failed(err)
			}
		})
	case !on && l.held != nil:
		l.release()
		l.held = nil
	}
}

// Close switches the lock off, and waits until it is.
func (l *Lock) Close() {
	l.Set(false)
	l.holding.Wait()
}

// Problem says why the last attempt to take the lock failed, if it did.
func (l *Lock) Problem() string {
	if problem := l.problem.Load(); problem != nil {
		return *problem
	}
	return ""
}

func (l *Lock) failed(err error) {
	problem := fmt.Sprintf("Cannot keep this computer awake: %v. Turn sleep off in the system's power settings instead.", err)
	if l.problem.Swap(&problem) == nil { // or every turn would repeat it
		l.Log.Warn("cannot keep the computer awake", "error", err)
	}
}
