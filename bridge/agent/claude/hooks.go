package claude

import (
	"context"
	"slices"
	"strings"

	"linco-tray/bridge/agent/workspace"

	"github.com/tidwall/gjson"
)

// The tools that run a command line, those that edit a file and those that read one, as hook matchers.
const (
	shellTools = "Bash|PowerShell|Monitor"
	editTools  = "Edit|Write|NotebookEdit"
	readTools  = "Read|Grep"
)

// hookTimeout is in seconds. After it Claude Code goes on without us, so it is far above what an answer takes.
const hookTimeout = 120

// hooks registers our callbacks for this process only.
func (s *session) hooks() object {
	callback := func(matcher, id string) object {
		return object{"matcher": matcher, "hookCallbackIds": []string{id}, "timeout": hookTimeout}
	}
	hooks := object{"PreToolUse": []object{callback(shellTools, "command"), callback(editTools, "editing"), callback(readTools, "reading")}}
	if s.opts.Edits != nil {
		hooks["PostToolUse"] = []object{callback(editTools, "edited")}
	}
	return hooks
}

func (s *session) hook(ctx context.Context, id string, call gjson.Result) object {
	input := call.Get("tool_input")
	here := workspace.PlaceOf(s.agent.cfg, s.agent.sys, s.opts)
	if id == "command" {
		s.mu.Lock()
		s.dirs[call.Get("tool_use_id").Str] = call.Get("cwd").Str
		s.mu.Unlock()
	}
	switch {
	case id == "command" && here.MustAsk(commandOf(call.Get("tool_name").Str, input)),
		(id == "editing" || id == "reading") && here.Secret(s.place().pathOf(input)):
		return object{"hookSpecificOutput": object{"hookEventName": "PreToolUse", "permissionDecision": "ask"}}
	case id == "editing" && s.opts.Edits != nil:
		s.opts.Edits.Before(ctx, []string{s.place().pathOf(input)})
	case id == "edited" && s.opts.Edits != nil:
		if text := s.opts.Edits.After(ctx, []string{s.place().pathOf(input)}); text != "" {
			return object{"hookSpecificOutput": object{"hookEventName": "PostToolUse", "additionalContext": text}}
		}
	}
	return object{}
}

// commandOf returns the command line that a tool call runs, if it runs one.
func commandOf(tool string, input gjson.Result) string {
	if !slices.Contains(strings.Split(shellTools, "|"), tool) {
		return ""
	}
	return input.Get("command").Str
}
