package app

import (
	"context"
	"errors"
	"os"
	"strings"

	"linco-tray/app/control"
	"linco-tray/app/languages"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/status"
	"linco-tray/lsp"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/tray"
)

// languageServers are the servers that every chat, terminal and editor shares.
type languageServers struct {
	*languages.Service
	app   *App
	seats seats
}

func (a *App) addLanguageServers(home string) *languageServers {
	l := &languageServers{app: a, seats: newSeats(home)}
	l.Service = languages.NewService(lsp.Options{Home: home, Runner: a.runner, Trust: a.trust, Changed: func() { a.hub.Changed() }}, a.config.Load().DataDir, l.tell)
	a.trust.revoked = append(a.trust.revoked, l.StopUntrusted)
	a.menu = append(a.menu, l.draw)
	a.commands = append(a.commands, command.Command{
		Name: "lsp", Args: "[status|policy|audit|install ID|warmup ID]", About: "Show or prepare the project's language servers", Plan: l.plan,
	})
	control.Handle(a.control, languages.Call, l.answer)
	return l
}

// run repairs what a crash left half written, and ends the servers with the app.
func (l *languageServers) run() {
	a := l.app
	l.Recover(a.ctx)
	<-a.ctx.Done()
	l.Close()
}

func (l *languageServers) tell(news status.Alert) {
	l.app.log.Warn(news.Title, "detail", news.Text)
	l.app.alert(news)
}

func (l *languageServers) answer(ctx context.Context, r languages.Request) (languages.Reply, error) {
	who, err := l.identify(ctx, &r)
	if err != nil {
		return languages.Reply{Fault: fault.Public(err)}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.app.ctx, cancel)()
	reply := l.Do(ctx, r, who)
	// A batch that the shutdown cut short can look like an answer. A write's own outcome is always true.
	reply.Stopping = l.app.ctx.Err() != nil && (reply.Fault != nil || !r.Writes())
	return reply, nil
}

func (l *languageServers) plan(call command.Call) command.Plan {
	return command.Plan{Lane: chat.Background, Run: func(ctx context.Context, t *chat.Turn) (string, error) {
		roots := t.Chat().Roots()
		if disk.Within(roots.Runtime, roots.Project) {
			_ = os.MkdirAll(roots.Project, 0o700) // the chat's own workspace comes with its first prompt; Command reports a failure
		}
		text, err := l.Command(ctx, roots.Project, strings.Fields(call.Text)...)
		if err != nil {
			return "", errors.New(fault.Public(err).Sentence())
		}
		return chat.Block(text), nil
	}}
}

func (l *languageServers) draw(state *tray.State) {
	menu := &tray.Languages{
		Trusted: l.app.trust.listed(),
		Revoke:  func(dir string) error { return l.app.trust.revokeBy(approval.Origin{Local: true, Via: "menu"}, dir) },
		Stop: func(s tray.Server) error {
			l.Stop(s.ID, s.Project)
			return nil
		},
	}
	now := l.Snapshot()
	for _, running := range now.Servers {
		server := tray.Server{ID: running.ID, Project: running.Root}
		if running.Starting {
			server.State = "starting"
		}
		menu.Servers = append(menu.Servers, server)
	}
	for _, install := range now.Installs {
		menu.Installs = append(menu.Installs, tray.Install{ID: install.Recipe, Progress: install.Step})
	}
	state.Languages = menu
}
