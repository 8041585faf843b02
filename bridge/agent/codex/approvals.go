package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

// answer replies to one of Codex's requests. An approval is always for this once: Codex's own memories write to disk.
func (s *session) answer(id gjson.Result, method string, params gjson.Result) {
	item := s.out.items[params.Get("itemId").Str]
	s.requests.Go(id.Raw, func(ctx context.Context) {
		reply := object{"id": json.RawMessage(id.Raw)}
		switch method {
		case "item/commandExecution/requestApproval":
			reply["result"] = decision(s.approveCommand(ctx, params))
		case "item/fileChange/requestApproval":
			reply["result"] = decision(s.approvePatch(ctx, params, item))
		case "item/permissions/requestApproval":
			reply["result"] = s.grant(ctx, params)
		case "mcpServer/elicitation/request":
			reply["result"] = s.elicit(ctx, params)
		case "item/tool/requestUserInput":
			reply["result"] = s.question(ctx, params)
		default:
			reply["error"] = object{"code": -32601, "message": "linco-tray does not support " + method}
		}
		_ = s.Send(context.WithoutCancel(ctx), reply) // if it fails, Codex is gone and the turn says so
	})
}

func decision(allowed bool) object {
	if allowed {
		return object{"decision": "accept"}
	}
	return object{"decision": "decline"}
}

func (s *session) policyInForce() approval.Mode {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.policy
}

func (s *session) approveCommand(ctx context.Context, params gjson.Result) bool {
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
	r.Dir = s.place.Abs(params.Get("cwd").Str)
	s.mu.Lock()
	cleared, ok := s.cleared[params.Get("itemId").Str]
	delete(s.cleared, params.Get("itemId").Str)
	s.mu.Unlock()
	if ok && cleared == r.Command && len(details) == 0 && paths.SameFile(r.Dir, s.place.Dir) {
		return true
	}
	if len(details) == 0 && s.policyInForce() != approval.Auto && s.onlyReads(r) {
		return true
	}
	// Whatever is approved here runs outside the sandbox, which is the boundary of auto mode.
	r.Unsandboxed = unconfined() == nil
	s.watch.Check(true)
	return s.host.Ask(ctx, r).Allowed()
}

// onlyReads reports whether a command just prints ordinary files of the project. Codex has no tool for reading,
// and the other agents do that much unasked.
func (s *session) onlyReads(r approval.Request) bool {
	files := danger.Printed(r.Command)
	return len(files) > 0 && !slices.ContainsFunc(files, func(path string) bool {
		if !filepath.IsAbs(path) {
			path = r.Dir + string(filepath.Separator) + path // not Join, which would undo ".." before links are followed
		}
		return !paths.Inside(path, s.place.Dir) || s.place.Secret(path)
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

func (s *session) approvePatch(ctx context.Context, params, item gjson.Result) bool {
	paths, diff := changed(item), diffOf(item, s.place.Dir)
	if len(paths) == 0 {
		return false // nobody can approve what nobody can read
	}
	// Under auto's policy, Codex asks only about patches that its sandbox would refuse.
	policy := s.policyInForce()
	r := approval.Request{Kind: approval.Permission, Tool: editTool, Paths: paths, Diff: diff, Detail: params.Get("reason").Str, Outside: policy == approval.Auto}
	if root := params.Get("grantRoot").Str; root != "" {
		r.Detail, r.Outside, r.Once = strings.TrimSpace(r.Detail+"\nAlso wants to go on writing under "+root), true, true
	}
	current := func() (string, bool) { return s.patches.diff(ctx, item, s.place.Dir) }
	return preview.Edit{Dir: s.place.Dir, Paths: paths}.AskOrRefuse(ctx, s.host, r, current).Allowed()
}

func (s *session) grant(ctx context.Context, params gjson.Result) object {
	wanted, granted := params.Get("permissions"), json.RawMessage("{}")
	detail := strings.TrimSpace(params.Get("reason").Str + "\nFor the rest of this turn: " + wanted.Raw)
	if wanted.IsObject() && s.host.Ask(ctx, approval.Request{Kind: approval.Permission, Tool: "Wider access", Detail: detail, Outside: true, Once: true}).Allowed() {
		granted = json.RawMessage(wanted.Raw)
	}
	return object{"permissions": granted, "scope": "turn"}
}

// elicit handles Codex's approval of an MCP tool, and an MCP server's own request for a yes or no.
func (s *session) elicit(ctx context.Context, params gjson.Result) object {
	server, meta, message := params.Get("serverName").Str, params.Get("_meta"), params.Get("message").Str
	r := approval.Request{Kind: approval.Permission, Tool: server, Detail: message, PersonOnly: true}
	if meta.Get("codex_approval_kind").Str == "mcp_tool_call" {
		r = approval.Request{Kind: approval.Permission, Tool: server + "." + meta.Get("tool_name").Str, Detail: cmp.Or(meta.Get("tool_params").Raw, message)}
	} else if params.Get("mode").Str != "form" || len(params.Get("requestedSchema.properties").Map()) > 0 {
		s.host.Emit(event.Notice{Text: "The MCP server " + server + " wanted a form filled in, which a chat cannot do: " + message})
		return object{"action": "decline"}
	}
	if s.host.Ask(ctx, r).Allowed() {
		return object{"action": "accept", "content": object{}}
	}
	return object{"action": "decline"}
}

func (s *session) question(ctx context.Context, params gjson.Result) object {
	asked := params.Get("questions").Array()
	r := approval.Request{Kind: approval.Questions}
	for _, q := range asked {
		r.Questions = append(r.Questions, wire.Question(q))
	}
	answer, answers := s.host.Ask(ctx, r), object{}
	for i, q := range asked {
		answers[q.Get("id").Str] = object{"answers": wire.Chosen(answer, i)}
	}
	return object{"answers": answers}
}
