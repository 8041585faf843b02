package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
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
		plan := Plan{Lane: chat.Background, Empty: event.Result{Command: word, Data: listProfiles(word, call.Chat, nil)}}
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
			list := listProfiles(word, call.Chat, profiles)
			t.Send(event.Result{Command: word, Data: list})
			var choices []event.Choice
			for _, p := range list.Items {
				choices = append(choices, event.Choice{Label: p.ID, Value: p.ID, Command: p.Bind, Current: p.ID == list.Current})
			}
			return offer(t, word, fmt.Sprintf("Choose the %s for new chats:", word), choices), nil
		}
		return plan
	}
}

func (tb *Table) bindProfile(ctx context.Context, t *chat.Turn, word, id string) (string, error) {
	profiles, err := as[agent.Profiler](t).Profiles(ctx)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(profiles, func(p event.Profile) bool { return p.ID == id }) {
		return "", fmt.Errorf("There is no %s %s. `/%[1]s` lists them.", word, render.InlineCode(render.Shorten(id, 60)))
	}
	c := t.Chat()
	text := fmt.Sprintf("This chat uses the %s %s.", word, render.InlineCode(id))
	if c.Saved().Conversation != "" {
		if t.Channel().Local {
			return "", locked(t, "keeps its "+word)
		}
		text = fmt.Sprintf("This chat keeps the %s that it began with.", word)
	} else if err := t.Chat().SetProfile(id); err != nil {
		return "", err
	}
	if t.Channel().Local {
		return text, nil
	}
	own := c.Address()
	if err := tb.accounts.SetProfile(own.Channel, own.Agent, own.Account, id); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s New chats on this account use %s.", text, render.InlineCode(id)), nil
}

func listProfiles(word string, c *chat.Chat, profiles []event.Profile) event.Profiles {
	list := event.Profiles{Cancel: "/" + word + " --cancel"}
	for _, p := range profiles {
		if p.Default {
			list.Default = cmp.Or(list.Default, p.ID)
		}
		list.Items = append(list.Items, event.ListedProfile{Profile: p, Bind: "/" + word + " --bind " + quote(p.ID)})
	}
	list.Current = cmp.Or(c.Saved().Profile, list.Default)
	return list
}
