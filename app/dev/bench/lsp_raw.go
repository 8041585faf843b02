package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp/catalog"
	"linco-tray/lsp/protocol"
)

// rawServer is a language server with nothing in between, set up for its quickest true answers.
type rawServer struct {
	*run
	*codebase
	conn *jsonrpc2.Conn
	news *rawNews
}

// rawNews is what a server says unasked.
type rawNews struct {
	library         string       // its URI
	published       atomic.Value // the library's latest diagnostics
	loaded, checked chan struct{}
}

func (n *rawNews) hear(_ context.Context, _ *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
	if !request.Notif || request.Params == nil {
		return nil, nil
	}
	var signal chan struct{}
	switch params := gjson.ParseBytes(*request.Params); {
	case request.Method == "textDocument/publishDiagnostics" && params.Get("uri").Str == n.library:
		n.published.Store(params.Raw)
	case params.Get("quiescent").Bool(), strings.Contains(params.Get("message").Str, " source file"):
		signal = n.loaded
	case strings.Contains(params.Get("token").Str, "flycheck") && params.Get("value.kind").Str == "end":
		signal = n.checked
	}
	select {
	case signal <- struct{}{}:
	default:
	}
	return nil, nil
}

func (s rawServer) await(signal chan struct{}) {
	select {
	case <-signal:
	case <-time.After(need.Patience):
		s.Fatalf("the raw server does not finish")
	}
}

func (r *run) rawServer(c *codebase) rawServer {
	stream := jsonrpc2.NewBufferedStream(r.spawn(c.dir, slices.Concat([]string{filepath.Join(r.shared, c.command[0])}, c.command[1:])...), jsonrpc2.VSCodeObjectCodec{})
	news := &rawNews{library: protocol.URI(c.path(c.library)), loaded: make(chan struct{}, 1), checked: make(chan struct{}, 1)}
	news.published.Store("")
	s := rawServer{r, c, jsonrpc2.NewConn(context.Background(), stream, jsonrpc2.HandlerWithError(news.hear)), news}
	options, capabilities := protocol.Object{}, "{}"
	switch c.id {
	case "gopls":
		options = protocol.Object{"pullDiagnostics": true, "diagnosticsTrigger": "Save", "diagnosticsDelay": "1h"}
	case "typescript":
		options = protocol.Object{"disableAutomaticTypingAcquisition": true, "tsserver": protocol.Object{"useSyntaxServer": "never"}}
	case "pyright":
		capabilities = `{"textDocument": {"diagnostic": {"dynamicRegistration": true}}}`
	case "rust-analyzer":
		options = protocol.Object{"checkOnSave": false}
		capabilities = `{"textDocument": {"diagnostic": {}}, "window": {"workDoneProgress": true}, "experimental": {"serverStatusNotification": true}}`
	}
	s.call("initialize", protocol.Object{
		"processId": os.Getpid(), "rootUri": protocol.URI(c.dir), "workspaceFolders": []protocol.Object{{"uri": protocol.URI(c.dir), "name": "raw"}},
		"capabilities": json.RawMessage(capabilities), "initializationOptions": options,
	})
	s.notify("initialized", protocol.Object{})
	if c.id == "pyright" || c.id == "rust-analyzer" {
		s.await(news.loaded)
	}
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
			if s.id == "rust-analyzer" { // its own findings lack many of the compiler's
				s.notify("rust-analyzer/runFlycheck", protocol.Object{"textDocument": nil})
				s.await(s.news.checked)
			}
			if s.id != "typescript" {
				answer := s.call("textDocument/diagnostic", protocol.Object{"textDocument": protocol.Object{"uri": uri}})
				if s.id == "rust-analyzer" {
					answer += s.news.published.Load().(string)
				}
				return answer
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
