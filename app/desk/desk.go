// Package desk is the app as the tray sees it.
package desk

import (
	"os"
	"sync/atomic"

	"linco-tray/app/config"
	"linco-tray/app/feature"
	"linco-tray/app/proc"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/render"
	"linco-tray/bridge/status"
	"linco-tray/tray"
	"linco-tray/tray/autostart"
)

// Page is the local page, as the menu handles it.
type Page interface {
	Serving() bool
	Serve(on bool) error
	Open(fragment string) error
}

type desk struct {
	app       *feature.App
	page      Page
	changes   <-chan struct{}
	autostart atomic.Bool // kept here because drawing must not read the disk
}

// New returns the tray's backend.
func New(a *feature.App, page Page) tray.Backend {
	d := &desk{app: a, page: page, changes: a.PacedChanges()}
	d.autostart.Store(autostart.Enabled())
	return d
}

func (d *desk) State() tray.State {
	a := d.app
	state := tray.State{
		Snapshot: a.Hub.Snapshot(), Problem: a.ConfigProblem(), PageServed: d.page.Serving(), Autostart: d.autostart.Load(),
		TurnNotices: a.Switch(func(s *config.Choices) *bool { return &s.TurnNotices }),
	}
	for _, add := range a.Menu {
		add(&state)
	}
	return state
}

func (d *desk) SetMode(chat string, mode approval.Mode, origin approval.Origin) error {
	if chat == "" {
		return d.app.Hub.SetMode(mode, origin)
	}
	return d.app.Hub.SetModeByID(chat, mode, origin)
}

func (d *desk) StopChat(chat string) error {
	d.app.Hub.StopChat(chat)
	return nil
}

func (d *desk) ContinueInTerminal(chat string) error {
	dir, argv, err := d.app.Hub.HandOver(chat)
	if err != nil {
		return err
	}
	return d.app.Runner.OpenTerminal(d.app.Ctx, dir, argv)
}

func (d *desk) OpenPage(request string) error {
	if request != "" {
		request = "request=" + request
	}
	return d.page.Open(request)
}

func (d *desk) SetAutostart(on bool) error {
	defer func() {
		d.autostart.Store(autostart.Enabled())
		d.app.Hub.Changed()
	}()
	if !on {
		return autostart.Disable()
	}
	exe, err := os.Executable()
	if err != nil {
		return err
	}
	return autostart.Enable(exe, config.HomeArgs(d.app.Config().Home)...)
}

func (d *desk) Changes() <-chan struct{}                  { return d.changes }
func (d *desk) Alerts() <-chan status.Alert               { return d.app.Alerts }
func (d *desk) Plain(markdown string) string              { return render.Plain(markdown) }
func (d *desk) Answer(id string, a approval.Answer) error { return d.app.Hub.Answer(id, a) }
func (d *desk) SetYoloFromChat(on bool) error             { return d.app.Hub.SetYoloFromChat(on) }
func (d *desk) ServePage(on bool) error                   { return d.page.Serve(on) }
func (d *desk) OpenLogs() error                           { return proc.Open(d.app.Config().LogDir()) }
func (d *desk) OpenChanges(chat string) error             { return d.page.Open("view=changes&of=" + chat) }
func (d *desk) OpenFolder(path string) error              { return proc.Open(path) }
func (d *desk) Quit()                                     { d.app.Quit() }
