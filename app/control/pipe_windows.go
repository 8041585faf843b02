package control

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"strings"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// pipeOf returns the current user, and the name of that user's pipe for a home.
func pipeOf(home string) (user *windows.SID, name string, err error) {
	token, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, "", err
	}
	if real, err := filepath.EvalSymlinks(home); err == nil {
		home = real
	}
	sum := sha256.Sum256([]byte(token.User.Sid.String() + strings.ToLower(home)))
	return token.User.Sid, `\\.\pipe\linco-tray-` + hex.EncodeToString(sum[:16]), nil
}

func listen(home string) (net.Listener, error) {
	user, name, err := pipeOf(home)
	if err != nil {
		return nil, err
	}
	listener, err := winio.ListenPipe(name, &winio.PipeConfig{
		SecurityDescriptor: fmt.Sprintf("O:%sD:P(A;;GA;;;%[1]s)", user),
		MessageMode:        true,
		InputBufferSize:    64 << 10,
		OutputBufferSize:   64 << 10,
	})
	if err != nil {
		return nil, err
	}
	// winio holds the name with an instance that nobody serves. Windows refuses this call, but wine would connect
	// the first client to that instance for ever, so use it up.
	if first, err := windows.CreateFile(windows.StringToUTF16Ptr(name), windows.GENERIC_READ, 0, nil, windows.OPEN_EXISTING, 0, 0); err == nil {
		_ = windows.CloseHandle(first)
	}
	return listener, nil
}

// checkClient only names the client: the pipe's ACL admits no other user.
func checkClient(conn net.Conn) (int, error) {
	file, ok := conn.(interface{ Fd() uintptr })
	if !ok {
		return 0, errors.ErrUnsupported
	}
	var pid uint32
	_ = windows.GetNamedPipeClientProcessId(windows.Handle(file.Fd()), &pid) // a system without this call still has its ACL
	return int(pid), nil
}

func dial(ctx context.Context, home string) (conn net.Conn, pid int, err error) {
	user, name, err := pipeOf(home)
	if err == nil {
		conn, err = winio.DialPipeContext(ctx, name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, ErrNotRunning
	}
	if err == nil {
		if pid, err = checkServer(conn, user); err == nil {
			return conn, pid, nil
		}
		conn.Close()
	}
	return nil, 0, fmt.Errorf("Cannot reach linco-tray: %w", err)
}

// checkServer looks at the pipe's owner, because any user can create a pipe of any name.
func checkServer(conn net.Conn, user *windows.SID) (int, error) {
	file, ok := conn.(interface{ Fd() uintptr })
	if !ok {
		return 0, errors.ErrUnsupported
	}
	pipe := windows.Handle(file.Fd())
	info, err := windows.GetSecurityInfo(pipe, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return 0, err
	}
	if owner, _, err := info.Owner(); err != nil || owner == nil || !owner.Equals(user) {
		return 0, errors.New("its pipe belongs to another user")
	}
	var pid uint32
	err = windows.GetNamedPipeServerProcessId(pipe, &pid)
	return int(pid), err
}

func dialLincoConnect(ctx context.Context, dataDir string) (net.Conn, error) {
	key := hex.EncodeToString([]byte(dataDir))
	return winio.DialPipeContext(ctx, `\\.\pipe\linco-connect-`+key[:min(len(key), 80)])
}
