package claude

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wire"
)

// askingTools are those that ask in Claude Code's default mode, unless a rule allows them.
const askingTools = "^(" + shellTools + "|" + editTools + "|" + readTools + "|Glob|WebFetch|WebSearch|mcp__.*)$"

// overrule turns off the settings with which Claude Code would settle a request in our place, and passes on the
// project's rules that it would ignore. Not with --settings, after which the paths in those rules no longer match.
func (s *session) overrule(ctx context.Context, rules map[string][]string) error {
	settings := object{
		"disableAutoMode": "disable", // the model may start planning unasked, and a classifier would then answer
		"sandbox":         object{"autoAllowBashIfSandboxed": false},
		"permissions":     rules,
	}
	if !s.launchedBypass {
		settings["disableSkillShellExecution"] = true // a command's inline shell runs with no request and no hook
	}
	if _, err := s.request(ctx, "apply_flag_settings", object{"settings": settings}); err != nil {
		return fmt.Errorf("%s could not be set to ask for approval. Update it, and check the rules in the project's .claude/settings.json. %w", label, err)
	}
	return nil
}

// wouldPassUnasked reports whether a call has got more freedom than the chat's mode and the user's rules give:
// from the permissionMode of an agent's definition, or from the allowed-tools of a command or a skill.
func (s *session) wouldPassUnasked(ctx context.Context, call gjson.Result) bool {
	tool, here := call.Get("tool_name").Str, s.here()
	ours := slices.ContainsFunc(s.opts.Tools, func(server agent.ToolServer) bool { return strings.HasPrefix(tool, "mcp__"+server.Name+"__") })
	reads := isOneOf(tool, readTools+"|Glob") && here.Holds(cmp.Or(s.place().pathOf(call.Get("tool_input")), here.Dir))
	if ours || reads || s.bypassing.Load() {
		return false
	}
	if mode := call.Get("permission_mode").Str; mode != "default" && mode != "plan" {
		return true
	}
	s.mu.Lock()
	skillInUse, granted := s.skillInUse, s.granted
	s.mu.Unlock()
	if !skillInUse {
		return false
	}
	if call.Get("agent_id").Exists() { // a skill may run as a sub-agent, whose rules cannot be listed
		return true
	}
	rules, err := s.request(ctx, "list_permission_rules", object{})
	granted = slices.Concat(granted, wire.Strings(rules.Get(`state.rules.#(source=="command")#.rule`)))
	return err != nil || slices.ContainsFunc(granted, func(rule string) bool {
		// A rule for one tool also covers related tools, so only a command line is told apart from the rest.
		name, _, _ := strings.Cut(rule, "(")
		return isOneOf(name, shellTools) == isOneOf(tool, shellTools)
	})
}
