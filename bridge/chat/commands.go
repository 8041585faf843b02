package chat

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/render"
)

// slashWord matches a message that may name one of the agent's own commands. A path such as /etc/hosts does not.
var slashWord = regexp.MustCompile(`(?s)^(//?)([\pL\pN][\pL\pN_:-]*)(?:\s+(.*))?$`)

// listPatience is how long /help waits for a running agent.
const listPatience = 3 * time.Second

// resolveCommand turns a message that names one of the agent's commands or skills into a call of it. With a single
// slash, a name that the agent does not list stays text.
func (s *session) resolveCommand(ctx context.Context, t *Turn, prompt agent.Prompt) (agent.Prompt, error) {
	m := slashWord.FindStringSubmatch(prompt.Text)
	if m == nil || !t.job.mayBeCommand {
		return prompt, nil
	}
	slashes, name, args := m[1], m[2], m[3]
	commands, err := s.listCommands(ctx)
	if i := slices.IndexFunc(commands, func(c agent.Command) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return agent.Prompt{Command: commands[i].Name, Text: args}, nil
	}
	if err != nil {
		return prompt, err
	}
	missing := fmt.Sprintf("%s has no command %s that can run from a chat", s.launch.Load().agent.Info().Label, render.InlineCode("/"+render.Shorten(name, 60)))
	hint := "`/help` lists the commands."
	if !s.launch.Load().trusted {
		hint += " A project's own need it to be trusted."
	}
	if slashes == "//" {
		return prompt, fmt.Errorf("%s. %s", missing, hint)
	}
	t.Note(missing + ", so this went to it as text. " + hint)
	return prompt, nil
}

// listCommands asks the agent for its commands, and remembers them for when it is not running.
func (s *session) listCommands(ctx context.Context) ([]agent.Command, error) {
	commander, ok := s.Session.(agent.Commander)
	if !ok {
		return nil, nil
	}
	commands, err := commander.Commands(ctx)
	if err != nil {
		return nil, err
	}
	commands = slices.Clone(commands)
	for i, c := range commands {
		commands[i].Description = render.Shorten(c.Description, 200) // a skill's may fill a page
	}
	s.chat.store.set(func(r *record) { r.Commands = commands })
	return commands, nil
}

// AgentCommands lists the agent's own commands and skills, as it last did in this chat.
func (c *Chat) AgentCommands(ctx context.Context) []agent.Command {
	if s := c.runner.live(); s != nil {
		ctx, cancel := context.WithTimeout(ctx, listPatience)
		defer cancel()
		_, _ = s.listCommands(ctx) // the earlier list stands in
	}
	return c.store.get().Commands
}

// AgentCommands is that list for a chat that need not be in memory. It does not ask the agent.
func (h *Hub) AgentCommands(addr channel.Address) []agent.Command {
	if c := h.find(addr.ID()); c != nil {
		return c.store.get().Commands
	}
	return peek(h.chatDir(addr)).Commands
}
