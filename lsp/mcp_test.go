package lsp_test

import (
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp"
	"linco-tray/lsp/disk"
)

type connection struct {
	*mcp.ClientSession
	pipe   net.Conn
	served chan struct{} // closed when serving has ended
}

func (w *world) connect() connection {
	near, far := net.Pipe()
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = lsp.Serve(w.Context(), far, "test", w.Client(w.dir, nil).Call)
	}()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(w.Context(), &mcp.IOTransport{Reader: near, Writer: near}, nil)
	need.Must(w.T, err)
	return connection{session, near, served}
}

func TestTenClientsShareOneServer(t *testing.T) {
	w := languageOf("typescript").world(t)
	var clients sync.WaitGroup
	for i := range 10 {
		c := w.connect()
		clients.Go(func() {
			defer func() { c.Close(); <-c.served }()
			name := numbered("src/own@.ts", i)
			w.write(name, numbered("export const x = missing@\n", i))
			r, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "lsp_diagnostics", Arguments: object{"filePath": name}})
			if err != nil || r.IsError || !strings.Contains(r.Content[0].(*mcp.TextContent).Text, numbered("missing@", i)) {
				t.Errorf("client %d got %+v, %v", i, r, err)
			}
		})
	}
	clients.Wait()
	started := slices.DeleteFunc(w.runner.started(), func(cmd *exec.Cmd) bool { return !slices.Contains(cmd.Args, "--stdio") })
	if len(started) != 1 || w.runner.alive() != 1 {
		t.Errorf("started: %v", started)
	}
}

func TestToolsOverMCP(t *testing.T) {
	c := fakeWorld(t, nil, setup{}).connect()
	defer c.Close()
	var writers []string
	for tool, err := range c.Tools(t.Context(), nil) {
		if need.Must(t, err); !tool.Annotations.ReadOnlyHint {
			writers = append(writers, tool.Name)
		}
	}
	if got := strings.Join(writers, " "); got != "lsp_apply_code_action lsp_fix lsp_rename" {
		t.Errorf("the tools that write: %s", got)
	}
	r, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "lsp_diagnostics", Arguments: aFake})
	if need.Must(t, err); !r.IsError || !strings.HasPrefix(r.Content[0].(*mcp.TextContent).Text, "invalid_file: file_not_found") {
		t.Errorf("a failure came as %+v", r.Content[0])
	}
}

func TestAClientThatVanishesEndsItsRequest(t *testing.T) {
	w := newWorld(t, files{"a.fake": "hang"}, setup{})
	w.settings(object{"servers": object{"fake": fakeRoute("pull")}, "diagnostics": object{"requestTimeoutMs": 60000}})
	c := w.connect()
	go func() { _, _ = c.CallTool(t.Context(), &mcp.CallToolParams{Name: "lsp_diagnostics", Arguments: aFake}) }()
	need.Until(t, "the server hangs", func() bool { return disk.Exists(w.path("hanging")) })
	c.pipe.Close()
	select {
	case <-c.served:
	case <-time.After(50 * time.Second):
		t.Error("the request runs on until its timeout")
	}
}
