package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

// approver answers Codex's requests, and the calls of our hooks.
type approver struct {
	host      agent.Host
	place     workspace.Place
	edits     agent.EditWatcher
	profile   *profile
	folder    folderRules
	patches   patches
	requests  inflight.Requests
	reviewing atomic.Bool // the latest turn is a review

	mu      sync.Mutex
	policy  approval.Mode     // the mode whose policy Codex got last
	cleared map[string]string // commands that a person approved at the hook, by item
}

// answer replies to one of Codex's requests. An approval is always for this once: Codex's own memories write to disk.
// item is the step that it is about.
func (a *approver) answer(to *server, id gjson.Result, method string, params, item gjson.Result) {
	a.requests.Go(id.Raw, func(ctx context.Context) {
		reply := object{"id": json.RawMessage(id.Raw)}
		switch method {
		case "item/commandExecution/requestApproval":
			reply["result"] = decision(a.approveCommand(ctx, params))
		case "item/fileChange/requestApproval":
			reply["result"] = decision(a.approvePatch(ctx, params, item))
		case "item/permissions/requestApproval":
			reply["result"] = a.grant(ctx, params)
		case "mcpServer/elicitation/request":
			reply["result"] = a.elicit(ctx, params)
		case "item/tool/requestUserInput":
			reply["result"] = a.question(ctx, params)
		default:
			reply["error"] = object{"code": -32601, "message": "linco-tray does not support " + method}
		}
		_ = to.Send(context.WithoutCancel(ctx), reply) // if it fails, Codex is gone and the turn says so
	})
}

func decision(allowed bool) object {
	if allowed {
		return object{"decision": "accept"}
	}
	return object{"decision": "decline"}
}

func (a *approver) policyInForce() approval.Mode {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.policy
}

func (a *approver) setPolicy(mode approval.Mode) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.policy = mode
}

// forgetSteps drops what the hooks have noted, once no turn is running.
func (a *approver) forgetSteps() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.cleared)
	a.patches.byItem.Clear()
}

func (a *approver) approveCommand(ctx context.Context, params gjson.Result) bool {
	r := commandRequest(danger.Unwrap(params.Get("command").Str))
	var details []string
	if kind := params.Get("kind").Str; kind == "writeStdin" {
		details, r.Once = append(details, "Types into a program that is already running."), true
	}
	for _, extra := range []string{"networkApprovalContext", "additionalPermissions"} {
		if wanted := params.Get(extra); wanted.IsObject() {
			details, r.Outside, r.Once = append(details, "Also wants "+wanted.Raw), true, true
		}
	}
	r.Detail = strings.TrimSpace(strings.Join(append(details, params.Get("reason").Str), "\n"))
	r.Dir = a.place.Abs(params.Get("cwd").Str)
	a.mu.Lock()
	cleared, ok := a.cleared[params.Get("itemId").Str]
	delete(a.cleared, params.Get("itemId").Str)
	a.mu.Unlock()
	if ok && cleared == r.Command && len(details) == 0 && paths.SameFile(r.Dir, a.place.Dir) {
		return true
	}
	if len(details) == 0 && a.policyInForce() != approval.Auto && a.onlyReads(r) {
		return true
	}
	// Whatever is approved here runs outside the sandbox, which is the boundary of auto mode.
	r.Unsandboxed = unconfined() == nil
	a.profile.watch.Check(true)
	return a.host.Ask(ctx, r).Allowed()
}

// onlyReads reports whether a command just prints ordinary files of the project. Codex has no tool for reading,
// and the other agents do that much unasked.
func (a *approver) onlyReads(r approval.Request) bool {
	files := danger.Printed(r.Command)
	return len(files) > 0 && !slices.ContainsFunc(files, func(path string) bool {
		if !filepath.IsAbs(path) {
			path = r.Dir + string(filepath.Separator) + path // not Join, which would undo ".." before links are followed
		}
		return !paths.Inside(path, a.place.Dir) || a.place.Secret(path)
	})
}

func commandRequest(command string) approval.Request {
	r := approval.Request{Kind: approval.Permission, Tool: shellTool, Command: command}
	if interactive(command) {
		r.Dangers, r.Once = []string{"opens a prompt that Codex can type into without asking again"}, true
	}
	return r
}

// interactive reports whether the command is a shell or an interpreter that was given nothing to run.
func interactive(command string) bool {
	words := strings.Fields(command)
	for len(words) > 1 && (slices.Contains([]string{"env", "exec", "sudo"}, words[0]) || strings.Contains(words[0], "=")) {
		words = words[1:]
	}
	if len(words) == 0 || slices.ContainsFunc(words[1:], func(w string) bool { return w[0] != '-' || w == "--version" || w == "--help" }) {
		return false
	}
	name := strings.TrimRight(strings.TrimSuffix(path.Base(words[0]), ".exe"), "0123456789.")
	return slices.Contains(strings.Fields("sh bash zsh dash ksh fish pwsh powershell cmd python ipython node deno bun ruby irb perl php lua"), name)
}

func (a *approver) approvePatch(ctx context.Context, params, item gjson.Result) bool {
	paths, diff := changed(item), diffOf(item, a.place.Dir)
	if len(paths) == 0 {
		return false // nobody can approve what nobody can read
	}
	// Under auto's policy, Codex asks only about patches that its sandbox would refuse.
	policy := a.policyInForce()
	r := approval.Request{Kind: approval.Permission, Tool: editTool, Paths: paths, Diff: diff, Detail: params.Get("reason").Str, Outside: policy == approval.Auto}
	if root := params.Get("grantRoot").Str; root != "" {
		r.Detail, r.Outside, r.Once = strings.TrimSpace(r.Detail+"\nAlso wants to go on writing under "+root), true, true
	}
	current := func() (string, bool) { return a.patches.diff(ctx, item, a.place.Dir) }
	return preview.Edit{Dir: a.place.Dir, Paths: paths}.AskOrRefuse(ctx, a.host, r, current).Allowed()
}

func (a *approver) grant(ctx context.Context, params gjson.Result) object {
	wanted, granted := params.Get("permissions"), json.RawMessage("{}")
	detail := strings.TrimSpace(params.Get("reason").Str + "\nFor the rest of this turn: " + wanted.Raw)
	if wanted.IsObject() && a.host.Ask(ctx, approval.Request{Kind: approval.Permission, Tool: "Wider access", Detail: detail, Outside: true, Once: true}).Allowed() {
		granted = json.RawMessage(wanted.Raw)
	}
	return object{"permissions": granted, "scope": "turn"}
}

// elicit handles Codex's approval of an MCP tool, and an MCP server's own request for a yes or no.
func (a *approver) elicit(ctx context.Context, params gjson.Result) object {
	server, meta, message := params.Get("serverName").Str, params.Get("_meta"), params.Get("message").Str
	r := approval.Request{Kind: approval.Permission, Tool: server, Detail: message, PersonOnly: true}
	if meta.Get("codex_approval_kind").Str == "mcp_tool_call" {
		r = approval.Request{Kind: approval.Permission, Tool: server + "." + meta.Get("tool_name").Str, Detail: cmp.Or(meta.Get("tool_params").Raw, message), External: true}
	} else if params.Get("mode").Str != "form" || len(params.Get("requestedSchema.properties").Map()) > 0 {
		a.host.Emit(event.Notice{Text: "The MCP server " + server + " wanted a form filled in, which a chat cannot do: " + message})
		return object{"action": "decline"}
	}
	if a.host.Ask(ctx, r).Allowed() {
		return object{"action": "accept", "content": object{}}
	}
	return object{"action": "decline"}
}

func (a *approver) question(ctx context.Context, params gjson.Result) object {
	asked := params.Get("questions").Array()
	r := approval.Request{Kind: approval.Questions}
	for _, q := range asked {
		r.Questions = append(r.Questions, wire.Question(q))
	}
	answer, answers := a.host.Ask(ctx, r), object{}
	for i, q := range asked {
		answers[q.Get("id").Str] = object{"answers": wire.Chosen(answer, i)}
	}
	return object{"answers": answers}
}
