package acp

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
)

// listWait is how long the list of commands may take to follow the opening of a conversation.
const listWait = 5 * time.Second

// commandList holds an agent's own commands. Only those that its preset vouches for may run, because the protocol
// does not say what a command does.
type commandList struct {
	prompts []string // those that are only a prompt
	reports wire.Reports
	known   chan struct{} // closed once the agent has listed its commands

	mu     sync.Mutex
	listed []agent.Command
}

func (s *session) Commands(ctx context.Context) ([]agent.Command, error) {
	return s.commands.usable(ctx)
}

func (l *commandList) usable(ctx context.Context) (commands []agent.Command, err error) {
	if len(l.prompts)+len(l.reports) == 0 {
		return nil, nil
	}
	select {
	case <-l.known:
	case <-time.After(listWait):
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.listed {
		if _, report := l.reports[c.Name]; report || slices.Contains(l.prompts, c.Name) {
			c.Hint = cmp.Or(l.reports.Hint(c.Name), c.Hint)
			commands = append(commands, c)
		}
	}
	return commands, ctx.Err()
}

// line is the text that runs the prompt's command.
func (l *commandList) line(ctx context.Context, p agent.Prompt, label string) (string, error) {
	usable, err := l.usable(ctx)
	if !slices.ContainsFunc(usable, func(c agent.Command) bool { return c.Name == p.Command }) {
		return "", cmp.Or(err, wording.NoCommand(label, p.Command))
	}
	if _, report := l.reports[p.Command]; report {
		return l.reports.Line(p.Command, p.Text)
	}
	return wire.CommandLine(p.Command, p.Text), nil
}

// firstOf returns the first command that the agent lists under one of the names, or "".
func (l *commandList) firstOf(names ...string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.listed, func(c agent.Command) bool { return slices.Contains(names, c.Name) }); i >= 0 {
		return l.listed[i].Name
	}
	return ""
}

// note takes the agent's list.
func (l *commandList) note(list gjson.Result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listed == nil {
		close(l.known)
	}
	l.listed = []agent.Command{}
	for _, c := range list.Array() {
		l.listed = append(l.listed, agent.Command{Name: c.Get("name").Str, Description: c.Get("description").Str, Hint: c.Get("input.hint").Str})
	}
}

// safeOpenCodeCommands picks the commands that are only a prompt. OpenCode runs a template's inline shell unasked,
// and another agent or a sub-task, as in its own /review, has rules other than ours.
func safeOpenCodeCommands(defined gjson.Result) (names []string) {
	if !defined.Get("init").Exists() {
		names = []string{"init"}
	}
	for name, c := range defined.Map() {
		template := c.Get("template").Str
		if !strings.Contains(template, "!`") && !strings.Contains(template, "!$") && !c.Get("agent").Exists() && !c.Get("subtask").Bool() {
			names = append(names, name)
		}
	}
	return names
}
