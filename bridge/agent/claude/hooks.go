package claude

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wire"
)

// The tools that run a command line, those that edit a file and those that read one, as hook matchers.
const (
	shellTools = "Bash|PowerShell|Monitor"
	editTools  = "Edit|Write|NotebookEdit"
	readTools  = "Read|Grep"
)

// askingTools are those that ask in Claude Code's default mode, unless a rule allows them.
const askingTools = "^(" + shellTools + "|" + editTools + "|" + readTools + "|Glob|WebFetch|WebSearch|mcp__.*)$"

// hookTimeout is in seconds. After it Claude Code goes on without us, so it is far above what an answer takes.
const hookTimeout = 120

// hooks registers our callbacks for this process only.
func (a *approver) hooks() object {
	callback := func(matcher, id string) object {
		return object{"matcher": matcher, "hookCallbackIds": []string{id}, "timeout": hookTimeout}
	}
	after := []object{callback("EnterWorktree|ExitWorktree", "moved"), callback("CronCreate", "scheduled"), callback("Skill", "skill")}
	if a.edits != nil {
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

func (a *approver) hook(ctx context.Context, id string, call gjson.Result) object {
	input, here := call.Get("tool_input"), a.folder.here()
	a.note(id, call)
	switch {
	case id == "command" && (a.confinement.required() || here.MustAsk(commandOf(call.Get("tool_name").Str, input))),
		id == "asking" && (a.confinement.required() && call.Get("tool_name").Str == "WebFetch" || a.wouldPassUnasked(ctx, call)), // it has a list of hosts of its own
		(id == "editing" || id == "reading") && here.Secret(a.folder.place().pathOf(input)):
		return object{"hookSpecificOutput": object{"hookEventName": "PreToolUse", "permissionDecision": "ask"}}
	case id == "editing" && a.edits != nil:
		a.edits.Before(ctx, []string{a.folder.place().pathOf(input)})
	case id == "edited" && a.edits != nil:
		if text := a.edits.After(ctx, []string{a.folder.place().pathOf(input)}); text != "" {
			return object{"hookSpecificOutput": object{"hookEventName": "PostToolUse", "additionalContext": text}}
		}
	}
	return object{}
}

// note keeps what a hook tells of the session's state.
func (a *approver) note(id string, call gjson.Result) {
	switch id {
	case "command":
		a.notes.setDir(call.Get("tool_use_id").Str, call.Get("cwd").Str)
	case "skill":
		a.notes.useSkill(wire.Strings(call.Get("tool_response.allowedTools")))
	case "moved":
		if !call.Get("agent_id").Exists() { // a sub-agent's folder is its own
			a.folder.moveTo(call.Get("cwd").Str)
		}
	case "scheduled": // a turn that is interrupted has no Stop hook
		a.jobs.addScheduled(call.Get("tool_input.prompt").Str)
	case "stopped":
		a.jobs.setScheduled(wire.Strings(call.Get("session_crons.#.prompt")))
	}
}

// wouldPassUnasked reports whether a call has got more freedom than the chat's mode and the user's rules give:
// from the permissionMode of an agent's definition, or from the allowed-tools of a command or a skill.
func (a *approver) wouldPassUnasked(ctx context.Context, call gjson.Result) bool {
	tool, here := call.Get("tool_name").Str, a.folder.here()
	ours := slices.ContainsFunc(a.tools, func(server agent.ToolServer) bool { return strings.HasPrefix(tool, "mcp__"+server.Name+"__") })
	reads := isOneOf(tool, readTools+"|Glob") && here.Holds(cmp.Or(a.folder.place().pathOf(call.Get("tool_input")), here.Dir))
	if ours || reads || a.bypassing.Load() {
		return false
	}
	if mode := call.Get("permission_mode").Str; mode != "default" && mode != "plan" {
		return true
	}
	skillInUse, granted := a.notes.skills()
	if !skillInUse {
		return false
	}
	if call.Get("agent_id").Exists() { // a skill may run as a sub-agent, whose rules cannot be listed
		return true
	}
	rules, err := a.process.request(ctx, "list_permission_rules", object{})
	granted = slices.Concat(granted, wire.Strings(rules.Get(`state.rules.#(source=="command")#.rule`)))
	return err != nil || slices.ContainsFunc(granted, func(rule string) bool {
		// A rule for one tool also covers related tools, so only a command line is told apart from the rest.
		name, _, _ := strings.Cut(rule, "(")
		return isOneOf(name, shellTools) == isOneOf(tool, shellTools)
	})
}

func isOneOf(tool, matcher string) bool { return slices.Contains(strings.Split(matcher, "|"), tool) }

// commandOf returns the command line that a tool call runs, if it runs one.
func commandOf(tool string, input gjson.Result) string {
	if !isOneOf(tool, shellTools) {
		return ""
	}
	return input.Get("command").Str
}
