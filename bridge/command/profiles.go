package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
)

func profiled(word string) func(agent.Agent) bool {
	return func(a agent.Agent) bool {
		p, ok := a.(agent.Profiler)
		return ok && p.ProfileWord() == word
	}
}

// planProfile plans /agent or /profile, which differ only in their words.
func (tb *Table) planProfile(word string) func(Call) Plan {
	return func(call Call) Plan {
		a, err := parse(call, "list", "bind=", "cancel", "select=")
		plan := Plan{Lane: chat.Background, Failure: func(message string) event.Result {
			data := profileData(word, call.Chat, nil)
			data["listError"] = message
			return event.Result{Command: word, Data: data}
		}}
		switch {
		case err != nil:
			return plan.failing(err)
		case a.has("cancel"):
			return Plan{Lane: chat.Inline, Run: func(context.Context, *chat.Turn) (string, error) { return "Nothing was changed.", nil }}
		case a.has("select") || len(a.words) > 0:
			return Fail(fmt.Errorf("A chat keeps the %s that it began with. Choose one for new chats with `/%[1]s --bind NAME`.", word))
		case a.has("bind"):
			return Plan{Lane: chat.Queued, Run: func(ctx context.Context, t *chat.Turn) (string, error) {
				return tb.bindProfile(ctx, t, word, a.flags["bind"])
			}}
		}
		plan.Run = func(ctx context.Context, t *chat.Turn) (string, error) {
			profiles, err := as[agent.Profiler](t).Profiles(ctx)
			if err != nil {
				return "", err
			}
			data := profileData(word, call.Chat, profiles)
			t.Send(event.Result{Command: word, Data: data})
			var choices []event.Choice
			for _, p := range profiles {
				choices = append(choices, event.Choice{Label: p.ID, Value: p.ID, Command: bindCommand(word, p.ID), Current: p.ID == data["current"]})
			}
			return offer(t, word, fmt.Sprintf("Choose the %s for new chats:", word), choices), nil
		}
		return plan
	}
}

func bindCommand(word, id string) string { return "/" + word + " --bind " + quote(id) }

func (tb *Table) bindProfile(ctx context.Context, t *chat.Turn, word, id string) (string, error) {
	profiles, err := as[agent.Profiler](t).Profiles(ctx)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(profiles, func(p agent.Profile) bool { return p.ID == id }) {
		return "", fmt.Errorf("There is no %s %s. `/%[1]s` lists them.", word, chat.Code(fmt.Sprintf("%.60s", id)))
	}
	c := t.Chat()
	text := fmt.Sprintf("This chat uses the %s %s.", word, chat.Code(id))
	if c.Saved().Conversation != "" {
		if t.Channel().Local {
			return "", locked(t, "keeps its "+word)
		}
		text = fmt.Sprintf("This chat keeps the %s that it began with.", word)
	} else if err := t.SetProfile(id); err != nil {
		return "", err
	}
	if t.Channel().Local {
		return text, nil
	}
	own := c.Address()
	if err := tb.accounts.SetProfile(own.Channel, own.Agent, own.Account, id); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s New chats on this account use %s.", text, chat.Code(id)), nil
}

func profileData(word string, c *chat.Chat, profiles []agent.Profile) object {
	idKey, defaultKey, actionKey := "name", "defaultProfile", "profile"
	if word == "agent" {
		idKey, defaultKey, actionKey = "id", "defaultId", "agentId"
	}
	fallback := ""
	if i := slices.IndexFunc(profiles, func(p agent.Profile) bool { return p.Default }); i >= 0 {
		fallback = profiles[i].ID
	}
	current, account := cmp.Or(c.Saved().Profile, fallback), c.Address().Account
	items, actions := []object{}, []object{}
	for i, p := range profiles {
		bind := bindCommand(word, p.ID)
		item := object{
			"index": i + 1, idKey: p.ID, "isCurrent": p.ID == current, "isDefault": p.Default,
			"account": account, "command": bind, "bindCommand": bind,
		}
		if word == "agent" {
			item["model"], item["workspace"], item["agentDir"] = p.Model, p.Workspace, p.Dir
		}
		items = append(items, item)
		actions = append(actions, object{
			"label": p.ID, "text": bind, "command": bind, "type": "command", "action": "bind",
			actionKey: p.ID, "account": account, "bindCommand": bind,
		})
	}
	cancel := "/" + word + " --cancel"
	actions = append(actions, object{"label": "Cancel", "text": cancel, "command": cancel, "type": "command", "action": "cancel"})
	return object{"version": 1, "current": current, defaultKey: fallback, "account": account, "listError": "", "items": items, "actions": actions}
}
