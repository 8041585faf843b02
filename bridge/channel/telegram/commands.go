package telegram

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/go-telegram/bot/models"

	"linco-tray/bridge/event"
	"linco-tray/bridge/safefile"
)

// The channel's own command. The agent is part of a chat's address, so no chat of the bridge could change it.
const (
	useCommand = "use"
	useAbout   = "List the agents, or choose one for this chat"
)

// menuName spells a command as Telegram allows.
func menuName(name string) string { return strings.ReplaceAll(name, "-", "_") }

// offerCommands fills one chat's menu. A menu for everyone would tell strangers what the bot is.
func (c *Channel) offerCommands(to route) {
	var list []models.BotCommand
	for _, command := range slices.Concat(c.cfg.Commands, []Command{{useCommand, useAbout}}) {
		name := menuName(command.Name)
		if len(list) < maxCommands && len(name) <= 32 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == "" {
			list = append(list, models.BotCommand{Command: name, Description: fmt.Sprintf("%.256s", cmp.Or(command.About, name))})
		}
	}
	scope := params{"type": "chat", "chat_id": to.Chat}
	if to.group() {
		scope["type"], scope["user_id"] = "chat_member", to.User
	}
	err := c.api.call(c.ctx, "setMyCommands", params{"commands": list, "scope": scope}, nil)
	c.note("cannot fill the bot's menu", err)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lane(to.Chat).offered = err == nil || refused(err)
}

func (c *Channel) agentOf(to route) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.chosen[to.key()], c.cfg.Agent)
}

func (c *Channel) use(to route, name string) {
	agents, current := c.cfg.Agents(), c.agentOf(to)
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
	if err := c.choose(to, agents[i].Name); err != nil {
		to.Command = ""
		c.say(to, err.Error())
		return
	}
	c.say(to, "This chat now talks to "+agents[i].Label+". /status shows its project and approval mode.")
}

func (c *Channel) choose(to route, agent string) error {
	c.choosing.Lock()
	defer c.choosing.Unlock()
	c.mu.Lock()
	chosen, busy := maps.Clone(c.chosen), false
	for _, r := range c.replies {
		busy = busy || r.to.key() == to.key() && (r.progress != nil || r.turn.ID != "" && !r.turn.Command && !r.turn.Unprompted)
	}
	c.mu.Unlock()
	if busy { // or /stop would no longer reach it
		return errors.New("The agent is working. Wait for it, or send /stop first.")
	}
	chosen[to.key()] = agent
	data, _ := json.Marshal(chosen)
	if err := safefile.WriteFile(c.cfg.StateFile, data); err != nil {
		return fmt.Errorf("The computer could not save the choice, so nothing was changed: %w. Check its disk.", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.chosen = chosen
	return nil
}

func (c *Channel) loadChoices() map[string]string {
	var saved map[string]string
	data, err := safefile.ReadFile(c.cfg.StateFile)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.log.Warn("cannot read which agent each chat chose, so all have the account's", "error", err)
	}
	chosen := map[string]string{}
	maps.Copy(chosen, saved)
	return chosen
}
