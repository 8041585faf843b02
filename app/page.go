package app

import (
	"cmp"
	"path/filepath"
	"slices"

	"linco-tray/app/agents"
	"linco-tray/app/changes"
	"linco-tray/app/config"
	"linco-tray/app/feature"
	"linco-tray/app/hooks"
	"linco-tray/app/proc"
	"linco-tray/app/trust"
	"linco-tray/app/web"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/page"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/event"
	"linco-tray/bridge/status"
)

// pageBackend is the app as the test page sees it.
type pageBackend struct {
	*chat.Hub
	*hooks.Sessions
	app      *feature.App
	agents   *agents.Set
	trust    *trust.Gate
	commands *command.Table
	changes  *changes.Changes
}

func (b pageBackend) LatestChanges(id, dir string) string { return b.changes.Latest(id, dir) }

func (b pageBackend) Roster() *chat.Roster {
	accounts := []channel.Address{page.Chat{}.Address()}
	for _, a := range b.app.Config().Accounts {
		accounts = append(accounts, channel.Address{Channel: a.Channel, Account: a.Name})
	}
	return b.Hub.Roster(accounts)
}

// chatsAndTerminals lists all that may have changed a project, latest first.
func (b pageBackend) chatsAndTerminals() []status.Chat {
	all := b.Roster().Chats(b.Snapshot().Chats, nil)
	for _, t := range b.Terminals() {
		all = append(all, status.Chat{ID: t.ID, Title: "Terminal: " + cmp.Or(t.Title, t.Agent), Project: t.Project, Active: t.Active})
	}
	slices.SortStableFunc(all, func(a, b status.Chat) int { return b.Active.Compare(a.Active) })
	return all
}

func (b pageBackend) Trusted(dir string) bool { return b.trust.Trusted(dir) }

func (b pageBackend) Trust(dir string, origin approval.Origin) error {
	return b.trust.GrantBy(origin, []string{dir})
}

func (b pageBackend) Decisions() ([]approval.Record, error) { return b.app.Audit.Records() }

func (b pageBackend) Commands(chat channel.Address) (options []event.Option) {
	for _, installed := range b.agents.Installed() {
		if installed.Info().Name != chat.Agent {
			continue
		}
		for _, c := range b.commands.Commands(installed) {
			options = append(options, event.Option{Command: "/" + c.Name, Label: c.Usage(), Description: c.About})
		}
	}
	return append(options, b.commands.AgentOptions(b.AgentCommands(chat))...)
}

func (b pageBackend) KeyFile() string {
	return filepath.Join(b.app.Config().DataDir, "page", "key")
}

func (b pageBackend) Agents() []agent.Info {
	var infos []agent.Info
	for _, installed := range b.agents.Installed() {
		infos = append(infos, installed.Info())
	}
	return infos
}

// localPage serves the page where the settings say.
type localPage struct {
	*web.Server
	app *feature.App
}

func newLocalPage(backend pageBackend) *localPage {
	a := backend.app
	chats := page.New(filepath.Join(a.Config().DataDir, "page"), a.Log.Logger)
	a.Hub.Attach(chats)
	server := web.New(backend, chats, a.Log.Logger)
	server.AddView(backend.changes.View(backend.chatsAndTerminals))
	return &localPage{server, a}
}

func (p *localPage) Serve(on bool) error {
	defer p.app.Hub.Changed()
	if !on {
		p.TurnOff()
		return nil
	}
	settings := p.app.Config().Page
	return p.Start(settings.Host, settings.Port)
}

// SignInURL serves the page, and returns an address that signs one browser in. It must not be logged.
func (p *localPage) SignInURL(fragment string) (string, error) {
	if err := p.Serve(true); err != nil {
		return "", err
	}
	return p.URL(fragment), nil
}

func (p *localPage) Open(fragment string) error {
	url, err := p.SignInURL(fragment)
	if err != nil {
		return err
	}
	return proc.Open(url)
}

// follow applies a change of the page's settings, and otherwise leaves it as the menu has set it.
func (p *localPage) follow(old, now config.Page) error {
	serve := p.Serving()
	if old.Enabled != now.Enabled {
		serve = now.Enabled
	}
	if old.Host != now.Host || old.Port != now.Port {
		p.Stop()
	}
	return p.Serve(serve)
}
