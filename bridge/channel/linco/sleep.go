package linco

import (
	"os"
	"time"
)

// longSleep is how far the clocks must part before we take it for sleep and not for a correction.
const longSleep = 2 * time.Second

// watchSleep calls woke after the computer has slept, until stop is called. Timers stand still during sleep on Linux
// and macOS, so the system is asked for a file that becomes readable on waking; nothing is polled. On Windows
// timers count sleep, and the overdue heartbeat tells.
func watchSleep(woke func()) (stop func()) {
	source := wakeSource()
	if source == nil {
		return func() {}
	}
	go watch(source, woke)
	return func() { source.Close() }
}

func watch(source *os.File, woke func()) {
	for before := time.Now(); awaitWake(source); {
		now := time.Now()
		if slept(before, now) {
			woke()
		}
		before = now
	}
}

// slept reports whether the wall clock ran on while the monotonic one stood still.
func slept(before, now time.Time) bool {
	return now.Round(0).Sub(before.Round(0))-now.Sub(before) > longSleep
}
