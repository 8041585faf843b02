package terminal

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
)

// Window is a program in a tmux of its own.
type Window struct {
	t      *testing.T
	env    []string
	socket string
}

// Open starts a program in a terminal, which is closed when the test ends.
func Open(t *testing.T, env []string, dir string, command ...string) *Window {
	t.Helper()
	need.Program(t, "tmux", "tmux")
	own, err := os.MkdirTemp("", "tmux") // short enough for a socket
	need.Must(t, err)
	w := &Window{t, slices.Concat(env, []string{"LINCO_HOME="}), filepath.Join(own, "socket")} // a hook must bring its own
	pid := strings.TrimSpace(w.tmux(append([]string{"new", "-d", "-P", "-F", "#{pane_pid}", "-x", "140", "-y", "100", "-c", dir}, command...)...))
	w.tmux("set", "remain-on-exit", "on")
	t.Cleanup(func() {
		defer os.RemoveAll(own)
		if t.Failed() {
			t.Logf("the terminal:\n%s", strings.TrimSpace(w.Screen()))
		}
		w.tmux("kill-server")
		need.Until(t, "the agent has gone", func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	})
	return w
}

func (w *Window) tmux(args ...string) string {
	w.t.Helper()
	cmd := exec.Command("tmux", append([]string{"-f", "/dev/null", "-S", w.socket}, args...)...)
	cmd.Env = w.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("tmux %s: %v: %s", args[0], err, out)
	}
	return string(out)
}

// Screen returns what the terminal shows.
func (w *Window) Screen() string { return w.tmux("capture-pane", "-p", "-J") }

// Shows reports whether a text is on the screen.
func (w *Window) Shows(text string) bool { return strings.Contains(w.Screen(), text) }

// See waits for one.
func (w *Window) See(text string) {
	w.t.Helper()
	need.Until(w.t, "the terminal shows "+text, func() bool { return w.Shows(text) })
}

// Press repeats keys until they have worked: the agents ignore one that comes hard on a paste or a new dialog.
func (w *Window) Press(keys string, worked func() bool) {
	w.t.Helper()
	var last time.Time
	need.Until(w.t, keys+" has worked", func() bool {
		if worked() {
			return true
		}
		if time.Since(last) > time.Second {
			last = time.Now()
			w.tmux(append([]string{"send-keys"}, strings.Fields(keys)...)...)
		}
		return false
	})
}

// Enter types a line, and presses Enter until it has been taken.
func (w *Window) Enter(line string, taken func() bool) {
	w.t.Helper()
	w.tmux("send-keys", "-l", line)
	w.See(line)
	w.Press("Enter", taken)
}

// Quit leaves an agent as a person does.
func (w *Window) Quit() {
	w.t.Helper()
	w.Press("C-d C-d", func() bool { return strings.TrimSpace(w.tmux("display", "-p", "#{pane_dead}")) == "1" })
}

// TrustHooks answers the question with which Codex starts after its hooks have changed.
func (w *Window) TrustHooks() {
	w.t.Helper()
	w.See("Trust all and continue")
	w.Press("2", func() bool { return w.Shows("› 2.") || !w.Shows("Trust all") })
	w.Press("Enter", func() bool { return w.Shows("Ask Codex") })
}
