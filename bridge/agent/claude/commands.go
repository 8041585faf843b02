package claude

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
)

// safeBuiltins are those of Claude Code's own commands that only report, or give the model a task.
// The others change settings, the model or the conversation, or need a terminal.
var safeBuiltins = strings.Fields("batch claude-api code-review context dataviz debug deep-research goal init loop recap rename review run security-review simplify verify")

func usableCommands(list gjson.Result) (usable []agent.Command) {
	marked := list.Get("#(builtin==true)").Exists() // older versions do not tell their own from the user's
	for _, c := range list.Array() {
		if (c.Get("builtin").Bool() || !marked) && !slices.Contains(safeBuiltins, c.Get("name").Str) {
			continue
		}
		for _, name := range append([]string{c.Get("name").Str}, wire.Strings(c.Get("aliases"))...) {
			usable = append(usable, agent.Command{Name: name, Description: c.Get("description").Str, Hint: c.Get("argumentHint").Str})
		}
	}
	return usable
}

func (s *session) Commands(context.Context) ([]agent.Command, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands), nil
}

// useCommand makes the message run a command, if that is one of those listed.
func (s *session) useCommand(m *message, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.commands, func(c agent.Command) bool { return c.Name == name }) {
		return wording.NoCommand(label, name)
	}
	m.text, m.verbatim, s.skillInUse = wire.CommandLine(name, m.text), false, true
	return nil
}
