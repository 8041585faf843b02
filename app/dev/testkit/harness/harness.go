// Package harness runs the real program as a user would: in a scratch home, with an environment of its own.
package harness

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"linco-tray/app/control"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/bridge/approval"
)

var build = sync.OnceValues(func() (string, error) {
	// Checkouts may share a cache, so each builds into a folder of its own.
	dir := need.Cache("app", fmt.Sprintf("%.6x", sha256.Sum256([]byte(need.Root()))))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	path := filepath.Join(dir, "linco-tray")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", "build", "-race", "-o", path, "./app/linco-tray")
	cmd.Dir = need.Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

// Binary returns the program, built with the race detector.
func Binary(t testing.TB) string {
	t.Helper()
	need.Real(t)
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// App is one user's installation. A data race in any of its processes fails the test.
type App struct {
	UserHome, Home string
	// Env is the whole environment of each later command. Append to it; the last value of a variable wins.
	Env []string

	t       testing.TB
	dir     string
	running *exec.Cmd
	exited  chan struct{}
}

// New prepares an empty home. Whatever runs on it is stopped when the test ends.
func New(t testing.TB) *App {
	t.Helper()
	Binary(t)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	a := &App{t: t, dir: dir, UserHome: filepath.Join(dir, "home"), Home: filepath.Join(dir, "home", ".linco")}
	if err := os.Mkdir(a.UserHome, 0o700); err != nil {
		t.Fatal(err)
	}
	a.Env = append(pinned.Env(a.UserHome), "SHELL=/bin/sh", "GORACE=exitcode=0 atexit_sleep_ms=0 log_path="+filepath.Join(dir, "race"))
	a.Env = append(a.Env, "LINCO_IM_EARLY_REPLY_MS=100000") // or how long a test takes to answer would decide which reply ends the turn
	t.Cleanup(func() {
		if control.Locked(a.Home) {
			a.Stop()
		}
		a.checkRaces()
		if t.Failed() {
			t.Logf("console:\n%s\nlog:\n%s", a.Console(), a.Log())
		}
	})
	return a
}

// WithClaude puts the real Claude Code on the app's PATH, talking to the scripted model that it returns.
func (a *App) WithClaude() *model.Server {
	a.t.Helper()
	m := model.Start(a.t)
	a.Env = append(a.Env, pinned.ClaudeEnv(pinned.Must(a.t, pinned.Claude), a.UserHome, m.URL)...)
	return m
}

// Command prepares one of the program's commands.
func (a *App) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(Binary(a.t), args...)
	cmd.Env, cmd.Dir = a.Env, a.UserHome
	return cmd
}

// Try runs a command, and returns all that it printed and its exit code.
func (a *App) Try(args ...string) (output string, code int) {
	a.t.Helper()
	out, err := a.Command(args...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return string(out), exit.ExitCode()
	}
	if err != nil {
		a.t.Fatal(err)
	}
	return string(out), 0
}

// Run runs a command that must succeed.
func (a *App) Run(args ...string) string {
	a.t.Helper()
	out, code := a.Try(args...)
	if code != 0 {
		a.t.Fatalf("linco-tray %s exited with %d:\n%s", strings.Join(args, " "), code, out)
	}
	return out
}

// Start runs `start` with these flags, and returns once the app answers. It has a tray if Env names a desktop.
func (a *App) Start(flags ...string) {
	a.t.Helper()
	a.Launch(a.Command(append([]string{"start"}, flags...)...))
}

// Launch is Start for a command of the test's own making.
func (a *App) Launch(cmd *exec.Cmd) {
	a.t.Helper()
	console, err := os.OpenFile(filepath.Join(a.dir, "console"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		a.t.Fatal(err)
	}
	defer console.Close()
	cmd.Stdout, cmd.Stderr = console, console
	if err := cmd.Start(); err != nil {
		a.t.Fatal(err)
	}
	exited := make(chan struct{})
	a.running, a.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Stop reads the exit code
		close(exited)
	}()
	need.Until(a.t, "the app answers", func() bool {
		select {
		case <-exited:
			a.t.Fatalf("the app exited:\n%s", a.Console())
		default:
		}
		_, err := a.Client().Status(a.t.Context())
		return err == nil
	})
}

// PID is the process that Start began.
func (a *App) PID() int { return a.running.Process.Pid }

// Stop ends the app as a user does, and checks that it exits cleanly.
func (a *App) Stop() {
	a.t.Helper()
	a.Run("stop")
	if a.running != nil {
		<-a.exited
		if !a.running.ProcessState.Success() {
			a.t.Errorf("the app ended with %v", a.running.ProcessState)
		}
		a.running = nil
	}
}

// Kill ends the app as a crash does.
func (a *App) Kill() {
	a.t.Helper()
	if err := a.running.Process.Kill(); err != nil {
		a.t.Fatal(err)
	}
	<-a.exited
	a.running = nil
}

// Client calls the running app's control socket.
func (a *App) Client() control.Client { return control.Client{Home: a.Home} }

// Status asks the running app for its state.
func (a *App) Status() control.Status {
	a.t.Helper()
	s, err := a.Client().Status(a.t.Context())
	if err != nil {
		a.t.Fatal(err)
	}
	return s
}

// Requests waits until exactly n requests of a kind are open, and returns them.
func (a *App) Requests(kind approval.Kind, n int) (open []approval.Request) {
	a.t.Helper()
	need.Until(a.t, fmt.Sprintf("%d %s requests are open", n, kind), func() bool {
		open = nil
		for _, r := range a.Status().Requests {
			if r.Kind == kind {
				open = append(open, r)
			}
		}
		return len(open) == n
	})
	return open
}

// Write creates a file under UserHome and returns its path.
func (a *App) Write(name, content string) string {
	a.t.Helper()
	path := filepath.Join(a.UserHome, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		a.t.Fatal(err)
	}
	return path
}

// Configure writes config.json.
func (a *App) Configure(config map[string]any) {
	a.t.Helper()
	data, err := json.MarshalIndent(config, "", "  ")
	if err != nil {
		a.t.Fatal(err)
	}
	a.Write(".linco/config.json", string(data))
}

// Console is all that the app has printed.
func (a *App) Console() string { return readAll(filepath.Join(a.dir, "console")) }

// Log is all that the app has logged.
func (a *App) Log() string { return readAll(filepath.Join(a.Home, "logs", "*")) }

func (a *App) checkRaces() {
	for _, report := range strings.Split(readAll(filepath.Join(a.dir, "race.*")), "WARNING: DATA RACE")[1:] {
		if !withinTrayLibrary(report) {
			a.t.Errorf("data race in the app:%s", report)
		}
	}
}

// withinTrayLibrary reports a race between systray's own code and its own answers to the panel, which it sends
// without the lock that it changes them under. A race with an access made by our code never counts as one.
func withinTrayLibrary(report string) bool {
	accesses, _, _ := strings.Cut(report, "\nGoroutine ")
	// For each access, the innermost function that is ours or one of the two libraries'.
	makers := regexp.MustCompile(`(?sm)^[A-Z][^\n]* at 0x.*?^  (linco-tray/|main\.|fyne\.io/systray|github\.com/godbus/)`).FindAllStringSubmatch(accesses, -1)
	return strings.Contains(accesses, "fyne.io/systray") &&
		!slices.ContainsFunc(makers, func(m []string) bool { return m[1] == "linco-tray/" || m[1] == "main." })
}

func readAll(pattern string) string {
	var all bytes.Buffer
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		all.Write(data)
	}
	return all.String()
}
