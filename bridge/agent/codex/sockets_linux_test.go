package codex

import (
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
)

func TestOnlyANewUnnamedSocketInTmpIsLeftOutOfTheProfile(t *testing.T) {
	dir, err := os.MkdirTemp("/tmp", "sockets")
	need.Must(t, err)
	defer os.RemoveAll(dir)
	socket, file := filepath.Join(dir, "agent"), filepath.Join(dir, ".env")
	listener, err := net.Listen("unix", socket)
	need.Must(t, err)
	defer listener.Close()
	need.Must(t, os.WriteFile(file, nil, 0o600))

	need.Equal(t, isPassingSocket(socket, "/home/user", nil), true, "a new socket")
	need.Equal(t, isPassingSocket(socket, "/home/user", []string{"SSH_AUTH_SOCK=" + socket}), false, "one that is named")
	need.Equal(t, isPassingSocket(socket, dir, nil), false, "one in the home folder")
	need.Equal(t, isPassingSocket(file, "/home/user", nil), false, "a file of credentials")
	need.Must(t, os.Chtimes(socket, time.Time{}, time.Now().Add(-time.Hour)))
	need.Equal(t, isPassingSocket(socket, "/home/user", nil), false, "one that has lasted")
}
