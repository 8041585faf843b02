//go:build unix

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// cannotRun is the status with which shells say that they found a command but could not run it.
const cannotRun = 126

// The helpers take over here rather than in main, so that every program that can open a sandbox has them, tests too.
func init() {
	if len(os.Args) > 2 && os.Args[1] == shellArgument {
		status, err := standIn(os.Args[2:])
		if err != nil {
			fmt.Fprintln(os.Stderr, "linco-tray did not run this command, because its sandbox failed:", err)
			status = cannotRun
		}
		os.Exit(status)
	}
}

// standIn runs a shell as the session says.
func standIn(args []string) (status int, err error) {
	address, key, _ := strings.Cut(os.Getenv(sessionVariable), "/")
	dir, err := syscall.Getwd()
	if err = errors.Join(err, os.Unsetenv(sessionVariable)); err != nil {
		return 0, err
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	var launch shellLaunch
	answers := json.NewDecoder(conn)
	if err := errors.Join(json.NewEncoder(conn).Encode(shellCall{key, dir, args, os.Environ()}), answers.Decode(&launch)); err != nil {
		return 0, err
	}
	if launch.Error != "" {
		return 0, errors.New(launch.Error)
	}
	for name, value := range launch.Env {
		if _ = os.Unsetenv(name); value != "" {
			_ = os.Setenv(name, value) // it fails only for a malformed name
		}
	}
	if len(launch.Prefix) == 0 {
		return 0, syscall.Exec(args[0], args, os.Environ())
	}

	cmd := exec.Command(launch.Prefix[0], append(launch.Prefix[1:], args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	var remark string
	if conn.(*net.TCPConn).CloseWrite() == nil && answers.Decode(&remark) == nil && remark != "" {
		fmt.Fprintln(os.Stderr, remark)
	}
	if ended := cmd.ProcessState.Sys().(syscall.WaitStatus); ended.Signaled() {
		return 128 + int(ended.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// writeScript holds off our own forks meanwhile. A child that had inherited the open file would make it "busy" to run.
func writeScript(path, text string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(text), 0o700)
}
