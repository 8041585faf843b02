package conformance

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Sleeper is a long command that notes its process id.
type Sleeper struct{ script string }

// NewSleeper writes its script in dir.
func NewSleeper(t *testing.T, dir string) Sleeper {
	s := Sleeper{filepath.Join(dir, "sleeper.sh")}
	WriteFile(t, s.script, fmt.Sprintf("echo $$ > '%s.pid'\nexec sleep 600\n", s.script))
	return s
}

// Command is the line that runs it.
func (s Sleeper) Command() string { return "sh " + s.script }

// Running reports whether it has begun and not ended.
func (s Sleeper) Running() bool {
	text, _ := os.ReadFile(s.script + ".pid")
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return false
	}
	if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); bytes.Contains(stat, []byte(") Z ")) {
		return false // it has ended, and only waits to be collected
	}
	p, err := os.FindProcess(pid)
	return err == nil && p.Signal(syscall.Signal(0)) == nil
}
