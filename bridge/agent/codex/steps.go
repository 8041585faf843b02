package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/agent/toolstep"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

const (
	shellTool = "Shell"
	editTool  = "Edit"
)

// describe names the tool step that an item is. The name is empty if it is none.
func describe(item gjson.Result) (name, input string) {
	switch item.Get("type").Str {
	case "commandExecution":
		return shellTool, danger.Unwrap(item.Get("command").Str)
	case "fileChange":
		return editTool, strings.Join(changed(item), "\n")
	case "mcpToolCall":
		return item.Get("server").Str + "." + item.Get("tool").Str, item.Get("arguments").Raw
	case "collabAgentToolCall":
		return "Agent", cmp.Or(item.Get("prompt").Str, item.Get("tool").Str)
	case "subAgentActivity":
		return "Agent", item.Get("agentPath").Str + " " + item.Get("kind").Str
	case "webSearch":
		return "WebSearch", item.Get("query").Str
	case "imageView":
		return "ViewImage", item.Get("path").Str
	case "imageGeneration":
		return "GenerateImage", item.Get("revisedPrompt").Str
	}
	return "", ""
}

// step describes an item for the chat. Its name is empty if it is no tool step.
func step(item gjson.Result, dir string) event.ToolCall {
	call := event.ToolCall{ID: item.Get("id").Str}
	switch call.Name, call.Input = describe(item); call.Name {
	case shellTool:
		call.Kind = event.StepCommand
	case editTool:
		call.Kind = event.StepEdit
		toolstep.SetPaths(&call, dir, changed(item)...)
		toolstep.CountLines(&call, diffOf(item, dir))
	case "ViewImage":
		call.Kind = event.StepRead
		toolstep.SetPaths(&call, dir, call.Input)
	case "Agent", "WebSearch":
		call.Kind, call.Subject = toolstep.Kind(call.Name), call.Input
	}
	return call
}

func result(item gjson.Result, place workspace.Place) event.ToolResult {
	status := item.Get("status").Str
	r := event.ToolResult{
		ID:     item.Get("id").Str,
		Output: cmp.Or(item.Get("aggregatedOutput").Str, item.Get("error.message").Str, wire.Text(item.Get("result.content"))),
		Failed: status == "failed" || status == "declined" || item.Get("exitCode").Int() != 0,
	}
	if status == "declined" {
		r.Output = "Not approved."
	} else if item.Get("type").Str == "fileChange" && !r.Failed {
		r.Output = diffOf(item, place.Dir)
		if paths := changed(item); slices.ContainsFunc(paths, place.Secret) {
			r.Output = "Changed " + strings.Join(paths, ", ") // the diff would show the chat what they hold
		}
	}
	return r
}

// changed lists the files of a patch.
func changed(item gjson.Result) (paths []string) {
	for _, change := range item.Get("changes").Array() {
		file := change.Get("path").Str
		paths = append(paths, slices.Compact([]string{file, cmp.Or(change.Get("kind.move_path").Str, file)})...)
	}
	return paths
}

// diffOf gives a patch's unified diff. For a new or deleted file, Codex sends the bare content.
func diffOf(item gjson.Result, dir string) string {
	var b strings.Builder
	for _, change := range item.Get("changes").Array() {
		file, text := change.Get("path").Str, change.Get("diff").Str
		name := paths.Shown(file, dir)
		switch change.Get("kind.type").Str {
		case "add":
			b.WriteString(cmp.Or(preview.WriteDiff(dir, file, text), preview.Diff(name, "", text))) // adding may overwrite
		case "delete":
			b.WriteString("This deletes " + name + ".\n" + preview.Diff(name, text, ""))
		default:
			target := paths.Shown(cmp.Or(change.Get("kind.move_path").Str, file), dir)
			b.WriteString("--- " + name + "\n+++ " + target + "\n" + strings.TrimSuffix(text, "\n") + "\n")
		}
	}
	return b.String()
}
