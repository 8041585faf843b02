package sandbox

import (
	"fmt"
	"io"
	"net"
	"os"

	"linco-tray/bridge/agent"
)

// Our tool servers must reach the app, so they run outside. An enclosed agent starts a stand-in, which reaches one through the proxy.

// The stand-in for a tool server is this very program, started with this, the proxy's address and the server's key.
const toolArgument = "--sandbox-tool"

func init() {
	if len(os.Args) == 4 && os.Args[1] == toolArgument {
		if err := reachTool(os.Args[2], os.Args[3]); err != nil {
			fmt.Fprintln(os.Stderr, "linco-tray's tools cannot be reached:", err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func reachTool(proxy, key string) error {
	conn, err := net.Dial("tcp", proxy)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(conn, "CONNECT %[1]s:80 HTTP/1.1\r\nHost: %[1]s\r\n\r\n", key); err != nil {
		return err
	}
	if _, err := io.ReadFull(conn, make([]byte, 1)); err != nil { // what was sent before that would stay in the proxy's buffer
		return err
	}
	relay(conn, os.Stdin, os.Stdout)
	return nil
}

// serveTool runs a tool server on a connection from the sandbox, until either ends.
func (s *Sandbox) serveTool(tool agent.ToolServer, conn net.Conn) {
	defer conn.Close()
	cmd, err := s.sys.Runner.Command(s.proxy.ctx, tool.Command, tool.Args...)
	if err != nil {
		return
	}
	file, err := conn.(*net.TCPConn).File()
	if err != nil {
		return
	}
	defer file.Close()
	for name, value := range tool.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Dir, cmd.Stdin, cmd.Stdout = s.opts.Dir, file, file
	_, _ = conn.Write([]byte{'\n'}) // if the stand-in is gone, the server finds its input closed
	server, err := s.sys.Runner.Start(cmd)
	if err != nil {
		return
	}
	defer server.Stop()
	select {
	case <-server.Done():
	case <-s.proxy.ctx.Done():
	}
}
