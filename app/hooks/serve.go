package hooks

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"linco-tray/app/accounts"
	"linco-tray/app/control"
	"linco-tray/app/desk"
	"linco-tray/app/feature"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/render"
	"linco-tray/bridge/status"
)

// server answers the hooks for the running app.
type server struct {
	*feature.App
	chats    func() []accounts.Chat
	sessions *Sessions
}

// Add answers the hooks of agents that were started in a terminal.
// chats lists those to which a hook may send its requests.
func Add(app *feature.App, chats func() []accounts.Chat) *Sessions {
	a := server{app, chats, &Sessions{}}
	control.Handle(a.Control, AskCall, a.askForTerminal)
	control.Handle(a.Control, FinishedCall, func(_ context.Context, f Finished) (struct{}, error) {
		notice := desk.TurnNotice(f.Project, f.End)
		a.sessions.note(f.Session, status.Terminal{Project: f.Project, News: notice.Title + ": " + notice.Text})
		a.Hub.Changed()
		if a.Choices.Get().TurnNotices {
			a.Alert(notice)
			if c, ok := a.terminalChat(f.Chat); ok {
				a.Hub.TellIn(c.Channel, c.Turn, render.InlineCode(notice.Title+": "+notice.Text))
			}
		}
		return struct{}{}, nil
	})
	control.Handle(a.Control, ChatsCall, func(context.Context, struct{}) (map[string]string, error) {
		labels := map[string]string{}
		for _, c := range a.chats() {
			labels[c.ID] = c.Label
		}
		return labels, nil
	})
	return a.sessions
}

func (a server) askForTerminal(ctx context.Context, ask Ask) (approval.Answer, error) {
	r := ask.Request
	if !slices.Contains([]approval.Kind{approval.Permission, approval.Questions, approval.Plan}, r.Kind) {
		return approval.Answer{}, errors.New("A terminal cannot ask that.")
	}
	r.Chat, r.PersonOnly = "", true
	a.sessions.note(ask.Session, status.Terminal{Project: r.Project, News: "Last asked: " + r.Title(), Asking: true})
	// Withdrawn just before it would expire, so that nobody is told of a denial: the terminal still asks.
	limit := cmp.Or(a.Config().Limits.ApprovalTimeout, approval.DefaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, limit-limit/100)
	defer cancel()
	if c, ok := a.terminalChat(ask.Chat); ok {
		return a.Hub.AskIn(ctx, c.Channel, c.Turn, r), nil
	}
	return a.Hub.Ask(ctx, r), nil
}

// terminalChat finds the chat that a hook names, if that is still paired.
func (a server) terminalChat(id string) (accounts.Chat, bool) {
	for _, c := range a.chats() {
		if c.ID == id {
			return c, true
		}
	}
	return accounts.Chat{}, false
}
