// Package toolstep describes an agent's tool calls in terms that are the same for all agents.
package toolstep

import (
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

// kinds has the usual names of tools, in lower case and without underscores.
var kinds = map[string]event.StepKind{
	"bash": event.StepCommand, "powershell": event.StepCommand, "monitor": event.StepCommand, "exec": event.StepCommand, "terminal": event.StepCommand,
	"read": event.StepRead, "readfile": event.StepRead, "ls": event.StepRead,
	"edit": event.StepEdit, "write": event.StepEdit, "writefile": event.StepEdit, "notebookedit": event.StepEdit, "patch": event.StepEdit, "applypatch": event.StepEdit,
	"grep": event.StepSearch, "glob": event.StepSearch, "find": event.StepSearch, "searchfiles": event.StepSearch,
	"webfetch": event.StepFetch, "websearch": event.StepFetch, "webextract": event.StepFetch,
	"agent": event.StepSubAgent, "task": event.StepSubAgent, "sessionsspawn": event.StepSubAgent, "delegatetask": event.StepSubAgent,
}

// Kind tells what a tool does by its name.
func Kind(tool string) event.StepKind {
	return kinds[strings.ToLower(strings.ReplaceAll(tool, "_", ""))]
}

// New describes the call of a tool with the usual names for its arguments, by an agent that works in dir.
func New(id, tool string, args gjson.Result, dir string) event.ToolCall {
	call := event.ToolCall{ID: id, Name: tool, Input: wire.Input(args), Kind: Kind(tool)}
	if call.Kind == "" || call.Kind == event.StepCommand {
		return call
	}
	call.Subject = Subject(args)
	path := first(args, "file_path", "notebook_path", "path")
	if path == "" {
		return call
	}
	path = workspace.Abs(dir, path)
	SetPaths(&call, dir, path)
	if content := args.Get("content"); call.Kind == event.StepEdit && content.Exists() {
		CountLines(&call, preview.WriteDiff(dir, path, content.Str))
	}
	for _, edit := range args.Get("edits").Array() {
		CountLines(&call, preview.Diff(path, edit.Get("oldText").Str+"\n", edit.Get("newText").Str+"\n"))
	}
	return call
}

// Subject finds a search's pattern, a fetch's address or a sub-agent's task among a call's arguments.
func Subject(args gjson.Result) string {
	return first(args, "pattern", "url", "query", "description", "task")
}

func first(args gjson.Result, names ...string) string {
	for _, name := range names {
		if value := args.Get(name).Str; value != "" {
			return value
		}
	}
	return ""
}

// SetPaths notes the files that a step works on. They are absolute, and dir is the agent's folder.
func SetPaths(call *event.ToolCall, dir string, files ...string) {
	if len(files) == 0 {
		return
	}
	call.Path, call.MoreFiles = files[0], len(files)-1
	if relative, inside := paths.Relative(files[0], dir); inside {
		call.Path = relative
	}
}

// CountLines adds the lines that a unified diff adds and removes to a step's counts.
func CountLines(call *event.ToolCall, diff string) {
	inHunk := false
	lines := strings.Split(diff, "\n")
	for i, line := range lines {
		switch {
		case strings.HasPrefix(line, "@@"):
			inHunk = true
		case strings.HasPrefix(line, "--- ") && i+2 < len(lines) && strings.HasPrefix(lines[i+1], "+++ ") && strings.HasPrefix(lines[i+2], "@@"):
			inHunk = false // the next file's heading
		case inHunk && strings.HasPrefix(line, "+"):
			call.Added++
		case inHunk && strings.HasPrefix(line, "-"):
			call.Removed++
		}
	}
}
