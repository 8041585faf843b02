package sandbox

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// The stand-in for a shell is this very program, started with these.
const (
	shellArgument   = "--sandbox-shell"
	sessionVariable = "LINCO_SANDBOX_SESSION" // the session's address and key
)

// shellCall is what the agent asked of the shell.
type shellCall struct {
	Key, Dir  string
	Args, Env []string
}

// shellLaunch is the session's answer. With a Prefix, the shell runs confined.
type shellLaunch struct {
	Prefix []string
	Env    map[string]string // to set, or where empty to remove
	Error  string
}

// shellServer answers the stand-ins. It listens on loopback, since a chat's folder is too deep for a Unix socket's
// address, and in /tmp another sandbox could replace the socket.
type shellServer struct {
	listener net.Listener
	key      string
}

func serveShells(s *Sandbox) (*shellServer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	server := &shellServer{listener, rand.Text()}
	go accept(listener, func(conn net.Conn) { server.answer(s, conn) })
	return server, nil
}

// accept serves each connection in the background, until the listener is closed.
func accept(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of files, for now
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go serve(conn)
	}
}

func (server *shellServer) answer(s *Sandbox, conn net.Conn) {
	const largestCall = 16 << 20 // above what any system lets a command line and its environment hold
	defer conn.Close()
	var call shellCall
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	if json.NewDecoder(io.LimitReader(conn, largestCall)).Decode(&call) != nil || subtle.ConstantTimeCompare([]byte(call.Key), []byte(server.key)) != 1 {
		return
	}
	launch, err := s.launch(call)
	if err != nil {
		launch.Error = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(launch) // a stand-in that gets no answer runs nothing
	if len(launch.Prefix) > 0 {
		_ = conn.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, conn) // until the command has ended
		_ = json.NewEncoder(conn).Encode(s.finished())
	}
}

func (server *shellServer) close() { _ = server.listener.Close() }

// Shell returns a stand-in for the first of the shells that is bash or zsh and exists, or else for bash.
// It has the same name, in a folder that holds nothing else.
func (s *Sandbox) Shell(preferred ...string) (string, error) {
	real := "/bin/bash"
	for _, shell := range append(preferred, "bash") {
		if !filepath.IsAbs(shell) && shell != "" {
			shell = s.Find(shell)
		}
		if name := filepath.Base(shell); (name == "bash" || name == "zsh") && exists(shell) {
			real = shell
			break
		}
	}
	self, err := os.Executable()
	path := filepath.Join(s.scripts, filepath.Base(real))
	if err == nil {
		session := s.shells.listener.Addr().String() + "/" + s.shells.key
		script := "#!/bin/sh\n"
		if !s.EveryCommand { // all but guarded commands go straight to the real shell
			script += fmt.Sprintf("case \"$*\" in *%s*) ;; *) exec %s \"$@\" ;; esac\n", quote(guard), quote(real))
		}
		script += fmt.Sprintf("export %s=%s\nexec %s %s %s \"$@\"\n", sessionVariable, session, quote(self), shellArgument, quote(real))
		err = writeScript(path, script)
	}
	if err != nil {
		return "", fmt.Errorf("The sandbox's shell could not be written: %w. Check the computer's disk space and permissions.", err)
	}
	return path, nil
}

// Scripts is the folder of the stand-ins.
func (s *Sandbox) Scripts() string { return s.scripts }

// Through returns a line for any POSIX shell that runs the command confined, by way of a stand-in.
func Through(shell, command string) string {
	return "exec " + quote(shell) + " -c " + quote(Guarded(command))
}

// quote makes text one word for a POSIX shell. The shell library refuses to quote line breaks for those.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
