package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"linco-tray/app/control"
	"linco-tray/app/dev/bench/gauge"
	"linco-tray/app/dev/bench/script"
	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
)

// stage is the program with all that surrounds it. A failure on any goroutine ends the whole run.
type stage struct {
	testing.TB // nil: the test kit calls only the methods that are written out below

	program, agent string
	home, projects string
	server         *platform.Server
	apps           map[string]*chatApp
	desktop        *desktop.Rig

	// life is locked while the program is replaced, since a request's code or a menu entry means nothing to the next one.
	life    sync.RWMutex
	process *exec.Cmd

	ending   sync.Mutex
	cleanups []func()
}

func (s *stage) Helper()          {}
func (s *stage) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *stage) Fatalf(format string, args ...any) {
	s.ending.Lock()
	fmt.Fprintf(os.Stderr, "FAILED: "+format+"\n", args...)
	if s.home != "" {
		fmt.Fprintln(os.Stderr, "The program's home, logs and output are in", s.home)
	}
	s.close()
	os.Exit(1)
}

func (s *stage) check(err error) {
	if err != nil {
		s.Fatalf("%v", err)
	}
}

func (s *stage) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func (s *stage) open(program string, apps []string) {
	var err error
	s.program, err = filepath.Abs(program)
	s.check(err)
	s.home, err = os.MkdirTemp("", "soak")
	s.check(err)
	s.agent, err = script.Build(s.home)
	s.check(err)
	s.projects = filepath.Join(s.home, "projects")
	s.check(os.Mkdir(s.projects, 0o700))
	s.desktop, err = desktop.Start(desktop.Options{})
	s.check(err)
	s.Cleanup(s.desktop.Close)
	s.server = platform.New(s)

	s.run("init", "--token", platform.Token, "--agent", "claude", "--channel", "linco-demo", "--ws-url", s.server.URL, "--allow-insecure-ws")
	s.openChatApps(apps)
	s.run("trust", s.projects)
	s.start()
	s.Cleanup(func() { _ = s.process.Process.Kill() }) // its agents end with their input
	s.awaitLinks()
}

func (s *stage) data(elem ...string) string {
	return filepath.Join(s.home, ".linco", filepath.Join(elem...))
}

// command gets none of this computer's environment, so that no setting of it can send the program elsewhere.
func (s *stage) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, args...)
	cmd.Env = append(s.desktop.Env(), "HOME="+s.home, "PATH="+s.home+":/usr/bin:/bin", "DBUS_SYSTEM_BUS_ADDRESS=unix:path=no-system-bus",
		"LINCO_IM_RECONNECT_MIN_MS=20", "LINCO_IM_RECONNECT_MAX_MS=100",
		"LINCO_IM_EARLY_REPLY_MS=100000") // a click that waits for a restarted panel must not end its reply early
	for _, app := range s.apps {
		cmd.Env = append(cmd.Env, app.env...)
	}
	return cmd
}

func (s *stage) run(args ...string) {
	if out, err := s.command(args...).CombinedOutput(); err != nil {
		s.Fatalf("linco-tray %s: %v\n%s", args[0], err, out)
	}
}

func (s *stage) start() {
	output, err := os.OpenFile(filepath.Join(s.home, "output"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	s.check(err)
	defer output.Close()
	cmd := s.command("start")
	cmd.Stdout, cmd.Stderr = output, output
	s.check(cmd.Start())
	s.process = cmd
	s.until("the program answers with its tray up", func() bool {
		if _, err := gauge.Process(cmd.Process.Pid).MiB(gauge.Resident); err != nil {
			s.Fatalf("the program ended as it started: %v", cmd.Wait())
		}
		return s.status().Tray
	})
}

func (s *stage) stop() {
	s.run("stop")
	s.check(s.process.Wait())
}

// status is empty if the program does not answer.
func (s *stage) status() control.Status {
	status, _ := control.Client{Home: s.data()}.Status(context.Background())
	return status
}

func (s *stage) until(what string, met func() bool) {
	for deadline := time.Now().Add(need.Patience); !met(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (s *stage) awaitLinks() {
	for deadline := time.Now().Add(need.Patience); ; time.Sleep(20 * time.Millisecond) {
		links := slices.DeleteFunc(s.status().Links, func(l status.Link) bool { return l.Local })
		if len(links) == 1+len(s.apps) && !slices.ContainsFunc(links, func(l status.Link) bool { return l.State != channel.Connected }) {
			return
		} else if time.Now().After(deadline) {
			s.Fatalf("not all accounts came back: %+v", links)
		}
	}
}

// agents lists the processes of this run's own copy of the stand-in, orphans included.
func (s *stage) agents() []gauge.Process { return gauge.Running(s.agent) }

// ledger returns, for each task, the agents that began it.
func (s *stage) ledger() map[int][]gauge.Process {
	data, err := os.ReadFile(filepath.Join(s.home, script.Ledger))
	s.check(err)
	runs := map[int][]gauge.Process{}
	for line := range strings.Lines(string(data)) {
		var task int
		var agent gauge.Process
		_, err := fmt.Sscan(line, &task, &agent)
		s.check(err)
		runs[task] = append(runs[task], agent)
	}
	return runs
}
