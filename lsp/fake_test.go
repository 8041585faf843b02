package lsp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"linco-tray/lsp/protocol"
)

// The test program doubles as a language server for the faults that real ones do not show on demand.
func TestMain(m *testing.M) {
	if os.Getenv("FAKE_SERVER") == "" {
		os.Exit(m.Run())
	}
	f := &fake{mode: os.Getenv("FAKE_SERVER"), texts: map[string]string{}}
	stdio := struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout}
	<-jsonrpc2.NewConn(context.Background(), jsonrpc2.NewBufferedStream(stdio, jsonrpc2.VSCodeObjectCodec{}), jsonrpc2.HandlerWithError(f.handle)).DisconnectNotify()
}

// fakeRoute serves .fake files. A mode of "push" publishes its findings; any other is asked for them.
func fakeRoute(mode string) object {
	program, _ := os.Executable()
	return object{
		"command": program, "args": []string{}, "extensions": []string{".fake"}, "languageIds": []string{"fake"},
		"roles": []string{"diagnostics", "semantic", "mutation"},
		"env":   object{"FAKE_SERVER": mode, "TOKEN": secret, "GORACE": "atexit_sleep_ms=0"}, "diagnostics": object{"pullGraceMs": 1},
	}
}

func fakeWorld(t *testing.T, content files, s setup) *world {
	w := newWorld(t, content, s)
	w.settings(object{"servers": object{"fake": fakeRoute("pull")}})
	return w
}

type fake struct {
	mode  string
	texts map[string]string
}

func (f *fake) handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
	var p struct {
		TextDocument   struct{ URI, Text string }
		ContentChanges []struct{ Text string }
		NewName        string
	}
	if request.Params != nil {
		_ = json.Unmarshal(*request.Params, &p)
	}
	uri := p.TextDocument.URI
	publish := func(findings []protocol.Diagnostic) {
		_ = conn.Notify(ctx, "textDocument/publishDiagnostics", object{"uri": uri, "diagnostics": findings})
	}
	switch request.Method {
	case "initialize":
		if f.mode == "stillborn" {
			fmt.Fprintln(os.Stderr, "cannot read", os.Args[0], os.Getenv("TOKEN"))
			os.Exit(1)
		}
		return object{"capabilities": object{
			"diagnosticProvider": f.mode != "push", "definitionProvider": true, "codeActionProvider": true, "renameProvider": object{"prepareProvider": true},
		}}, nil
	case "exit":
		os.Exit(0)
	case "textDocument/didOpen", "textDocument/didChange":
		if f.texts[uri] = p.TextDocument.Text; len(p.ContentChanges) > 0 {
			f.texts[uri] = p.ContentChanges[0].Text
		}
		if f.texts[uri] == "loading" {
			_ = conn.Notify(ctx, "$/progress", object{"token": 1, "value": object{"kind": "begin"}})
		}
		if f.mode == "push" && f.texts[uri] != "silent" {
			publish(f.findings(ctx, conn, uri))
		}
	case "textDocument/didClose":
		if f.mode == "push" {
			time.Sleep(50 * time.Millisecond) // long enough to be mistaken for the answer to the next open
			publish([]protocol.Diagnostic{})
			time.Sleep(50 * time.Millisecond)
		}
	case "textDocument/diagnostic":
		if f.texts[uri] == "refuse" {
			return nil, errors.New("cannot parse " + uri + ": private source " + secret)
		}
		return object{"items": f.findings(ctx, conn, uri)}, nil
	case "textDocument/definition":
		return protocol.Location{URI: strings.TrimSpace(f.texts[uri])}, nil
	case "textDocument/prepareRename":
		return protocol.Range{End: protocol.Position{Character: 3}}, nil
	case "textDocument/rename":
		return renameOld(p.NewName), nil
	case "textDocument/codeAction":
		return []object{{"title": "Fix", "kind": "source.fixAll.fake", "edit": renameOld("fixed")}, {"title": "Run", "command": "run"}}, nil
	}
	return nil, nil
}

// renameOld renames "old" where a file starts with it. A file named proposal holds another answer.
func renameOld(to string) any {
	if proposal, err := os.ReadFile("proposal"); err == nil {
		return json.RawMessage(proposal)
	}
	changes := object{}
	names, _ := filepath.Glob("*.fake")
	for _, name := range names {
		if text, _ := os.ReadFile(name); strings.HasPrefix(string(text), "old") {
			path, _ := filepath.Abs(name)
			changes[protocol.URI(path)] = []protocol.TextEdit{{Range: protocol.Range{End: protocol.Position{Character: 3}}, NewText: to}}
		}
	}
	return object{"changes": changes}
}

// findings does what each line of a file says.
func (f *fake) findings(ctx context.Context, conn *jsonrpc2.Conn, uri string) []protocol.Diagnostic {
	findings := []protocol.Diagnostic{}
	for i, line := range strings.Split(f.texts[uri], "\n") {
		add := func(severity int, message string) {
			findings = append(findings, protocol.Diagnostic{Range: protocol.Range{Start: protocol.Position{Line: i}}, Severity: severity, Message: message})
		}
		switch word, rest, _ := strings.Cut(line, " "); word {
		case "error":
			add(protocol.Error, rest)
		case "warning":
			add(protocol.Warning, rest)
		case "flood":
			for n := range 50_000 {
				add(protocol.Error, fmt.Sprint("problem ", n))
			}
		case "hang":
			_ = os.WriteFile("hanging", nil, 0o600)
			time.Sleep(time.Hour)
		case "crash":
			fmt.Fprint(os.Stderr, strings.Repeat(uri+secret, 100_000))
			os.Exit(1)
		case "crash-once":
			if os.Mkdir("crashed", 0o700) == nil {
				os.Exit(1)
			}
		case "send":
			fmt.Print(strings.ReplaceAll(rest, "|", "\r\n"))
			time.Sleep(time.Hour)
		case "leak":
			path, _ := protocol.Path(uri)
			add(protocol.Error, fmt.Sprintf("in %s\nsee %s and %s, %s from https://me:%s@example.test/x?key=k", path, uri, os.Args[0], os.Getenv("TOKEN"), "hunter2"))
		case "child":
			child := exec.Command("sleep", "3600")
			_ = child.Start()
			add(protocol.Error, fmt.Sprint(child.Process.Pid))
		case "apply":
			go func() {
				var reply json.RawMessage
				_ = conn.Call(ctx, "workspace/applyEdit", object{"edit": renameOld("forced")}, &reply)
				_ = os.WriteFile("reply", reply, 0o600)
			}()
		}
	}
	return findings
}
