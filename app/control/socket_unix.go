//go:build unix

package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

const (
	socketName = "linco-tray.sock"
	// maxAddress is the longest path that a socket address holds on macOS, which allows less than Linux.
	maxAddress = 103
)

// withAddress calls use with a path to dir/name that fits a socket address. For a long dir that is a path through
// a short-lived link, so the socket itself always lies in the private home.
func withAddress(dir, name string, use func(address string) error) error {
	if path := filepath.Join(dir, name); len(path) <= maxAddress {
		return use(path)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	short, err := os.MkdirTemp("/tmp", "linco") // not TMPDIR, which may be long too
	if err != nil {
		return err
	}
	defer os.RemoveAll(short)
	link := filepath.Join(short, "home")
	if err := os.Symlink(dir, link); err != nil {
		return err
	}
	return use(filepath.Join(link, name))
}

type socket struct {
	*net.UnixListener
	remove func()
}

func (s socket) Close() error {
	s.remove()
	return s.UnixListener.Close()
}

// listen needs the home's lock, which proves that a socket found there is a leftover.
func listen(home string) (net.Listener, error) {
	path := filepath.Join(home, socketName)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s := socket{remove: sync.OnceFunc(func() { os.Remove(path) })}
	err := withAddress(home, socketName, func(address string) (err error) {
		s.UnixListener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address})
		return err
	})
	if err != nil {
		return nil, err
	}
	s.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o600); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func dialSocket(ctx context.Context, dir, name string) (conn net.Conn, err error) {
	if _, err := os.Lstat(filepath.Join(dir, name)); err != nil {
		return nil, err
	}
	err = withAddress(dir, name, func(address string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	return conn, err
}

func dial(ctx context.Context, home string) (conn net.Conn, pid int, err error) {
	conn, err = dialSocket(ctx, home, socketName)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, 0, ErrNotRunning
	}
	if err == nil {
		if pid, err = checkPeer(conn, os.Geteuid()); err == nil {
			return conn, pid, nil
		}
		conn.Close()
	}
	return nil, 0, fmt.Errorf("Cannot reach linco-tray: %w", err)
}

func dialLincoConnect(ctx context.Context, dataDir string) (net.Conn, error) {
	return dialSocket(ctx, dataDir, "linco-connect-control.sock")
}

func checkClient(conn net.Conn) (pid int, err error) { return checkPeer(conn, os.Geteuid()) }

// checkPeer returns the process at the other end, if that belongs to the given user.
func checkPeer(conn net.Conn, user int) (pid int, err error) {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	var uid int
	var asked error
	err = raw.Control(func(fd uintptr) { uid, pid, asked = peer(int(fd)) })
	if err := errors.Join(err, asked); err != nil {
		return 0, err
	}
	if uid != user {
		return 0, fmt.Errorf("it runs as another user (%d). Run this command as that user", uid)
	}
	return pid, nil
}
