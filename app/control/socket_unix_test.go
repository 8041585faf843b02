//go:build unix

package control

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// bind opens a socket that stays behind when it is closed, as after a crash.
func bind(t *testing.T, dir, name string) (l *net.UnixListener) {
	t.Helper()
	need.Must(t, withAddress(dir, name, func(address string) (err error) {
		l, err = net.ListenUnix("unix", &net.UnixAddr{Name: address})
		return err
	}))
	l.SetUnlinkOnClose(false)
	return l
}

func TestALeftoverSocketIsReplacedByAPrivateOne(t *testing.T) {
	home := t.TempDir()
	bind(t, home, socketName).Close()
	if _, err := PID(t.Context(), home); !errors.Is(err, ErrNotRunning) {
		t.Fatalf("got %v", err)
	}
	serve(t, home)
	echoes(t, home, "new")
	if info, _ := os.Stat(filepath.Join(home, socketName)); info.Mode().Perm() != 0o600 {
		t.Errorf("the socket's mode is %v", info.Mode())
	}
}

func TestAPeerOfAnotherUserIsRefused(t *testing.T) {
	home := t.TempDir()
	serve(t, home)
	conn, _, err := dial(t.Context(), home)
	need.Must(t, err)
	defer conn.Close()
	_, err = checkPeer(conn, os.Geteuid()+1)
	need.Fails(t, err, "another user")
}

func TestARunningLincoConnectIsNamed(t *testing.T) {
	home := t.TempDir()
	other := bind(t, home, "linco-connect-control.sock")
	need.Must(t, os.WriteFile(filepath.Join(home, "linco-connect.pid"), []byte(`{"app":"linco-connect","pid":4242}`), 0o600))
	_, err := Listen(home, home)
	need.Fails(t, err, "linco-connect (process 4242) is running")
	other.Close() // what it leaves behind is no obstacle
	serve(t, home)
}
