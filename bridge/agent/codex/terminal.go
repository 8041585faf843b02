package codex

import (
	"bytes"
	"io"
	"os"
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

// Activity tells whether some Codex has a thread open, and whether a turn is still under way there.
// No hook reports a turn that has failed, so it also gives the reason for that.
func Activity(home, thread, transcript, turn string) (open, working bool, failure string) {
	const lookBack = 1 << 20 // the line that ends a turn repeats its answer
	if !held(home, thread) {
		return false, false, ""
	}
	file, err := os.Open(transcript)
	if err != nil {
		return true, true, ""
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	end, _ := io.ReadAll(io.NewSectionReader(file, max(0, size-lookBack), lookBack))
	for line := range bytes.Lines(end) {
		if bytes.Contains(line, []byte(`"task_complete"`)) || bytes.Contains(line, []byte(`"turn_aborted"`)) {
			event := gjson.GetBytes(line, "payload")
			if kind := event.Get("type").Str; (kind == "task_complete" || kind == "turn_aborted") && event.Get("turn_id").Str == turn {
				if cause := event.Get("error.message").Str; cause != "" {
					failure = wording.Reason(cause)
				}
				return true, false, failure
			}
		}
	}
	return true, true, ""
}
