package awake_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/godbus/dbus/v5"
	"github.com/godbus/dbus/v5/prop"

	"linco-tray/app/awake"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
)

// system is a private bus with stand-ins for logind and UPower.
type system struct {
	t       *testing.T
	address string
	conn    *dbus.Conn
	power   *prop.Properties

	mu      sync.Mutex
	refuses string
	locks   []string
	sent    []*os.File // our copies of the locks' descriptors
}

func newSystem(t *testing.T) *system {
	dir, err := os.MkdirTemp("", "bus") // short enough for a socket
	need.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	s := &system{t: t, address: "unix:path=" + filepath.Join(dir, "bus")}
	need.Must(t, os.WriteFile(filepath.Join(dir, "conf"), []byte(`<busconfig><listen>`+s.address+`</listen><policy context="default">
		<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>`), 0o600))
	bus := exec.CommandContext(t.Context(), need.Program(t, "dbus-daemon", "dbus"), "--nofork", "--print-address", "--config-file", filepath.Join(dir, "conf"))
	out, err := bus.StdoutPipe()
	need.Must(t, errors.Join(err, bus.Start()))
	t.Cleanup(func() { _ = bus.Wait() })
	_, err = bufio.NewReader(out).ReadString('\n')
	need.Must(t, err)

	s.conn, err = dbus.Connect(s.address)
	need.Must(t, err)
	t.Cleanup(func() { s.conn.Close() })
	need.Must(t, s.conn.ExportMethodTable(map[string]any{"Inhibit": s.inhibit}, "/org/freedesktop/login1", "org.freedesktop.login1.Manager"))
	s.power, err = prop.Export(s.conn, "/org/freedesktop/UPower", prop.Map{"org.freedesktop.UPower": {"OnBattery": {Value: false, Emit: prop.EmitTrue}}})
	need.Must(t, err)
	for _, name := range []string{"org.freedesktop.login1", "org.freedesktop.UPower"} {
		_, err = s.conn.RequestName(name, 0)
		need.Must(t, err)
	}
	return s
}

// inhibit gives out a lock as logind does: a pipe's end, which counts until every copy of it is closed.
func (s *system) inhibit(what, who, why, mode string) (dbus.UnixFD, *dbus.Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.Contains(s.refuses, what) {
		return 0, dbus.NewError("org.freedesktop.DBus.Error.AccessDenied", []any{"Access denied"})
	}
	r, w, err := os.Pipe()
	if err != nil {
		return 0, dbus.MakeFailedError(err)
	}
	lock := fmt.Sprintf("%s %s by %s: %s", mode, what, who, why)
	s.locks, s.sent = append(s.locks, lock), append(s.sent, w)
	go func() {
		defer r.Close()
		_, _ = io.Copy(io.Discard, r)
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.Index(s.locks, lock)
		s.locks = slices.Delete(s.locks, i, i+1)
	}()
	return dbus.UnixFD(w.Fd()), nil
}

// clients counts the connections beside our own.
func (s *system) clients() int {
	var names []string
	need.Must(s.t, s.conn.BusObject().Call("org.freedesktop.DBus.ListNames", 0).Store(&names))
	return len(slices.DeleteFunc(names, func(name string) bool { return name[0] != ':' })) - 1
}

// expect waits until exactly these locks are held, by a process with this id.
func (s *system) expect(pid int, locks ...string) {
	s.t.Helper()
	need.Until(s.t, fmt.Sprintf("the locks are %q", locks), func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sent = slices.DeleteFunc(s.sent, func(w *os.File) bool { return arrived(w, pid) && w.Close() == nil })
		return len(s.sent) == 0 && slices.Equal(slices.Sorted(slices.Values(s.locks)), locks)
	})
}

// arrived reports whether the process has its own copy of a pipe's writing end.
func arrived(w *os.File, pid int) bool {
	pipe, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", w.Fd()))
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	copies := len(slices.DeleteFunc(open, func(fd string) bool {
		target, _ := os.Readlink(fd)
		return target != pipe
	}))
	return copies > 2 || copies > 0 && pid != os.Getpid()
}

func (s *system) onBattery(on bool) { s.power.SetMust("org.freedesktop.UPower", "OnBattery", on) }

func (s *system) refuse(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refuses = what
}

func TestRefusedLocks(t *testing.T) {
	s := newSystem(t)
	t.Setenv("DBUS_SYSTEM_BUS_ADDRESS", s.address)
	lock := &awake.Lock{Why: "Work", Log: slog.New(slog.DiscardHandler)}
	defer lock.Close()

	s.refuse("sleep idle")
	lock.Set(true)
	need.Until(t, "the refusal is known", func() bool { return strings.Contains(lock.Problem(), "Access denied") })

	s.refuse("sleep") // as over SSH
	need.Until(t, "the lock is tried again", func() bool {
		lock.Set(true)
		return lock.Problem() == ""
	})
	s.expect(os.Getpid(), "block idle by linco-tray: Work")
	lock.Close()
	s.expect(os.Getpid())
}

func TestTheAppFollowsItsChoice(t *testing.T) {
	const working, connected = "block sleep by linco-tray: An agent is working", "block sleep by linco-tray: Waiting for chat messages"
	s, server := newSystem(t), platform.New(t)
	a := harness.New(t)
	m := a.WithClaude()
	a.Env = append(a.Env, "DBUS_SYSTEM_BUS_ADDRESS="+s.address)
	a.Run("init", "--token", platform.Token, "--agent", "claude", "--ws-url", server.URL, "--allow-insecure-ws")
	a.Start()
	idle := func() {
		t.Helper()
		s.expect(a.PID())
		need.Until(t, "the app has left the bus", func() bool { return s.clients() == 0 })
	}
	idle()

	gate := model.NewGate()
	turn := server.Say("chat", m.Script(model.Hold(gate)))
	s.expect(a.PID(), working)
	a.Run("keep-awake", "never")
	idle()
	a.Run("keep-awake", "Connected")
	s.expect(a.PID(), working, connected)
	s.onBattery(true)
	s.expect(a.PID(), working)
	gate.Release()
	turn.End()
	s.expect(a.PID())
	s.onBattery(false)
	s.expect(a.PID(), connected)

	a.Kill()
	choice := a.Run("keep-awake")
	if !strings.Contains(choice, "on mains power") {
		t.Errorf("after a crash the choice is %q", choice)
	}
	s.expect(os.Getpid())
	if out, code := a.Try("keep-awake", "always"); code != 1 || !strings.Contains(out, "working, connected or never") {
		t.Errorf("an unknown choice gives %d: %s", code, out)
	}
	a.Start()
	s.expect(a.PID(), connected)
	a.Run("keep-awake", "working")
	idle()
}
