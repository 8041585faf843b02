package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Where bubblewrap is not installed, unshare makes the namespaces, and this very program the mounts. That needs Linux 5.12.

const mountArgument = "--sandbox-mount"

func ownLayers() (layers, error) {
	unshare, missing := exec.LookPath("unshare")
	self, err := os.Executable()
	user := []string{unshare, "--user", "--map-current-user", "--keep-caps", "--mount"}
	return layers{
		outer: slices.Concat(user, []string{"--net", "--pid", "--ipc", "--mount-proc", "--kill-child"}),
		inner: slices.Concat(user, []string{self, mountArgument}),
	}, errors.Join(missing, err)
}

// An init function runs on the main thread, which matters here: each thread has privileges of its own.
func init() {
	if len(os.Args) > 2 && os.Args[1] == mountArgument {
		fmt.Fprintln(os.Stderr, "linco-tray did not run this command, because its sandbox failed:", mountAndRun(os.Args[2:]))
		os.Exit(cannotRun)
	}
}

// mountAndRun does what bubblewrap would with the options that mounts gives it. It returns only if that fails.
func mountAndRun(args []string) error {
	end := slices.Index(args, "--")
	steps, err := planMounts(slices.Concat(systemMounts(), args[:end]))
	if err != nil {
		return err
	}
	if err := restrict(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NODEV); err != nil {
		return fmt.Errorf("making the files read-only: %w", err)
	}
	for _, step := range steps {
		if err := step.do(); err != nil {
			return fmt.Errorf("%s: %w", step.path, err)
		}
	}
	program, err := exec.LookPath(args[end+1])
	if err = errors.Join(err, dropPrivileges()); err != nil {
		return err
	}
	return unix.Exec(program, args[end+1:], os.Environ())
}

// systemMounts stand for bubblewrap's --dev and --proc.
func systemMounts() []string {
	options := []string{"--bind", "/proc", "/proc", "--tmpfs", "/dev", "--tmpfs", "/dev/shm", "--devpts", "/dev/pts"}
	for _, path := range []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"} { // which root could write without any privilege
		if exists(path) {
			options = append(options, "--ro-bind", path, path)
		}
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		options = append(options, "--dev-bind", "/dev/"+name, "/dev/"+name)
	}
	for name, target := range map[string]string{"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"} {
		options = append(options, "--symlink", target, "/dev/"+name)
	}
	return options
}

type mountStep struct {
	path string
	do   func() error
}

// planMounts takes hold of each source at once, while it is still writable and before another mount hides it.
func planMounts(options []string) (steps []mountStep, err error) {
	binds := map[string]uint64{"--dev-bind": 0, "--bind": unix.MOUNT_ATTR_NODEV, "--ro-bind": unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_RDONLY}
	for len(options) > 0 {
		option, first := options[0], options[1]
		step, taken := mountStep{path: first}, 2
		if limits, isBind := binds[option]; isBind {
			step.path, taken = options[2], 3
			if step.do, err = bind(first, step.path, limits); err != nil {
				return nil, fmt.Errorf("%s: %w", first, err)
			}
		}
		switch option {
		case "--symlink":
			step.path, taken = options[2], 3
			step.do = func() error { return os.Symlink(first, step.path) }
		case "--tmpfs":
			step.do = func() error { return mountNew(first, "tmpfs", unix.MS_NODEV, "mode=0755") }
		case "--devpts":
			step.do = func() error { return mountNew(first, "devpts", unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620") }
		case "--remount-ro":
			step.do = func() error { return restrict(unix.AT_FDCWD, first, 0, unix.MOUNT_ATTR_RDONLY) }
		case "--chdir":
			step.do = func() error { return os.Chdir(first) }
		}
		steps, options = append(steps, step), options[taken:]
	}
	return steps, nil
}

func bind(source, path string, limits uint64) (attach func() error, err error) {
	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return nil, err
	}
	folder := isDir(source)
	return func() error {
		if err := makeMountPoint(path, folder); err != nil {
			return err
		}
		return unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
	}, restrict(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, limits)
}

func mountNew(path, kind string, flags uintptr, data string) error {
	if err := makeMountPoint(path, true); err != nil {
		return err
	}
	return unix.Mount(kind, path, kind, flags|unix.MS_NOSUID, data)
}

func makeMountPoint(path string, folder bool) error {
	if folder {
		return os.MkdirAll(path, 0o755)
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o600))
}

func restrict(dir int, path string, flags uint, limits uint64) error {
	return unix.MountSetattr(dir, path, flags, &unix.MountAttr{Attr_set: limits | unix.MOUNT_ATTR_NOSUID})
}

// dropPrivileges gives up, for good, those that the user namespace brought.
func dropPrivileges() error {
	for privilege := uintptr(0); ; privilege++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, privilege, 0, 0, 0); errors.Is(err, unix.EINVAL) { // past the last
			break
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	return errors.Join(unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}

// raiseLoopback turns on the only interface of a new network.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
