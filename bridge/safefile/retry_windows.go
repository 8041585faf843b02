package safefile

import (
	"errors"
	"math/rand/v2"
	"time"

	"golang.org/x/sys/windows"
)

// patience outlasts a virus scanner that reads a whole new program.
const patience = 5 * time.Second

// RetryWhileHeld repeats an operation on a file while a reader or a virus scanner holds it, because Windows cannot replace,
// rename or remove a file that is open. Go's own toolchain does the same. Any other error is returned at once.
func RetryWhileHeld(operation func() error) error {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		err := operation()
		// An open destination is reported as denied access, so a true denial costs the whole wait.
		held := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_LOCK_VIOLATION)
		if !held || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause + rand.N(pause)) // never in step with a reader that polls
	}
}
