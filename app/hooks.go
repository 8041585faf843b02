package app

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"linco-tray/app/bots"
	"linco-tray/app/control"
	"linco-tray/app/hooks"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
)

// addHooks answers the hooks of agents that were started in a terminal.
func (a *App) addHooks() {
	control.Handle(a.control, hooks.AskCall, a.askForTerminal)
	control.Handle(a.control, hooks.FinishedCall, func(_ context.Context, f hooks.Finished) (struct{}, error) {
		if a.settings.get().TurnNotices {
			notice := turnNotice(f.Project, f.End)
			a.alert(notice)
			if c, ok := a.terminalChat(f.Chat); ok {
				a.hub.TellIn(c.Channel, c.Turn, chat.Code(notice.Title+": "+notice.Text))
			}
		}
		return struct{}{}, nil
	})
	control.Handle(a.control, hooks.ChatsCall, func(context.Context, struct{}) (map[string]string, error) {
		labels := map[string]string{}
		for _, c := range a.bots.Chats() {
			labels[c.ID] = c.Label
		}
		return labels, nil
	})
}

func (a *App) askForTerminal(ctx context.Context, ask hooks.Ask) (approval.Answer, error) {
	r := ask.Request
	if !slices.Contains([]approval.Kind{approval.Permission, approval.Questions, approval.Plan}, r.Kind) {
		return approval.Answer{}, errors.New("A terminal cannot ask that.")
	}
	r.Chat, r.PersonOnly = "", true
	// Withdrawn just before it would expire, so that nobody is told of a denial: the terminal still asks.
	limit := cmp.Or(a.config.Load().Limits.ApprovalTimeout, approval.DefaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, limit-limit/100)
	defer cancel()
	if c, ok := a.terminalChat(ask.Chat); ok {
		return a.hub.AskIn(ctx, c.Channel, c.Turn, r), nil
	}
	return a.hub.Ask(ctx, r), nil
}

// terminalChat finds the chat that a hook names, if that is still paired.
func (a *App) terminalChat(id string) (bots.Chat, bool) {
	for _, c := range a.bots.Chats() {
		if c.ID == id {
			return c, true
		}
	}
	return bots.Chat{}, false
}
