package app

import (
	"path/filepath"

	"linco-tray/app/config"
	"linco-tray/app/proc"
	"linco-tray/app/web"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel/page"
	"linco-tray/bridge/chat"
)

// pageBackend is the app as the test page sees it.
type pageBackend struct {
	*chat.Hub
	app *App
}

func (b pageBackend) KeyFile() string {
	return filepath.Join(b.app.config.Load().DataDir, "page", "key")
}

func (b pageBackend) Agents() []agent.Info {
	var infos []agent.Info
	for _, installed := range b.app.installedAgents() {
		infos = append(infos, installed.Info())
	}
	return infos
}

func (a *App) addPage(cfg *config.Config) {
	chats := page.New(filepath.Join(cfg.DataDir, "page"), a.log.Logger)
	a.hub.Attach(chats)
	a.page = web.New(pageBackend{a.hub, a}, chats, a.log.Logger)
}

func (a *App) servePage(on bool) error {
	defer a.hub.Changed()
	if !on {
		a.page.Stop()
		return nil
	}
	settings := a.config.Load().Page
	return a.page.Start(settings.Host, settings.Port)
}

// pageURL serves the page, and returns an address that signs one browser in. It must not be logged.
func (a *App) pageURL(fragment string) (string, error) {
	if err := a.servePage(true); err != nil {
		return "", err
	}
	return a.page.URL(fragment), nil
}

func (a *App) openPage(fragment string) error {
	url, err := a.pageURL(fragment)
	if err != nil {
		return err
	}
	return proc.Open(url)
}

// followPage applies a change of the page's settings, and otherwise leaves it as the menu has set it.
func (a *App) followPage(old, now config.Page) error {
	serve := a.page.Serving()
	if old.Enabled != now.Enabled {
		serve = now.Enabled
	}
	if old.Host != now.Host || old.Port != now.Port {
		a.page.Stop()
	}
	return a.servePage(serve)
}
