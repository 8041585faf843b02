package server

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/sourcegraph/jsonrpc2"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

// How much a server can make us remember of files that are not open, of work in progress and of file patterns.
const maxRemembered = 4096

// anyWork is the prefix of every progress token.
const anyWork = ""

// inbox holds what a server has sent without being asked: diagnostics, progress, status and registrations.
type inbox struct {
	mu   sync.Mutex
	more chan struct{} // closed at the next update

	versions  map[string]int // of the open documents
	published map[string]*Report
	working   map[string]bool // by progress token
	begun     map[string]int  // by progress token, for those that a dialect counts
	watched   map[string][]pattern
	pulls     bool // it registered for pulled diagnostics
	listed    bool // pyright has listed the project's files
	unparsed  bool // pyright could not parse its configuration
	status    struct {
		Health, Message string
		Quiescent       bool
	}
	java    struct{ ready, faulty bool } // jdtls has imported the build, and found it broken
	reloads int                          // times that rust-analyzer has said it is not quiescent
	ignored int                          // operations that timed out since the last reply
}

type pattern struct{ base, glob string }

func newInbox() *inbox {
	return &inbox{
		more: make(chan struct{}), versions: map[string]int{}, published: map[string]*Report{},
		working: map[string]bool{}, begun: map[string]int{}, watched: map[string][]pattern{},
	}
}

func (n *inbox) update(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	close(n.more)
	n.more = make(chan struct{})
}

func (n *inbox) watches(path string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, patterns := range n.watched {
		if slices.ContainsFunc(patterns, func(p pattern) bool { return p.matches(path) }) {
			return true
		}
	}
	return false
}

func (p pattern) matches(path string) bool {
	rel, inside := disk.Rel(p.base, path)
	return inside && doublestar.MatchUnvalidated(p.glob, rel) || doublestar.MatchUnvalidated(p.glob, filepath.ToSlash(path))
}

// handler runs on the connection's read loop, so notifications are recorded in order with replies, and it must never wait.
type handler struct {
	launch
	root  string
	inbox *inbox
}

func (h handler) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	var params json.RawMessage
	if request.Params != nil {
		params = *request.Params
	}
	if request.Notif {
		h.hear(ctx, conn, request.Method, params)
	} else if result, known := h.answer(request.Method, params); known {
		_ = conn.Reply(ctx, request.ID, result)
	} else {
		_ = conn.ReplyWithError(ctx, request.ID, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "method not found"})
	}
}

// decode takes what it can: a server's odd field must not cost the rest of its message.
func decode[T any](raw json.RawMessage) (value T) {
	_ = json.Unmarshal(raw, &value)
	return value
}

func (h handler) answer(method string, params json.RawMessage) (result any, known bool) {
	switch method {
	case "workspace/configuration":
		values := []any{}
		for _, item := range decode[struct{ Items []struct{ Section string } }](params).Items {
			values = append(values, h.setting(item.Section))
		}
		return values, true
	case "workspace/workspaceFolders":
		return folders(h.root), true
	case "workspace/applyEdit":
		return protocol.Object{"applied": false, "failureReason": "files change only through a preview"}, true
	case "client/registerCapability":
		h.register(params)
	case "client/unregisterCapability":
		for _, gone := range decode[struct{ Unregisterations []struct{ ID string } }](params).Unregisterations { // sic
			h.inbox.update(func() { delete(h.inbox.watched, gone.ID) })
		}
	case "window/workDoneProgress/create", "window/showMessageRequest", "workspace/diagnostic/refresh":
	default:
		return nil, false
	}
	return nil, true
}

// setting answers from the initialization options, which some servers ask for again under their own name.
func (h handler) setting(section string) any {
	if section == "" || section == "gopls" || section == "rust-analyzer" {
		return merge(h.options, nil)
	}
	var value any = h.options
	for key := range strings.SplitSeq(section, ".") {
		object, _ := value.(protocol.Object)
		if value = object[key]; value == nil {
			return protocol.Object{}
		}
	}
	return value
}

func (h handler) register(params json.RawMessage) {
	type registration struct {
		ID, Method      string
		RegisterOptions struct {
			Watchers []struct{ GlobPattern json.RawMessage }
		}
	}
	for _, r := range decode[struct{ Registrations []registration }](params).Registrations {
		var patterns []pattern
		for _, watcher := range r.RegisterOptions.Watchers {
			p := pattern{h.root, decode[string](watcher.GlobPattern)}
			if p.glob == "" {
				relative := decode[struct {
					BaseURI json.RawMessage
					Pattern string
				}](watcher.GlobPattern)
				p.glob = relative.Pattern
				p.base, _ = protocol.Path(decode[string](relative.BaseURI) + decode[struct{ URI string }](relative.BaseURI).URI)
			}
			if len(patterns) < maxRemembered {
				patterns = append(patterns, p)
			}
		}
		h.inbox.update(func() {
			h.inbox.pulls = h.inbox.pulls || r.Method == "textDocument/diagnostic"
			if patterns != nil && len(h.inbox.watched) < maxRemembered {
				h.inbox.watched[r.ID] = patterns
			}
		})
	}
}

func (h handler) hear(ctx context.Context, conn *jsonrpc2.Conn, method string, params json.RawMessage) {
	n := h.inbox
	switch method {
	case "textDocument/publishDiagnostics":
		h.published(params)
	case "$/progress":
		progress := decode[struct {
			Token json.RawMessage
			Value struct{ Kind string }
		}](params)
		token := strings.Trim(string(progress.Token), `"`)
		n.update(func() {
			if progress.Value.Kind == "end" {
				delete(n.working, token)
			} else if progress.Value.Kind == "begin" && len(n.working) < maxRemembered {
				n.working[token] = true
				for _, counted := range []string{anyWork, clangdIndexing, cargoCheck} {
					if strings.HasPrefix(token, counted) {
						n.begun[counted]++
					}
				}
			}
		})
	case "experimental/serverStatus":
		n.update(func() {
			n.status.Message = ""
			if _ = json.Unmarshal(params, &n.status); !n.status.Quiescent {
				n.reloads++
			}
		})
	case "language/status":
		status := decode[struct{ Type, Message string }](params)
		n.update(func() {
			n.java.ready = n.java.ready || status.Type == "ServiceReady"
			if status.Type == "ProjectStatus" || status.Type == "Error" {
				n.java.faulty = status.Message != "OK"
			}
		})
	case "window/logMessage":
		line := decode[struct{ Message string }](params).Message
		if strings.HasPrefix(line, "Found ") && strings.Contains(line, " source file") || strings.HasPrefix(line, "No source files found") {
			n.update(func() { n.listed = true })
		} else if strings.HasPrefix(line, "Config file ") && strings.Contains(line, "could not be") {
			n.update(func() { n.unparsed = true })
		}
	case "tsserver/request": // Vue's server asks about types, which it does not need for markup
		if asked := decode[[][]json.RawMessage](params); len(asked) > 0 && len(asked[0]) > 0 {
			_ = conn.Notify(ctx, "tsserver/response", [][]any{{asked[0][0], nil}})
		}
	}
}

func (h handler) published(params json.RawMessage) {
	var p struct {
		URI         string
		Version     *int
		Diagnostics []protocol.Diagnostic
	}
	if json.Unmarshal(params, &p) != nil {
		return // half of a list could pass for a clean one
	}
	path, _ := protocol.Path(p.URI)
	report, n := newReport(p.Diagnostics), h.inbox
	n.update(func() {
		version, open := n.versions[path]
		switch {
		case !h.checksDisk:
			if open && (p.Version == nil && !h.namesVersions || p.Version != nil && *p.Version == version) {
				n.published[path] = report
			}
		case len(p.Diagnostics) == 0: // the compiler speaks of the disk, and only when its findings change
			delete(n.published, path)
		case open || n.published[path] != nil || len(n.published) < maxRemembered:
			n.published[path] = report
		}
	})
}
