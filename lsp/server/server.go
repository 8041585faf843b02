// Package server runs one language server, keeps it in step with the disk, and knows when its answers are final.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
	"linco-tray/lsp/policy"
	"linco-tray/lsp/protocol"
)

const startTimeout = 60 * time.Second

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

// Server is a running language server. It holds the parts, and does what takes several of them and the dialect.
// Apart from Stop, and the Conn's Gone and Alive, it is for one caller at a time.
type Server struct {
	Spec
	Conn    *Conn
	Docs    *Docs
	Sources *Sources

	launch
	dialect   dialect
	program   program
	inbox     *inbox
	scratch   string // a temporary folder that goes when the server does
	started   time.Time
	readSince time.Time // when the first operation since the last Follow began
	stop      sync.Once
}

// ErrRestart says that the server cannot catch up with the disk, and a new one must take over.
var ErrRestart = errors.New("the server must restart")

func errTooLarge() error {
	return fault.New(fault.NotLoaded, "The project holds over a million files, too many to follow. Work in one of its folders, and trust only that.")
}

// Start runs a server and shakes hands with it. The Server owns the feed, also when Start fails.
func Start(ctx context.Context, runner host.Runner, spec Spec, feed *disk.Feed) (*Server, error) {
	s := &Server{Spec: spec, dialect: newDialect(spec.Route.Dialect), program: program{Spec: spec, runner: runner}, inbox: newInbox()}
	s.Sources = &Sources{spec: spec, feed: feed, outside: disk.NewWatchlist(s.isInput), skip: disk.NewSkipper(spec.Exclude)}
	s.started = time.Now()
	s.readSince = s.started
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
	err = s.Conn.call(ctx, startTimeout, "initialize", protocol.Object{
		"processId":             os.Getpid(),
		"clientInfo":            protocol.Object{"name": "linco-tray"},
		"rootUri":               protocol.URI(spec.Root),
		"workspaceFolders":      folders(spec.Root),
		"initializationOptions": s.options,
		"capabilities":          capabilities(!s.noPushes),
	}, &reply)
	if err != nil {
		s.Stop()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fault.New(fault.RuntimeFailed, "%s did not start. %s", spec.Route.ID, s.Conn.advice())
	}
	s.Conn.capabilities = reply.Capabilities
	if s.Conn.notify("initialized", protocol.Object{}); s.greeting != "" {
		s.Conn.notify(s.greeting, protocol.Object{})
	}
	return s, nil
}

// configure works out how the server is to start.
func (s *Server) configure(ctx context.Context) error {
	if !s.Sources.feed.Whole() {
		return errTooLarge()
	}
	if s.Script {
		s.program.node = s.program.findNode(ctx)
	}
	if p, ok := s.dialect.(preparer); ok {
		if err := p.prepare(ctx, s); err != nil {
			return err
		}
	}
	s.launch = s.dialect.launch(s)
	s.program.env = s.env
	var own protocol.Object
	if json.Unmarshal(s.Route.Initialization, &own) == nil {
		s.options = merge(s.options, own)
	}
	return s.program.checkToolchain(ctx)
}

func (s *Server) spawn(ctx context.Context) error {
	argv := s.program.argv(slices.Concat(s.args, s.Route.Args)...)
	cmd, err := s.program.command(ctx, argv)
	if err != nil {
		return fault.New(fault.Unavailable, "%s needs %s on your PATH.", s.Route.ID, filepath.Base(argv[0]))
	}
	if s.Route.Dialect == catalog.Gopls && (s.Offline || s.Route.Env["GOPROXY"] == "" && choosesGoProxy(ctx, s.program.runner, s.Program)) {
		cmd.Env = append(cmd.Env, "GOPROXY=off", "GONOPROXY=none")
	}
	if s.Conn, err = connect(s.program.runner, cmd, s.Route, handler{s.launch, s.Root, s.inbox}); err != nil {
		return err
	}
	s.Docs = &Docs{conn: s.Conn, launch: s.launch, generic: s.dialect == generic{}, open: map[string]*Doc{}, closed: map[string]bool{}}
	return nil
}

func folders(root string) []protocol.Object {
	return []protocol.Object{{"uri": protocol.URI(root), "name": filepath.Base(root)}}
}

// Stop asks the server to shut down, and then ends it with all that it started.
func (s *Server) Stop() {
	s.stop.Do(func() {
		s.Conn.stop()
		s.release()
	})
}

func (s *Server) release() {
	s.Sources.close()
	_ = os.RemoveAll(s.scratch)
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
