package update

import (
	"time"

	"linco-tray/app/config"
	"linco-tray/bridge/nudge"
	"linco-tray/bridge/status"
	"linco-tray/tray"
)

const (
	checkEvery = 24 * time.Hour
	// checkRetry is for a login that comes before the network.
	checkRetry = time.Hour
)

func (u *Service) draw(state *tray.State) {
	u.mu.Lock()
	menu := &tray.Updates{Current: u.Version, Available: u.available, Status: u.news, Busy: u.installing}
	u.mu.Unlock()
	state.Updates = menu
	if err := u.Declines(); err != nil {
		menu.Status = err.Error()
	} else {
		menu.Install = u.installClicked
	}
	if !u.CanCheck() {
		return
	}
	menu.Check = u.checkClicked
	saved := u.app.Switch(func(s *config.Choices) *bool { return &s.CheckUpdates })
	menu.Automatic = &tray.Switch{On: saved.On, Set: func(on bool) error {
		err := saved.Set(on)
		nudge.Send(u.switched)
		return err
	}}
}

func (u *Service) installClicked(version string) error {
	up, err := u.Choose(u.app.Ctx, Request{Action: Install, Version: version})
	if err != nil {
		return err
	}
	if _, err = u.install(u.app.Ctx, up); err != nil && up.State == Failed {
		return nil // already announced
	}
	return err
}

func (u *Service) checkClicked() error {
	newer, err := u.check()
	if err == nil {
		u.sayFound(newer)
	}
	return err
}

func (u *Service) check() (newer string, err error) {
	answer, err := u.answer(u.app.Ctx, Request{Action: Check}, nil)
	return answer.Newer, err
}

func (u *Service) sayFound(newer string) {
	alert := status.Alert{Title: "Linco Tray " + newer + " is available", Text: "Install it from Updates in the tray menu."}
	if newer == "" {
		alert = status.Alert{Title: "Linco Tray is up to date", Text: "This is version " + u.Version + "."}
	} else if err := u.Declines(); err != nil {
		alert.Text = err.Error()
	}
	u.app.Alert(alert)
}

// watch checks daily while the switch is on, and has no timer while it is off. It never installs.
func (u *Service) watch() {
	for said := ""; ; {
		var next <-chan time.Time
		if u.app.Choices.Get().CheckUpdates {
			newer, err := u.check()
			wait := checkEvery
			if err != nil {
				u.app.Log.Info("cannot check for updates", "error", err)
				wait = checkRetry
			} else if newer != "" && newer != said {
				said = newer
				u.sayFound(newer)
			}
			next = time.After(wait)
		}
		select {
		case <-u.app.Ctx.Done():
			return
		case <-u.switched:
		case <-next:
		}
	}
}
