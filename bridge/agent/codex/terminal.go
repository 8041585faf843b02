package codex

import (
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/approval"
)

// Prompt is a permission prompt of a Codex that the user started: the input of a PermissionRequest hook.
type Prompt gjson.Result

// Request is what a person must read to answer.
func (p Prompt) Request() approval.Request {
	call := gjson.Result(p)
	tool, input, dir := call.Get("tool_name").Str, call.Get("tool_input"), call.Get("cwd").Str
	text := input.Get("command").Str
	r := approval.Request{Kind: approval.Permission, Tool: tool, Detail: strings.TrimSpace(input.Get("@pretty").Raw)}
	switch {
	case tool == "Bash" && text != "":
		r = commandRequest(text)
		r.Detail = input.Get("description").Str
	case tool == "apply_patch" && text != "":
		r = approval.Request{Kind: approval.Permission, Tool: editTool, Paths: workspace.PatchPaths(text, dir), Diff: patch{text, dir}.shown()}
	}
	r.Project = dir
	return r
}

// Decision is the hook's answer.
func (Prompt) Decision(answer approval.Answer) map[string]any {
	if answer.Allowed() {
		return object{"behavior": "allow"}
	}
	return object{"behavior": "deny", "message": wording.Refusal(answer)}
}

// Look never finds a dialog: Codex shows its own only once the hook has ended.
func (Prompt) Look() (shown, over bool) { return false, false }
