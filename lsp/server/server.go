// Package server runs one language server, keeps it in step with the disk, and knows when its answers are final.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
	"linco-tray/lsp/policy"
	"linco-tray/lsp/protocol"
)

const (
	startTimeout = 60 * time.Second
	politeStop   = 300 * time.Millisecond
)

// Spec is everything that decides how a server runs.
type Spec struct {
	Route     policy.Route
	Root      string
	Program   string // absolute
	Script    bool   // Node.js runs Program
	Offline   bool
	Python    string
	Toolchain Toolchain
	Tags      string   // Go's build tags, with commas between them, for a server beside the usual one
	Exclude   []string // names of folders that hold no source of the project's own
}

// Toolchain is a project's own compiler or environment: the folder of its TypeScript package, or the folder
// that has a Python environment. It is empty if there is none.
type Toolchain struct{ Path, Version string }

// Server is a running language server. Apart from Stop and Alive, its methods are for one caller at a time.
type Server struct {
	Spec
	dialect dialect
	launch
	runner  host.Runner
	scratch string // a temporary folder that goes when the server does
	node    string // the program that runs a Script
	feed    *disk.Feed
	outside *disk.Watchlist // what the server has read, and the feed does not cover
	started time.Time
	process host.Process
	conn    *jsonrpc2.Conn
	stderr  host.Tail
	stop    sync.Once
	inbox   inbox

	capabilities map[string]json.RawMessage
	requests     atomic.Uint64
	docs         map[string]*Doc
	closed       map[string]bool   // documents whose closing may still be answered with an empty publication
	pretended    map[string]string // content that stands in for the disk's
	skip         *disk.Skipper
	words        *disk.Words
	readSince    time.Time // when the first operation since the last Follow began
	clock        int       // numbers versions and uses of documents
}

// ErrRestart says that the server cannot catch up with the disk, and a new one must take over.
var ErrRestart = errors.New("the server must restart")

func errTooLarge() error {
	return fault.New(fault.NotLoaded, "The project holds over a million files, too many to follow. Work in one of its folders, and trust only that.")
}

// Start runs a server and shakes hands with it. The Server owns the feed, also when Start fails.
func Start(ctx context.Context, runner host.Runner, spec Spec, feed *disk.Feed) (*Server, error) {
	s := &Server{Spec: spec, dialect: newDialect(spec.Route.Dialect), feed: feed, docs: map[string]*Doc{}, closed: map[string]bool{}}
	s.runner, s.started, s.skip, s.outside = runner, time.Now(), disk.NewSkipper(spec.Exclude), disk.NewWatchlist(s.isInput)
	s.readSince = s.started
	s.inbox.reset()
	feed.Drain() // from here on, whatever the server does not read itself is reported to it
	err := s.configure(ctx)
	if err == nil {
		err = s.spawn(ctx)
	}
	if err != nil {
		s.release()
		return nil, err
	}
	var reply struct{ Capabilities map[string]json.RawMessage }
	err = s.call(ctx, startTimeout, "initialize", protocol.Object{
		"processId":             os.Getpid(),
		"clientInfo":            protocol.Object{"name": "linco-tray"},
		"rootUri":               protocol.URI(spec.Root),
		"workspaceFolders":      s.folders(),
		"initializationOptions": s.options,
		"capabilities":          capabilities(!s.noPushes),
	}, &reply)
	if err != nil {
		s.Stop()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fault.New(fault.RuntimeFailed, "%s did not start. %s", spec.Route.ID, s.advice())
	}
	s.capabilities = reply.Capabilities
	if s.notify("initialized", protocol.Object{}); s.greeting != "" {
		s.notify(s.greeting, protocol.Object{})
	}
	return s, nil
}

// configure works out how the server is to start.
func (s *Server) configure(ctx context.Context) error {
	if !s.feed.Whole() {
		return errTooLarge()
	}
	if s.Script {
		s.node = s.findNode(ctx)
	}
	if p, ok := s.dialect.(preparer); ok {
		if err := p.prepare(ctx, s); err != nil {
			return err
		}
	}
	s.launch = s.dialect.launch(s)
	var own protocol.Object
	if json.Unmarshal(s.Route.Initialization, &own) == nil {
		s.options = merge(s.options, own)
	}
	return s.checkToolchain(ctx)
}

func (s *Server) spawn(ctx context.Context) error {
	argv := s.argv(slices.Concat(s.args, s.Route.Args)...)
	cmd, err := s.command(ctx, argv)
	if err != nil {
		return fault.New(fault.Unavailable, "%s needs %s on your PATH.", s.Route.ID, filepath.Base(argv[0]))
	}
	if s.Route.Dialect == catalog.Gopls && (s.Offline || s.Route.Env["GOPROXY"] == "" && choosesGoProxy(ctx, s.runner, s.Program)) {
		cmd.Env = append(cmd.Env, "GOPROXY=off", "GONOPROXY=none")
	}
	stdin, to, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	from, stdout, err := os.Pipe()
	if err != nil {
		to.Close()
		return err
	}
	defer stdout.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &s.stderr
	pipes := newStream(from, to)
	if s.process, err = s.runner.Start(cmd); err != nil {
		pipes.Close()
		return fault.New(fault.RuntimeFailed, "%s could not be run. Check that its program is executable.", s.Route.ID)
	}
	s.conn = jsonrpc2.NewConn(context.Background(), pipes, handler{s}, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	return nil
}

func (s *Server) folders() []protocol.Object {
	return []protocol.Object{{"uri": protocol.URI(s.Root), "name": filepath.Base(s.Root)}}
}

// advice turns the known causes in a dead server's output into our own words.
func (s *Server) advice() string {
	switch {
	case s.stderr.Has("heap out of memory", "out of memory"):
		return "It ran out of memory."
	case s.Route.Dialect == catalog.Rust && s.stderr.Has("rustup", "Unknown binary"):
		return "Run: rustup component add rust-analyzer"
	case s.stderr.Has("requires at least Java"):
		return "It needs Java 21 or later. Point JAVA_HOME at that."
	}
	return "Run it by hand in the project to see why."
}

// Gone is closed when the server can no longer answer.
func (s *Server) Gone() <-chan struct{} { return s.conn.DisconnectNotify() }

// Alive reports whether the server can still answer.
func (s *Server) Alive() bool {
	select {
	case <-s.Gone():
		return false
	default:
		return true
	}
}

// Stop asks the server to shut down, and then ends it with all that it started.
func (s *Server) Stop() {
	s.stop.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), politeStop)
		defer cancel()
		if s.conn.Call(ctx, "shutdown", nil, nil, jsonrpc2.PickID(jsonrpc2.ID{Str: "shutdown", IsString: true})) == nil {
			s.notify("exit", nil)
			select {
			case <-s.process.Done():
			case <-ctx.Done():
			}
		}
		s.conn.Close()
		s.process.Stop()
		s.release()
	})
}

func (s *Server) release() {
	s.feed.Close()
	s.outside.Close()
	_ = os.RemoveAll(s.scratch)
}

// Memory returns the bytes that the server's processes hold, or 0 if that is not known.
func (s *Server) Memory() int64 { return host.Memory(s.process) }

// Can reports whether the server advertises a capability or, given an option too, that option of it.
func (s *Server) Can(capability string, option ...string) bool {
	value := s.capabilities[capability]
	for _, name := range option {
		var options map[string]json.RawMessage
		_ = json.Unmarshal(value, &options)
		value = options[name]
	}
	return len(value) > 0 && string(value) != "false" && string(value) != "null"
}

func merge(base, over protocol.Object) protocol.Object {
	merged := protocol.Object{}
	maps.Copy(merged, base)
	for key, value := range over {
		if inner, ok := value.(protocol.Object); ok {
			below, _ := merged[key].(protocol.Object)
			value = merge(below, inner)
		}
		merged[key] = value
	}
	return merged
}

// capabilities offers UTF-16 alone, and no edit that creates, renames or deletes a file.
func capabilities(pushes bool) protocol.Object {
	var all protocol.Object
	_ = json.Unmarshal([]byte(`{
		"general": {"positionEncodings": ["utf-16"]},
		"window": {"workDoneProgress": true},
		"experimental": {"serverStatusNotification": true},
		"workspace": {
			"configuration": true, "workspaceFolders": true, "symbol": {},
			"workspaceEdit": {"documentChanges": true},
			"didChangeWatchedFiles": {"dynamicRegistration": true, "relativePatternSupport": true}
		},
		"textDocument": {
			"synchronization": {"didSave": true},
			"diagnostic": {"dynamicRegistration": true},
			"hover": {"contentFormat": ["markdown", "plaintext"]},
			"definition": {}, "references": {}, "implementation": {}, "callHierarchy": {},
			"documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
			"rename": {"prepareSupport": true},
			"codeAction": {
				"dataSupport": true, "resolveSupport": {"properties": ["edit"]},
				"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "refactor", "source"]}}
			}
		}
	}`), &all)
	if pushes {
		all["textDocument"].(protocol.Object)["publishDiagnostics"] = protocol.Object{"versionSupport": true, "dataSupport": true}
	}
	return all
}
