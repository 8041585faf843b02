package languages

import (
	"context"
	"errors"
	"os"
	"strings"

	"linco-tray/app/control"
	"linco-tray/app/feature"
	"linco-tray/app/trust"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/render"
	"linco-tray/bridge/status"
	"linco-tray/lsp"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/tray"
)

// Shared are the running app's servers, which every chat, terminal and editor uses.
type Shared struct {
	*Service
	app    *feature.App
	trust  *trust.Gate
	agents chatAgents
}

// Add offers the servers in the menu, in chats and on the control socket. Call it before the hub is made.
func Add(a *feature.App, gate *trust.Gate) *Shared {
	home := a.Config().Home
	l := &Shared{app: a, trust: gate, agents: newChatAgents(home)}
	l.Service = NewService(lsp.Options{Home: home, Runner: a.Runner, Trust: gate, Changed: func() { a.Hub.Changed() }}, a.Config().DataDir, l.tell)
	gate.OnRevoke(l.StopUntrusted)
	a.Menu = append(a.Menu, l.draw)
	a.Commands = append(a.Commands, command.Command{
		Name: "lsp", Args: "[status|policy|audit|install ID|warmup ID]", About: "Show or prepare the project's language servers", Plan: l.plan,
	})
	control.Handle(a.Control, Call, l.answer)
	return l
}

// Run repairs what a crash left half written, and ends the servers with the app.
func (l *Shared) Run() {
	a := l.app
	l.Recover(a.Ctx)
	<-a.Ctx.Done()
	l.Close()
}

func (l *Shared) tell(news status.Alert) {
	l.app.Log.Warn(news.Title, "detail", news.Text)
	l.app.Alert(news)
}

func (l *Shared) answer(ctx context.Context, r Request) (Reply, error) {
	who, err := l.identify(ctx, &r)
	if err != nil {
		return Reply{Fault: fault.Public(err)}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.app.Ctx, cancel)()
	reply := l.Do(ctx, r, who)
	// A batch that the shutdown cut short can look like an answer. A write's own outcome is always true.
	reply.Stopping = l.app.Ctx.Err() != nil && (reply.Fault != nil || !r.Writes())
	return reply, nil
}

func (l *Shared) plan(call command.Call) command.Plan {
	return command.Plan{Lane: chat.Background, Run: func(ctx context.Context, t *chat.Turn) (string, error) {
		roots := t.Chat().Roots()
		if disk.Within(roots.Runtime, roots.Project) {
			_ = os.MkdirAll(roots.Project, 0o700) // the chat's own workspace comes with its first prompt; Command reports a failure
		}
		text, err := l.Command(ctx, roots.Project, strings.Fields(call.Text)...)
		if err != nil {
			return "", errors.New(fault.Public(err).Sentence())
		}
		return render.CodeBlock(text), nil
	}}
}

func (l *Shared) draw(state *tray.State) {
	menu := &tray.Languages{
		Trusted: l.trust.Listed(),
		Revoke:  func(dir string) error { return l.trust.RevokeBy(approval.Origin{Local: true, Via: "menu"}, dir) },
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
