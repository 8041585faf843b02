package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"linco-tray/app/proc"
	"linco-tray/app/testkit/need"
	"linco-tray/lsp/catalog"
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

// rawServer is a language server with nothing in between, set up for its quickest true answers.
type rawServer struct {
	*run
	*codebase
	conn *jsonrpc2.Conn
}

func (r *run) rawServer(c *codebase) rawServer {
	stream := jsonrpc2.NewBufferedStream(r.spawn(c.dir, slices.Concat([]string{filepath.Join(r.shared, c.command[0])}, c.command[1:])...), jsonrpc2.VSCodeObjectCodec{})
	ignore := jsonrpc2.HandlerWithError(func(context.Context, *jsonrpc2.Conn, *jsonrpc2.Request) (any, error) { return nil, nil })
	s := rawServer{r, c, jsonrpc2.NewConn(context.Background(), stream, ignore)}
	options := protocol.Object{"pullDiagnostics": true, "diagnosticsTrigger": "Save", "diagnosticsDelay": "1h"}
	if c.id == "typescript" {
		options = protocol.Object{"disableAutomaticTypingAcquisition": true, "tsserver": protocol.Object{"useSyntaxServer": "never"}}
	}
	s.call("initialize", protocol.Object{"processId": os.Getpid(), "rootUri": protocol.URI(c.dir), "capabilities": protocol.Object{}, "initializationOptions": options})
	s.notify("initialized", protocol.Object{})
	for _, name := range []string{c.library, c.user} {
		s.notify("textDocument/didOpen", protocol.Object{"textDocument": protocol.Object{
			"uri": protocol.URI(c.path(name)), "languageId": catalog.Language(name), "version": 0, "text": r.read(c.path(name)),
		}})
	}
	return s
}

func (s rawServer) notify(method string, params any) {
	s.check(s.conn.Notify(context.Background(), method, params))
}

func (s rawServer) call(method string, params any) string {
	ctx, cancel := context.WithTimeout(context.Background(), need.Patience)
	defer cancel()
	var result json.RawMessage
	s.check(s.conn.Call(ctx, method, params, &result))
	return string(result)
}

// at is the parameters for the symbol's first use, with one more.
func (s rawServer) at(key string, value any) protocol.Object {
	line, character := s.use(s.run)
	return protocol.Object{
		"textDocument": protocol.Object{"uri": protocol.URI(s.path(s.user))}, "position": protocol.Position{Line: line, Character: character}, key: value,
	}
}

func (s rawServer) asker() asker {
	uri, at := protocol.URI(s.path(s.library)), s.at("context", protocol.Object{"includeDeclaration": false})
	return asker{s.codebase,
		func(content string) string {
			s.notify("textDocument/didChange", protocol.Object{
				"textDocument": protocol.Object{"uri": uri, "version": *s.edits}, "contentChanges": []protocol.Object{{"text": content}},
			})
			if s.id == "gopls" {
				return s.call("textDocument/diagnostic", protocol.Object{"textDocument": protocol.Object{"uri": uri}})
			}
			var answers strings.Builder
			for _, command := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
				answers.WriteString(s.call("workspace/executeCommand", protocol.Object{"command": "typescript.tsserverRequest", "arguments": []any{command, protocol.Object{"file": uri}}}))
			}
			return answers.String()
		},
		func() string { return s.call("textDocument/definition", at) },
		func() string { return s.call("textDocument/references", at) },
	}
}
