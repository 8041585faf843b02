package messenger

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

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

// agents lets each chat choose its agent, and keeps the app's menu of commands in step with that.
type agents struct {
	*bot
	replies *replies
	offered sync.Map // the agent whose commands are in a chat's menu, by the chat's current id
}

// offerCommands fills one chat's menu, for the agent that was last used there. A menu for everyone would tell strangers
// what the bot is.
func (a *agents) offerCommands(in Place) {
	service, ok := a.service.(CommandMenu)
	agent := a.agentOf(in)
	if before, _ := a.offered.Swap(in.Chat, agent); !ok || a.cfg.Menu == nil || before == agent {
		return
	}
	a.spawn(func() {
		err := service.SetCommands(a.ctx, in, append(a.cfg.Menu(agent), Command{useCommand, useAbout}))
		if a.note("cannot fill the bot's menu", err); err != nil && !refused(err) {
			a.offered.Delete(in.Chat)
		}
	})
}

func (a *agents) greeting(to Place) string {
	return "What you write here goes to " + a.agentOf(to) + " on the computer. /cd NAME chooses a project, /use another agent, and /help lists the rest."
}

func (a *agents) use(to route, name string) {
	all, current := a.cfg.Agents(), a.agentOf(to.Place)
	i := slices.IndexFunc(all, func(one Agent) bool { return strings.EqualFold(one.Name, name) || strings.EqualFold(one.Label, name) })
	if i < 0 {
		var choices []event.Choice
		for _, one := range all {
			choices = append(choices, event.Choice{Label: one.Label, Command: "/" + useCommand + " " + one.Name, Current: one.Name == current})
		}
		text := "Choose this chat's agent. Each keeps its own conversation, project and approval mode."
		if name != "" {
			text = "The computer has no such agent. " + text
		}
		to.Command = ""
		a.replies.say(to, text, event.Choices{Items: choices})
		return
	}
	if err := a.choose(a.groups.key(to.Place), all[i].Name); err != nil {
		to.Command = ""
		a.replies.say(to, err.Error())
		return
	}
	a.replies.say(to, "This chat now talks to "+all[i].Label+". /status shows its project and approval mode.")
}

func (a *agents) choose(key, agent string) error {
	if a.replies.find(func(r *reply) bool { return r.turn.Chat.Key == key && r.working() }) != nil { // or /stop would no longer reach it
		return errors.New("The agent is working. Wait for it, or send /stop first.")
	}
	if err := a.chosen.change(func(chosen map[string]string) { chosen[key] = agent }); err != nil {
		return fmt.Errorf("The computer could not save the choice, so nothing was changed: %w. Check its disk.", err)
	}
	return nil
}
