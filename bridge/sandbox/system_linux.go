package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/paths"
)

// On Linux the sandbox has two layers of namespaces. The outer one lasts for the session, and holds its private network
// and processes. Each command joins that through nsenter, and gets mounts of its own, which fit the files as they are then.
//
// Landlock would need no namespaces, but cannot hold the rules. It cannot keep .git/hooks read-only inside a writable
// project, does not cover chmod, and tells connections apart by port but not by host.

const startTimeout = 30 * time.Second

// layers are the commands that make the two layers. The inner one takes bubblewrap's options for mounts.
type layers struct{ outer, inner []string }

// The probe sets these. The programs are found once, before any command could have changed what is on the PATH.
var (
	bwrap, nsenter string // bwrap is empty where bubblewrap is missing or does not work
	chosen         layers
)

// probe prefers bubblewrap, which some systems let make namespaces where they refuse other programs.
func probe() (err error) {
	if nsenter, err = exec.LookPath("nsenter"); err != nil {
		return errors.New("nsenter is not installed. Install the package util-linux, then restart linco-tray.")
	}
	path, missing := exec.LookPath("bwrap")
	if missing != nil {
		if chosen, err = ownLayers(); err == nil {
			err = chosen.try()
		}
		if err != nil {
			return fmt.Errorf("%w (%s). Install the package bubblewrap. %s", ErrNoNamespaces, err.Error(), allowNamespaces)
		}
		return nil
	}
	chosen = layers{
		outer: []string{path, "--unshare-user", "--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--dev-bind", "/", "/", "--proc", "/proc"},
		inner: []string{path, "--unshare-user", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"},
	}
	if err := (layers{outer: chosen.outer}).try(); err != nil {
		return fmt.Errorf("%w (%s). %s", ErrNoNamespaces, err.Error(), allowNamespaces)
	}
	bwrap = path
	return nil
}

const allowNamespaces = "On Ubuntu, install apparmor-profiles and enable its bwrap-userns-restrict profile. Elsewhere, set the sysctl " +
	"user.max_user_namespaces above 0. Then restart linco-tray."

func (l layers) try() error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	words := slices.Concat(l.outer, l.inner, []string{"--", "/bin/sh", "-c", ":"})
	if out, err := exec.CommandContext(ctx, words[0], words[1:]...).CombinedOutput(); err != nil {
		return errors.New(cmp.Or(strings.TrimSpace(string(out)), err.Error()))
	}
	return nil
}

// HasBubblewrap reports whether the sandboxes that agents build on the system's bubblewrap can work.
func HasBubblewrap() bool { return Unavailable() == nil && bwrap != "" }

// system is the outer layer.
type system struct {
	holder agent.Process
	link   net.Conn // the holder lives until this closes
	pid    int      // of the holder, as we see it
	proxy  string
}

func (sys *system) running() bool {
	if sys.holder == nil {
		return false
	}
	select {
	case <-sys.holder.Done():
		return false
	default:
		return true
	}
}

func (sys *system) start(s *Sandbox) error {
	sys.close()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var ports []string
	if s.Encloses() { // the agent's model may be served on one
		ports = listeningPorts()
	}
	cmd, err := s.sys.Runner.Command(context.Background(), chosen.outer[0], slices.Concat(chosen.outer[1:], []string{"--", self, holdArgument}, ports)...)
	if err != nil {
		return err
	}
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(ends[0]), "sandbox"), os.NewFile(uintptr(ends[1]), "sandbox")
	defer ours.Close()
	defer theirs.Close()
	if err := syscall.SetsockoptInt(ends[0], syscall.SOL_SOCKET, syscall.SO_PASSCRED, 1); err != nil {
		return err
	}
	cmd.Dir, cmd.Stdin = "/", theirs
	sys.holder, err = s.sys.Runner.Start(cmd)
	if err = errors.Join(err, theirs.Close()); err != nil {
		return err
	}
	if sys.link, err = net.FileConn(ours); err != nil {
		return err
	}
	pid, listeners, err := receiveListeners(sys.link.(*net.UnixConn))
	if err != nil {
		return fmt.Errorf("the sandbox did not start: %w", err)
	}
	sys.pid, sys.proxy = pid, s.proxy.serve(listeners[0])
	for _, listener := range listeners[1:] {
		s.proxy.forward(listener)
	}
	return nil
}

// prepare returns the words to put before a command, and the proxy's address as the command sees it.
func (sys *system) prepare(s *Sandbox, rules Rules, dir string) (prefix []string, proxy string, err error) {
	if err := Unavailable(); err != nil {
		return nil, "", err
	}
	if !sys.running() {
		if err := sys.start(s); err != nil {
			sys.close()
			return nil, "", err
		}
	}
	empty := filepath.Join(s.scripts, ".empty")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		return nil, "", err
	}
	join := []string{nsenter, "--target", strconv.Itoa(sys.pid), "--user", "--preserve-credentials", "--mount", "--net", "--pid", "--ipc"}
	return slices.Concat(join, chosen.inner, mounts(s.Place, rules, empty), []string{"--chdir", dir, "--"}), sys.proxy, nil
}

// mounts turns the rules into bubblewrap's options. A hidden file reads as the empty one.
func mounts(p *Place, rules Rules, empty string) (options []string) {
	const hide, keep, readOnly, write = "hide", "keep", "--ro-bind", "--bind"
	// /run and /tmp are where programs put their sockets, also after the command has begun.
	kinds := map[string]string{"/": readOnly, "/run": hide, "/tmp": hide}
	for _, dir := range append(filepath.SplitList(getenv(p.env, "PATH")), p.sys.Home, "/run/current-system", "/run/media") {
		if (within(dir, "/run") || within(dir, "/tmp")) && kinds[filepath.Clean(dir)] == "" && isDir(dir) {
			kinds[filepath.Clean(dir)] = keep
		}
	}
	for _, rule := range []struct {
		kind  string
		paths []string
	}{{keep, rules.Programs}, {write, rules.Writable}, {readOnly, rules.ReadOnly}, {hide, rules.Hidden}} {
		for _, path := range rule.paths {
			kinds[path] = rule.kind
		}
	}
	around := func(path string) string {
		for path = filepath.Dir(path); kinds[path] == ""; path = filepath.Dir(path) {
		}
		return kinds[path]
	}
	var last []string
	for _, path := range slices.Sorted(maps.Keys(kinds)) { // a folder comes before what is in it
		switch kind := kinds[path]; {
		case path == "/", kind == hide && around(path) == hide, kind == keep && around(path) != hide:
		case kind == keep:
			options = append(options, readOnly, paths.Real(path), path)
		case kind != hide:
			options = append(options, kind, path, path)
		case path == "/tmp":
			options = append(options, write, p.Temp(), path)
		case isDir(path):
			options, last = append(options, "--tmpfs", path), append(last, "--remount-ro", path)
		default:
			options = append(options, readOnly, empty, path)
		}
	}
	return append(options, last...)
}

func (*system) temp(*Sandbox) string { return "/tmp" }

// idle reports whether nothing runs in the sandbox but its first process and the holder.
func (sys *system) idle() bool { return !sys.running() || len(sys.processes()) == 2 }

func (sys *system) processes() []string {
	return matches(fmt.Sprintf("/proc/%d/root/proc", sys.pid), "[0-9]*")
}

// hasJobs tells an enclosed agent's commands from the agent and its servers, which stay in the process group that we
// started. That group's leader is outside the sandbox, so it reads as 0. A job has a group of its own, or has lost its parent.
func (sys *system) hasJobs() bool {
	if !sys.running() {
		return false
	}
	orphans := 0
	for _, dir := range sys.processes() {
		stat := smallFile(filepath.Join(dir, "stat"))
		var state string
		var parent, group int
		if _, err := fmt.Sscan(stat[strings.LastIndexByte(stat, ')')+1:], &state, &parent, &group); err != nil || state == "Z" {
			continue // it has ended
		}
		if group != 0 {
			return true
		}
		if parent == 1 {
			orphans++
		}
	}
	return orphans > 1 // one is the holder
}

func (sys *system) close() {
	if sys.link != nil {
		_ = sys.link.Close()
	}
	if sys.holder != nil {
		sys.holder.Stop()
	}
	*sys = system{}
}
