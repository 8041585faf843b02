package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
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

// On Linux the sandbox has two layers of bubblewrap. The outer one lasts for the session, and holds its private network
// and processes. Each command joins that through nsenter, and gets mounts of its own, which fit the files as they are then.
// Landlock would need no namespaces, but cannot keep .git/hooks read-only inside a writable project.

const (
	holdArgument = "--sandbox-hold"
	startTimeout = 30 * time.Second
)

var (
	outerLayer = []string{"--unshare-user", "--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--dev-bind", "/", "/", "--proc", "/proc"}
	innerLayer = []string{"--unshare-user", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
)

// The programs' paths, which probe sets. They are found once, before any command could have changed what is on the PATH.
var bwrap, nsenter string

func probe() (err error) {
	if bwrap, err = exec.LookPath("bwrap"); err != nil {
		return errors.New("bubblewrap is not installed. Install the package bubblewrap, then restart linco-tray.")
	}
	if nsenter, err = exec.LookPath("nsenter"); err != nil {
		return errors.New("nsenter is not installed. Install the package util-linux, then restart linco-tray.")
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	if out, err := exec.CommandContext(ctx, bwrap, append(slices.Clone(outerLayer), "/bin/sh", "-c", ":")...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w (%s). On Ubuntu, install apparmor-profiles and enable its bwrap-userns-restrict profile. Elsewhere, set the sysctl "+
			"user.max_user_namespaces above 0. Then restart linco-tray.", ErrNoNamespaces, cmp.Or(strings.TrimSpace(string(out)), err.Error()))
	}
	return nil
}

// system is the outer layer.
type system struct {
	holder agent.Process
	link   net.Conn // the holder lives until this closes
	pid    int      // of its first process, as we see it
	proxy  string
}

func init() {
	if len(os.Args) == 2 && os.Args[1] == holdArgument {
		fmt.Fprintln(os.Stderr, hold())
		os.Exit(cannotRun)
	}
}

// hold runs in the outer layer. It hands the session a port of the private network, on which the session then serves its
// proxy, and makes way for the smallest program that can wait for the end of its input.
func hold() error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	file, err := listener.File()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := syscall.Sendmsg(syscall.Stdin, []byte{0}, syscall.UnixRights(int(file.Fd())), nil, 0); err != nil {
		return err
	}
	return syscall.Exec("/bin/sh", []string{"linco-tray-sandbox", "-c", "read -r _"}, os.Environ())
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
	cmd, err := s.sys.Runner.Command(context.Background(), bwrap, append(slices.Clone(outerLayer), "--info-fd", "3", self, holdArgument)...)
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
	info, infoEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer info.Close()
	cmd.Dir, cmd.Stdin, cmd.ExtraFiles = "/", theirs, []*os.File{infoEnd}
	sys.holder, err = s.sys.Runner.Start(cmd)
	if err = errors.Join(err, theirs.Close(), infoEnd.Close()); err != nil {
		return err
	}
	if sys.link, err = net.FileConn(ours); err != nil {
		return err
	}
	listener, err := receiveListener(sys.link.(*net.UnixConn))
	if err != nil {
		return fmt.Errorf("bubblewrap did not start: %w", err)
	}
	sys.proxy = s.proxy.serve(listener)
	var started struct {
		PID int `json:"child-pid"`
	}
	err = json.NewDecoder(info).Decode(&started)
	sys.pid = started.PID
	return err
}

func receiveListener(link *net.UnixConn) (net.Listener, error) {
	control := make([]byte, syscall.CmsgSpace(4))
	_ = link.SetReadDeadline(time.Now().Add(startTimeout))
	_, n, _, _, err := link.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("it sent no port")
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fds[0]), "proxy")
	defer file.Close()
	return net.FileListener(file)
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
	join := []string{nsenter, "--target", strconv.Itoa(sys.pid), "--user", "--preserve-credentials", "--mount", "--net", "--pid", "--ipc", bwrap}
	return slices.Concat(join, innerLayer, mounts(s.Place, rules, empty), []string{"--chdir", dir, "--"}), sys.proxy, nil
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
	}{{write, rules.Writable}, {readOnly, rules.ReadOnly}, {hide, rules.Hidden}} {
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

// idle reports whether nothing runs in the sandbox but bubblewrap's own first process and the holder.
func (sys *system) idle() bool {
	return !sys.running() || len(matches(fmt.Sprintf("/proc/%d/root/proc", sys.pid), "[0-9]*")) == 2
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
