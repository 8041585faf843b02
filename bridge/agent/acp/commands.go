package acp

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
)

// listWait is how long the list of commands may take to follow the opening of a conversation.
const listWait = 5 * time.Second

// Commands lists only those that the preset vouches for: the protocol does not say what a command does.
func (s *session) Commands(ctx context.Context) ([]agent.Command, error) {
	if len(s.safeCommands) == 0 {
		return nil, nil
	}
	select {
	case <-s.commandsKnown:
	case <-time.After(listWait):
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.commands), func(c agent.Command) bool { return !slices.Contains(s.safeCommands, c.Name) }), ctx.Err()
}

// noteCommands takes the agent's list. The caller holds s.mu.
func (s *session) noteCommands(list gjson.Result) {
	if s.commands == nil {
		close(s.commandsKnown)
	}
	s.commands = []agent.Command{}
	for _, c := range list.Array() {
		s.commands = append(s.commands, agent.Command{Name: c.Get("name").Str, Description: c.Get("description").Str, Hint: c.Get("input.hint").Str})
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
