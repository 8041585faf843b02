package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/paths"
)

// approver answers Claude Code's own requests: those for permission, and the calls of our hooks.
type approver struct {
	process     *process
	host        agent.Host
	tools       []agent.ToolServer
	edits       agent.EditWatcher
	folder      *folder
	notes       *callNotes
	jobs        *jobs
	confinement *confinement
	bypassing   *atomic.Bool
	open        inflight.Requests
}

// serve answers a request in the background, until it is withdrawn.
func (a *approver) serve(id string, request gjson.Result) {
	ctx, done := a.open.Open(a.process.ctx, id)
	go func() {
		defer done()
		response := object{"subtype": "success", "request_id": id}
		switch request.Get("subtype").Str {
		case "can_use_tool":
			response["response"] = a.decide(ctx, request)
		case "hook_callback":
			response["response"] = a.hook(ctx, request.Get("callback_id").Str, request.Get("input"))
		default:
			response["subtype"], response["error"] = "error", "linco-tray cannot answer this request."
		}
		// This fails only when the request is withdrawn or the process is gone.
		_ = a.process.Send(ctx, object{"type": "control_response", "response": response})
	}()
}

// decide asks the host. The answer never carries Claude Code's suggested rules, which would change the user's settings.
func (a *approver) decide(ctx context.Context, request gjson.Result) object {
	input := request.Get("input")
	switch tool := request.Get("tool_name").Str; {
	case tool == networkTool:
		return a.confinement.decideHost(ctx, input)
	case commandOf(tool, input) != "":
		return a.confinement.decideCommand(ctx, a.describe(request), input)
	case !isOneOf(tool, editTools):
		r := a.describe(request)
		return decision(r, input, a.host.Ask(ctx, r))
	}
	here := a.folder.place()
	edit := preview.Edit{Dir: here.dir, Paths: []string{here.pathOf(input)}}
	return decision(approval.Request{}, input, edit.Ask(ctx, a.confinement.ours.Around(a.host), func() approval.Request { return a.describe(request) }))
}

func decision(r approval.Request, input gjson.Result, answer approval.Answer) object {
	if !answer.Allowed() {
		return object{"behavior": "deny", "message": wording.Refusal(answer)}
	}
	if r.Kind != approval.Questions {
		return object{"behavior": "allow"}
	}
	answers := map[string]string{}
	for i, choices := range answer.Choices[:min(len(answer.Choices), len(r.Questions))] {
		answers[r.Questions[i].Text] = strings.Join(choices, ", ")
	}
	return object{"behavior": "allow", "updatedInput": object{"questions": json.RawMessage(cmp.Or(input.Get("questions").Raw, "[]")), "answers": answers}}
}

// describe turns a permission request into what a person must read to answer it.
func (a *approver) describe(request gjson.Result) approval.Request {
	why := request.Get("decision_reason_type").Str
	r := a.folder.place().describe(request.Get("tool_name").Str, request.Get("input"))
	r.Outside = why == "workingDir" && len(r.Paths) == 0 && r.Command == "" // the policy judges those
	r.Once = request.Get("suppress_always_allow_rule").Bool() || request.Get("default_to_no").Bool()
	r.PersonOnly = request.Get("requires_user_interaction").Bool()
	if r.Kind != approval.Permission {
		return r
	}
	blocked := a.folder.place().absolute(request.Get("blocked_path").Str)
	if blocked != "" {
		r.Paths = append(r.Paths, blocked)
	}
	r.Paths = slices.Compact(r.Paths)
	r.Dir = a.notes.dir(request.Get("tool_use_id").Str)
	if reason := request.Get("decision_reason").Str; reason != "" && why != "hook" {
		r.Detail = strings.TrimSpace(fmt.Sprintf("%s\n\n%s", r.Detail, stdio.Plain(reason)))
	}
	return r
}

// place is what a tool's paths are relative to.
type place struct{ home, dir string }

// describe shows a call of a tool.
func (p place) describe(tool string, input gjson.Result) approval.Request {
	r := approval.Request{Kind: approval.Permission, Tool: tool, Unsandboxed: input.Get("dangerouslyDisableSandbox").Bool()}
	path := p.pathOf(input)
	switch {
	case tool == "AskUserQuestion":
		r.Kind, r.Questions = approval.Questions, questionsOf(input)
		return r
	case tool == "ExitPlanMode":
		r.Kind, r.Detail = approval.Plan, cmp.Or(input.Get("plan").Str, "The agent wants to stop planning and begin. It wrote no plan.")
		return r
	case commandOf(tool, input) != "":
		r.Command, r.Detail = commandOf(tool, input), input.Get("description").Str
	case tool == "Write" || tool == "Edit":
		r.Diff = p.editDiff(tool, input)
	default:
		r.Detail = strings.TrimSpace(input.Get("@pretty").Raw)
	}
	if tool == "WebFetch" {
		r.Fetches = input.Get("url").Str
	}
	// An MCP tool's arguments are its own: one that is called path need not be a file here.
	if r.External = strings.HasPrefix(tool, "mcp__"); path != "" && !r.External {
		r.Paths = append(r.Paths, path)
	}
	return r
}

func questionsOf(input gjson.Result) []approval.Question {
	var questions []approval.Question
	for _, q := range input.Get("questions").Array() {
		questions = append(questions, wire.Question(q))
	}
	return questions
}

// pathOf returns the file or folder that a built-in tool works on, if any.
func (p place) pathOf(input gjson.Result) string {
	return p.absolute(cmp.Or(input.Get("file_path").Str, input.Get("notebook_path").Str, input.Get("path").Str))
}

func (p place) absolute(path string) string {
	if path == "" {
		return ""
	}
	return paths.Abs(path, p.dir, p.home)
}
