package claude

import (
	"context"
	"slices"
	"strings"

	"linco-tray/bridge/agent/wire"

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
	after := []object{callback("EnterWorktree|ExitWorktree", "moved"), callback("CronCreate", "scheduled"), callback("Skill", "skill")}
	if s.opts.Edits != nil {
		after = append(after, callback(editTools, "edited"))
	}
	return object{
		"PreToolUse": []object{
			callback(shellTools, "command"), callback(editTools, "editing"), callback(readTools, "reading"),
			callback(askingTools, "asking"), callback("Skill", "skill"),
		},
		"PostToolUse": after,
		"Stop":        []object{callback("", "stopped")},
	}
}

func (s *session) hook(ctx context.Context, id string, call gjson.Result) object {
	input, here := call.Get("tool_input"), s.here()
	s.note(id, call)
	switch {
	case id == "command" && (s.mustConfine() || here.MustAsk(commandOf(call.Get("tool_name").Str, input))),
		id == "asking" && (s.mustConfine() && call.Get("tool_name").Str == "WebFetch" || s.wouldPassUnasked(ctx, call)), // it has a list of hosts of its own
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

// note keeps what a hook tells of the session's state.
func (s *session) note(id string, call gjson.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch id {
	case "command":
		s.dirs[call.Get("tool_use_id").Str] = call.Get("cwd").Str
	case "skill":
		s.skillInUse, s.granted = true, append(s.granted, wire.Strings(call.Get("tool_response.allowedTools"))...)
	case "moved":
		if !call.Get("agent_id").Exists() { // a sub-agent's folder is its own
			s.moveTo(call.Get("cwd").Str)
		}
	case "scheduled": // a turn that is interrupted has no Stop hook
		s.scheduled = append(s.scheduled, call.Get("tool_input.prompt").Str)
	case "stopped":
		s.scheduled = wire.Strings(call.Get("session_crons.#.prompt"))
	}
}

func isOneOf(tool, matcher string) bool { return slices.Contains(strings.Split(matcher, "|"), tool) }

// commandOf returns the command line that a tool call runs, if it runs one.
func commandOf(tool string, input gjson.Result) string {
	if !isOneOf(tool, shellTools) {
		return ""
	}
	return input.Get("command").Str
}
