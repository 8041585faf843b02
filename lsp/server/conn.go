package server

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
	"linco-tray/lsp/policy"
)

const politeStop = 300 * time.Millisecond

// A Conn is the process of a server, and the messages to and from it.
type Conn struct {
	route        policy.Route
	process      host.Process
	rpc          *jsonrpc2.Conn
	stderr       host.Tail
	inbox        *inbox
	requests     atomic.Uint64
	capabilities map[string]json.RawMessage
}

// connect starts a command, and speaks to it over its standard input and output.
func connect(runner host.Runner, cmd *exec.Cmd, route policy.Route, h handler) (*Conn, error) {
	c := &Conn{route: route, inbox: h.inbox}
	stdin, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	from, stdout, err := os.Pipe()
	if err != nil {
		to.Close()
		return nil, err
	}
	defer stdout.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &c.stderr
	pipes := newStream(from, to)
	if c.process, err = runner.Start(cmd); err != nil {
		pipes.Close()
		return nil, fault.New(fault.RuntimeFailed, "%s could not be run. Check that its program is executable.", route.ID)
	}
	c.rpc = jsonrpc2.NewConn(context.Background(), pipes, h, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	return c, nil
}

// stop asks the server to shut down, and then ends it with all that it started.
func (c *Conn) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), politeStop)
	defer cancel()
	if c.rpc.Call(ctx, "shutdown", nil, nil, jsonrpc2.PickID(jsonrpc2.ID{Str: "shutdown", IsString: true})) == nil {
		c.notify("exit", nil)
		select {
		case <-c.process.Done():
		case <-ctx.Done():
		}
	}
	c.rpc.Close()
	c.process.Stop()
}

// advice turns the known causes in a dead server's output into our own words.
func (c *Conn) advice() string {
	switch {
	case c.stderr.Has("heap out of memory", "out of memory"):
		return "It ran out of memory."
	case c.route.Dialect == catalog.Rust && c.stderr.Has("rustup", "Unknown binary"):
		return "Run: rustup component add rust-analyzer"
	case c.stderr.Has("requires at least Java"):
		return "It needs Java 21 or later. Point JAVA_HOME at that."
	}
	return "Run it by hand in the project to see why."
}

func (c *Conn) died() error {
	return fault.New(fault.RuntimeFailed, "%s stopped unexpectedly. %s", c.route.ID, c.advice())
}

// Gone is closed when the server can no longer answer.
func (c *Conn) Gone() <-chan struct{} { return c.rpc.DisconnectNotify() }

// Alive reports whether the server can still answer.
func (c *Conn) Alive() bool {
	select {
	case <-c.Gone():
		return false
	default:
		return true
	}
}

// Memory returns the bytes that the server's processes hold, or 0 if that is not known.
func (c *Conn) Memory() int64 { return host.Memory(c.process) }

// Can reports whether the server advertises a capability or, given an option too, that option of it.
func (c *Conn) Can(capability string, option ...string) bool {
	value := c.capabilities[capability]
	for _, name := range option {
		var options map[string]json.RawMessage
		_ = json.Unmarshal(value, &options)
		value = options[name]
	}
	return len(value) > 0 && string(value) != "false" && string(value) != "null"
}

func (c *Conn) pulls() bool {
	c.inbox.mu.Lock()
	defer c.inbox.mu.Unlock()
	return c.inbox.pulls || c.Can("diagnosticProvider")
}
