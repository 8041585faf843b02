package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"linco-tray/app/accounts"
	"linco-tray/app/control"
	"linco-tray/app/desk"
	"linco-tray/app/feature"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
	"linco-tray/tray"
)

// Server answers the hooks for the running app.
type Server struct {
	Sessions
	app      *feature.App
	chats    func() []accounts.Chat
	awaited  sync.Map // the keys of sessions that have taken a chat's reply, and owe it their answer
	followed sync.Map // by chat, the terminal's answer from which it last went on by itself
}

// Add answers the hooks of agents that were started in a terminal.
// chats lists those to which a hook may send its requests. Start Run once the hub is made.
func Add(app *feature.App, chats func() []accounts.Chat, record Recorder) *Server {
	a := &Server{app: app, chats: chats, Sessions: Sessions{
		ctx: app.Ctx, file: filepath.Join(app.Config().DataDir, "terminals.json"), log: app.Log.Logger,
		changed: func() { app.Hub.Changed() }, record: record, unsaved: make(chan struct{}, 1), seen: map[string]*terminal{},
	}}
	a.failed = a.finished
	app.Menu = append(app.Menu, func(s *tray.State) { s.Terminals, s.StopTerminal = a.Terminals(), a.StopTerminal })
	control.HandlePerson(app.Control, AskCall, a.askForTerminal)
	control.HandlePerson(app.Control, FinishedCall, func(_ context.Context, f Finished) (Outcome, error) {
		a.finished(f)
		return Outcome{}, nil
	})
	control.HandlePerson(app.Control, ReportCall, func(ctx context.Context, r Report) (Outcome, error) {
		turn := a.hear(r)
		return Outcome{Stop: r.Event == preToolUse && turn != nil && !turn.mayStep(ctx)}, nil
	})
	control.Handle(app.Control, ChatsCall, func(context.Context, struct{}) (map[string]string, error) {
		labels := map[string]string{}
		for _, c := range a.chats() {
			labels[c.ID] = c.Label
		}
		return labels, nil
	})
	return a
}

func (a *Server) finished(f Finished) {
	notice := desk.TurnNotice(f.Project, f.End)
	f.Text = notice.Title + ": " + notice.Text
	a.hear(f.Report)
	_, awaited := a.awaited.LoadAndDelete(f.Session.key())
	notify := a.app.Choices.Get().TurnNotices
	if notify {
		a.app.Alert(notice)
	}
	if c, ok := a.terminalChat(f.Chat); ok && (notify || awaited) {
		a.app.Hub.Relay(c.Channel, c.Turn, f.Project, f.message(), answerOf(f.Session).encode())
	}
}

// message words a turn's end for the chat. Our own words come first, where no open block of code can swallow them.
func (f Finished) message() string {
	how, text := "finished", f.End.Text
	if f.End.Reason == event.Failed {
		how, text = "failed", render.CodeBlock(f.End.Error)
	}
	from, _ := find(f.Session.Agent)
	return fmt.Sprintf("**%s %s** in a terminal, in %s. Reply to this message to go on.\n\n%s",
		from.Label, how, render.InlineCode(filepath.Base(f.Project)), text)
}

func (a *Server) askForTerminal(ctx context.Context, ask Ask) (Outcome, error) {
	r := ask.Request
	if !slices.Contains([]approval.Kind{approval.Permission, approval.Questions, approval.Plan}, r.Kind) {
		return Outcome{}, errors.New("A terminal cannot ask that.")
	}
	r.Chat, r.Terminal, r.PersonOnly = "", ask.Session.key(), true
	// Withdrawn just before it would expire, so that nobody is told of a denial: the terminal still asks.
	limit := cmp.Or(a.app.Config().Limits.ApprovalTimeout, approval.DefaultTimeout)
	ctx, withdraw := context.WithTimeout(ctx, limit-limit/100)
	defer withdraw()
	stopped := context.Background()
	if turn := a.hear(ask.Report); turn != nil {
		stopped = turn.stopped
	}
	defer context.AfterFunc(stopped, withdraw)()
	var answer approval.Answer
	switch c, paired := a.terminalChat(ask.Chat); {
	case stopped.Err() != nil:
	case paired:
		answer = a.app.Hub.AskIn(ctx, c.Channel, c.Turn, r)
	default:
		answer = a.app.Hub.Ask(ctx, r)
	}
	return Outcome{answer, stopped.Err() != nil}, nil
}

// terminalChat finds the chat that a hook names, if that is still paired.
func (a *Server) terminalChat(id string) (accounts.Chat, bool) {
	for _, c := range a.chats() {
		if c.ID == id {
			return c, true
		}
	}
	return accounts.Chat{}, false
}
