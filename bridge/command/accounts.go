package command

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

func (tb *Table) planAccounts(call Call) Plan {
	a, err := parse(call, "channel=")
	channel := cmp.Or(a.flags["channel"], call.Chat.Address().Channel)
	plan := Plan{Lane: chat.Background, Empty: event.Result{Command: "accounts", Data: event.Accounts{Channel: channel}}}
	if err != nil {
		return plan.failing(err)
	}
	plan.Run = func(_ context.Context, t *chat.Turn) (string, error) {
		ids, err := tb.accounts.IDs(channel)
		if err != nil {
			return "", err
		}
		t.Send(event.Result{Command: "accounts", Data: event.Accounts{Channel: channel, IDs: ids}})
		return fmt.Sprintf("Accounts on %s: %s.", render.InlineCode(channel), codeOr(strings.Join(ids, ", "), "none")), nil
	}
	return plan
}

// planRemoveAccount runs inline, because the platform closes the socket right after it has asked.
func (tb *Table) planRemoveAccount(call Call) Plan {
	a, err := parse(call, "account=", "agent=", "channel=")
	if err != nil {
		return Fail(err)
	}
	own := call.Chat.Address()
	channel, agent := cmp.Or(a.flags["channel"], own.Channel), strings.ToLower(cmp.Or(a.flags["agent"], own.Agent))
	account := cmp.Or(a.flags["account"], strings.Join(a.words, " "), own.Account)
	return Plan{Lane: chat.Inline, Run: func(_ context.Context, t *chat.Turn) (string, error) {
		if !t.Channel().Local && (channel != own.Channel || agent != own.Agent || account != own.Account) {
			return "", fmt.Errorf("A chat can remove only its own account, %s. For another, run `linco-tray remove-account` on the computer.", render.InlineCode(own.Account))
		}
		if err := tb.accounts.Remove(channel, agent, account); err != nil {
			return "", err
		}
		return "The account " + render.InlineCode(account) + " was removed from the computer.", nil
	}}
}
