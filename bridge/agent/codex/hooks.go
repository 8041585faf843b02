package codex

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/toolstep"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

// Codex's approval requests miss two things: what it runs unasked, and a way to tell the model about an edit.
// Hooks give both. Ours are calls to an MCP server inside this process, which lists no tools, so the model never sees it.
const (
	hookServer  = "linco_hooks"
	waitSeconds = 24 * 60 * 60 // a call may wait for a person
)

func hookFlags() []string {
	const hook = `hooks.%s=[{matcher="%s",hooks=[{type="mcp_tool",server="%s",tool="%[1]s",timeout=%[4]d,onFailure="%s",` +
		`input={tool="${tool_name}",command="${tool_input.command}",cwd="${cwd}",id="${tool_use_id}"}}]}]`
	return []string{
		"-c", fmt.Sprintf(hook, "PreToolUse", "Bash|apply_patch", hookServer, waitSeconds, "block"),
		"-c", fmt.Sprintf(hook, "PostToolUse", "apply_patch", hookServer, 30, "continue"),
	}
}

type hooks struct {
	url, key string
	server   *http.Server
}

func serveHooks(a *approver) (*hooks, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	tools := mcp.NewServer(&mcp.Implementation{Name: hookServer, Version: "1"}, &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	tools.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if call, ok := req.(*mcp.CallToolRequest); ok {
				output := a.hook(ctx, call.Params.Name, gjson.ParseBytes(call.Params.Arguments))
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: output}}}, nil
			}
			return next(ctx, method, req)
		}
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, MaxRequestBodyBytes: stdio.MaxLine})
	h := &hooks{url: "http://" + listener.Addr().String(), key: "Bearer " + rand.Text()}
	h.server = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(h.key)) != 1 {
			http.NotFound(w, r)
			return
		}
		handler.ServeHTTP(w, r)
	})}
	go func() { _ = h.server.Serve(listener) }()
	return h, nil
}

func (h *hooks) close() { _ = h.server.Close() }

// enable adds to a thread's config what makes Codex run our hooks: it silently skips one whose hash it was not given.
// It reports false if the user or an administrator has turned hooks off.
func (h *hooks) enable(ctx context.Context, srv *server, config object) (bool, error) {
	list, err := srv.call(ctx, "hooks/list", object{})
	trusted := object{}
	for _, hook := range list.Get("data.0.hooks").Array() {
		if hook.Get("source").Str == "sessionFlags" && hook.Get("server").Str == hookServer {
			trusted[hook.Get("key").Str] = object{"trusted_hash": hook.Get("currentHash").Str, "enabled": true}
		}
	}
	if len(trusted) == 0 {
		return false, err
	}
	config["hooks.state"] = trusted
	config["mcp_servers."+hookServer] = object{
		"url": h.url, "http_headers": object{"Authorization": h.key}, "required": true,
		"tool_timeout_sec": waitSeconds, "supports_parallel_tool_calls": true,
	}
	return true, nil
}

// hook returns what a hook prints.
func (a *approver) hook(ctx context.Context, name string, use gjson.Result) string {
	ctx, done := a.requests.Open(ctx, "hook")
	defer done()
	var files []string
	if use.Get("tool").Str == "apply_patch" {
		files = workspace.PatchPaths(use.Get("command").Str, use.Get("cwd").Str)
	}
	output := object{"hookEventName": name}
	watched := a.edits != nil && len(files) > 0
	if name == "PostToolUse" {
		if !watched {
			return ""
		}
		text := a.edits.After(ctx, files)
		if text == "" {
			return ""
		}
		output["additionalContext"] = text
	} else if refusal := a.screen(ctx, use, files); refusal != "" {
		output["permissionDecision"], output["permissionDecisionReason"] = "deny", refusal
	} else {
		a.patches.note(use.Get("id").Str, use.Get("command").Str, use.Get("cwd").Str)
		if watched {
			a.edits.Before(ctx, files)
		}
		return ""
	}
	text, _ := json.Marshal(object{"hookSpecificOutput": output})
	return string(text)
}

// screen asks about what Codex might not: under auto's policy, everything inside the sandbox, so that it is recorded;
// under manual's, a command that must not pass on one of the user's rules. It also applies the rules that tighten
// of a folder that is not trusted. It returns the refusal, if there is one.
func (a *approver) screen(ctx context.Context, use gjson.Result, files []string) string {
	id, text, shell := use.Get("id").Str, use.Get("command").Str, use.Get("tool").Str == "Bash"
	r := commandRequest(text)
	policy, reviewing := a.policyInForce(), a.reviewing.Load()
	var ruled ruling
	if shell {
		ruled = a.folder.judge(ctx, text)
	}
	r.Dir, r.Sandboxed, r.Unsandboxed = use.Get("cwd").Str, policy == approval.Auto, policy != approval.Auto && unconfined() == nil
	switch {
	case ruled.forbidden:
		return a.refuse(id, r, ruled.why)
	case policy == approval.Yolo:
		return ""
	case ruled.why != "":
		r.Detail, r.Outside, r.Once = ruled.why, true, true
	case reviewing && !shell:
		return a.refuse(id, approval.Request{Tool: editTool, Paths: files}, "A review changes no files.")
	case reviewing && policy == approval.Manual: // its reviewer asks about nothing
		if r.Unsandboxed = false; a.onlyReads(r) {
			return ""
		}
	case !shell:
		leaves := slices.ContainsFunc(files, func(p string) bool {
			return !paths.Inside(p, use.Get("cwd").Str)
		})
		if policy != approval.Auto || leaves { // Codex asks, with a better diff
			return ""
		}
		r = approval.Request{Kind: approval.Permission, Tool: editTool, Paths: files, Diff: patch{text, r.Dir}.shown()}
	case policy != approval.Auto && !a.place.MustAsk(text):
		return ""
	}
	answer := a.host.Ask(ctx, r)
	if !answer.Allowed() {
		return a.refuse(id, r, wording.Refusal(answer))
	}
	if policy != approval.Auto {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.cleared[id] = text
	} else if shell {
		a.profile.watchCommand()
	}
	return ""
}

// refuse shows the step, because Codex reports none for what a hook stops.
func (a *approver) refuse(id string, r approval.Request, why string) string {
	call := event.ToolCall{ID: id, Name: r.Tool, Input: r.Command, Kind: event.StepCommand}
	if r.Tool == editTool {
		call.Input, call.Kind = strings.Join(r.Paths, "\n"), event.StepEdit
		toolstep.SetPaths(&call, a.place.Dir, r.Paths...)
	}
	a.host.Emit(call)
	a.host.Emit(event.ToolResult{ID: id, Output: why, Failed: true})
	return why
}
