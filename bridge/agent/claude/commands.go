package claude

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
)

// safeBuiltins are those of Claude Code's own commands that only report, or give the model a task.
// The others change settings, the model or the conversation, or need a terminal.
var safeBuiltins = strings.Fields("batch claude-api code-review context dataviz debug deep-research goal init loop recap rename review run security-review simplify verify")

// commandList holds those of Claude Code's commands and skills that may run from a chat.
type commandList struct {
	mu     sync.Mutex
	usable []agent.Command
}

func (l *commandList) set(list gjson.Result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.usable = nil
	marked := list.Get("#(builtin==true)").Exists() // older versions do not tell their own from the user's
	for _, c := range list.Array() {
		if (c.Get("builtin").Bool() || !marked) && !slices.Contains(safeBuiltins, c.Get("name").Str) {
			continue
		}
		for _, name := range append([]string{c.Get("name").Str}, wire.Strings(c.Get("aliases"))...) {
			l.usable = append(l.usable, agent.Command{Name: name, Description: c.Get("description").Str, Hint: c.Get("argumentHint").Str})
		}
	}
}

func (l *commandList) get() []agent.Command {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.usable)
}

// use makes the message run a command, if that is one of those listed.
func (l *commandList) use(m *message, name string) error {
	if !slices.ContainsFunc(l.get(), func(c agent.Command) bool { return c.Name == name }) {
		return wording.NoCommand(label, name)
	}
	m.text, m.verbatim = wire.CommandLine(name, m.text), false
	return nil
}

func (s *session) Commands(context.Context) ([]agent.Command, error) { return s.commands.get(), nil }
