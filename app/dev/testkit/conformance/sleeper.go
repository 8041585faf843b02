package conformance

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// Sleeper is a long command that is known by how long it sleeps. Its process id would not do: a sandbox has its own.
type Sleeper struct{ script, line, pgrep string }

// NewSleeper writes its script in dir.
func NewSleeper(t *testing.T, dir string) Sleeper {
	s := Sleeper{filepath.Join(dir, "sleeper.sh"), fmt.Sprintf("sleep 600.%09d", rand.IntN(1e9)), need.Program(t, "pgrep", "procps")}
	WriteFile(t, s.script, "exec "+s.line+"\n")
	return s
}

// Command is the line that runs it.
func (s Sleeper) Command() string { return "sh " + s.script }

// Running reports whether it has begun and not ended.
func (s Sleeper) Running() bool { return exec.Command(s.pgrep, "-xf", s.line).Run() == nil }
