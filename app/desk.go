package app

import (
	"os"
	"sync/atomic"

	"linco-tray/app/config"
	"linco-tray/app/proc"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel/telegram"
	"linco-tray/bridge/status"
	"linco-tray/tray"
	"linco-tray/tray/autostart"
)

// desk is the app as the tray sees it.
type desk struct {
	app       *App
	changes   <-chan struct{}
	autostart atomic.Bool // kept here because drawing must not read the disk
}

func (a *App) newDesk() *desk {
	d := &desk{app: a, changes: a.pacedChanges()}
	d.autostart.Store(autostart.Enabled())
	return d
}

func (d *desk) State() tray.State {
	a := d.app
	state := tray.State{
		Snapshot: a.hub.Snapshot(), Problem: *a.problem.Load(), PageServed: a.page.Serving(), Autostart: d.autostart.Load(),
		TurnNotices: a.menuSwitch(func(s *settings) *bool { return &s.TurnNotices }),
	}
	for _, add := range a.menu {
		add(&state)
	}
	return state
}

// menuSwitch draws one of the settings as a checkbox.
func (a *App) menuSwitch(field func(*settings) *bool) *tray.Switch {
	current := a.settings.get()
	return &tray.Switch{On: *field(&current), Set: func(on bool) error {
		defer a.hub.Changed()
		return a.settings.change(func(s *settings) { *field(s) = on })
	}}
}

func (d *desk) SetMode(chat string, mode approval.Mode, origin approval.Origin) error {
	if chat == "" {
		return d.app.hub.SetMode(mode, origin)
	}
	return d.app.hub.SetModeByID(chat, mode, origin)
}

func (d *desk) StopChat(chat string) error {
	d.app.hub.StopChat(chat)
	return nil
}

func (d *desk) OpenPage(request string) error {
	if request != "" {
		request = "request=" + request
	}
	return d.app.openPage(request)
}

func (d *desk) SetAutostart(on bool) error {
	defer func() {
		d.autostart.Store(autostart.Enabled())
		d.app.hub.Changed()
	}()
	if !on {
		return autostart.Disable()
	}
	exe, err := os.Executable()
	if err != nil {
		return err
	}
	return autostart.Enable(exe, config.HomeArgs(d.app.config.Load().Home)...)
}

func (d *desk) Changes() <-chan struct{}                  { return d.changes }
func (d *desk) Alerts() <-chan status.Alert               { return d.app.alerts }
func (d *desk) Plain(markdown string) string              { return telegram.Plain(markdown) }
func (d *desk) Answer(id string, a approval.Answer) error { return d.app.hub.Answer(id, a) }
func (d *desk) SetYoloFromChat(on bool) error             { return d.app.hub.SetYoloFromChat(on) }
func (d *desk) ServePage(on bool) error                   { return d.app.servePage(on) }
func (d *desk) OpenLogs() error                           { return proc.Open(d.app.config.Load().LogDir()) }
func (d *desk) Quit()                                     { d.app.quit() }
