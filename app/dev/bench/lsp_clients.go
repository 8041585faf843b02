package main

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/proc"
	"linco-tray/lsp/host"
	"linco-tray/lsp/protocol"
)

// asker is one way to reach a language server. Each answer is the text that came back.
type asker struct {
	*codebase
	diagnostics            func(content string) string // of the library, which now has this content
	definition, references func() string
}

// spawn starts a program in a project, and returns its standard input and output.
func (r *run) spawn(dir string, argv ...string) io.ReadWriteCloser {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(r.env(), host.NoGoTelemetry)
	stdin, in, err := os.Pipe()
	r.check(err)
	out, stdout, err := os.Pipe()
	r.check(err)
	defer stdin.Close()
	defer stdout.Close()
	cmd.Stdin, cmd.Stdout = stdin, stdout
	process, err := proc.New(proc.Options{}).Start(cmd)
	r.check(err)
	r.Cleanup(func() {
		in.Close()
		process.Stop()
		out.Close()
	})
	return struct {
		io.Reader
		io.WriteCloser
	}{out, in}
}

// tools connects to an MCP server, and returns the function that calls its tools.
func (r *run) tools(dir string, argv ...string) func(name string, arguments protocol.Object) string {
	conn := r.spawn(dir, argv...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(context.Background(), &mcp.IOTransport{Reader: conn, Writer: conn}, nil)
	r.check(err)
	return func(name string, arguments protocol.Object) string {
		ctx, cancel := context.WithTimeout(context.Background(), need.Patience)
		defer cancel()
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
		r.check(err)
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError {
			r.Fatalf("%s: %s", name, text)
		}
		return text
	}
}

// ours trusts a project, and returns the command line of one of the app's clients.
func (r *run) ours(c *codebase, args ...string) []string {
	r.cli("trust", c.dir)
	return slices.Concat(r.subject.command, args)
}

func (r *run) throughUs(c *codebase) asker {
	call := r.tools(c.dir, r.ours(c, "mcp")...)
	line, character := c.use(r)
	at := protocol.Object{"filePath": c.user, "line": line + 1, "character": character}
	return asker{c,
		func(string) string {
			answer := call("lsp_diagnostics", protocol.Object{"filePath": c.library, "severity": "error"})
			if result := gjson.Parse(answer); !result.Get("clean").Bool() && result.Get("total").Int() == 0 {
				r.Fatalf("the check did not finish: %s", answer)
			}
			return answer
		},
		func() string { return call("lsp_definition", at) },
		func() string { return call("lsp_references", at) },
	}
}

// throughPeer uses mcp-language-server, which finds a symbol by its name.
func (r *run) throughPeer(c *codebase, command []string) asker {
	call := r.tools(c.dir, slices.Concat(command, []string{"--workspace", c.dir, "--lsp", c.command[0], "--"}, c.command[1:])...)
	return asker{c,
		func(string) string { return call("diagnostics", protocol.Object{"filePath": c.path(c.library)}) },
		func() string { return call("definition", protocol.Object{"symbolName": c.symbol}) },
		func() string { return call("references", protocol.Object{"symbolName": c.symbol}) },
	}
}
