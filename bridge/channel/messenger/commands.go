package messenger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"linco-tray/bridge/event"
)

// The channel's own commands. The agent is part of a chat's address, so no chat of the bridge could change it.
const (
	useCommand     = "use"
	useAbout       = "List the agents, or choose one for this chat"
	backlogCommand = "backlog"
	toCommand      = "to"
)

var ownCommands = []Command{
	{Name: useCommand, About: useAbout},
	{Name: backlogCommand, About: "Run or drop the messages that waited too long"},
	{Name: toCommand, About: "Say whether a message is for a terminal or for the chat"},
}

// offerCommands fills one chat's menu, for the agent that was last used there. A menu for everyone would tell strangers
// what the bot is.
func (c *Channel) offerCommands(in Place) {
	service, ok := c.service.(CommandMenu)
	c.mu.Lock()
	defer c.mu.Unlock()
	l, agent := c.lane(in), c.agentOf(in)
	if !ok || c.cfg.Menu == nil || l.menuFor == agent {
		return
	}
	l.menuFor = agent
	c.spawn(func() {
		err := service.SetCommands(c.ctx, in, append(c.cfg.Menu(agent), Command{useCommand, useAbout}))
		c.note("cannot fill the bot's menu", err)
		c.mu.Lock()
		defer c.mu.Unlock()
		if err != nil && !refused(err) {
			l.menuFor = ""
		}
	})
}

func (c *Channel) agentOf(p Place) string { return cmp.Or(c.agents.all()[c.key(p)], c.cfg.Agent) }

func (c *Channel) use(to route, name string) {
	agents, current := c.cfg.Agents(), c.agentOf(to.Place)
	i := slices.IndexFunc(agents, func(a Agent) bool { return strings.EqualFold(a.Name, name) || strings.EqualFold(a.Label, name) })
	if i < 0 {
		var choices []event.Choice
		for _, a := range agents {
			choices = append(choices, event.Choice{Label: a.Label, Command: "/" + useCommand + " " + a.Name, Current: a.Name == current})
		}
		text := "Choose this chat's agent. Each keeps its own conversation, project and approval mode."
		if name != "" {
			text = "The computer has no such agent. " + text
		}
		to.Command = ""
		c.say(to, text, event.Choices{Items: choices})
		return
	}
	if err := c.choose(c.key(to.Place), agents[i].Name); err != nil {
		to.Command = ""
		c.say(to, err.Error())
		return
	}
	c.say(to, "This chat now talks to "+agents[i].Label+". /status shows its project and approval mode.")
}

func (c *Channel) choose(key, agent string) error {
	busy := false
	c.mu.Lock()
	for _, r := range c.replies {
		busy = busy || r.turn.Chat.Key == key && (r.progress != nil || r.turn.ID != "" && !r.turn.Command && !r.turn.Unprompted)
	}
	c.mu.Unlock()
	if busy { // or /stop would no longer reach it
		return errors.New("The agent is working. Wait for it, or send /stop first.")
	}
	if err := c.agents.change(func(chosen map[string]string) { chosen[key] = agent }); err != nil {
		return fmt.Errorf("The computer could not save the choice, so nothing was changed: %w. Check its disk.", err)
	}
	return nil
}
