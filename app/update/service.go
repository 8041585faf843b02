package update

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/app/feature"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/event"
	"linco-tray/bridge/status"
)

// Service joins the updater to the menu, the chats and the command line.
type Service struct {
	Updater
	app      *feature.App
	trial    *Trial        // set if this run is a new build's trial
	switched chan struct{} // receives when automatic checks are turned on or off

	mu         sync.Mutex
	installing bool // also until the last run's update is settled
	available  string
	news       string   // the menu's status line
	fetched    *Update  // verified, and waiting for the turns to end
	restart    bool     // they have ended
	links      []string // the accounts that were connected then
}

// For returns the updater of this program for a home.
func For(cfg *config.Config) Updater {
	return Updater{Copy: Running(), Home: cfg.Home, LogDir: cfg.LogDir()}
}

// Add must come before anything that could start a child.
func Add(a *feature.App) *Service {
	u := &Service{Updater: For(a.Config()), app: a, installing: true, trial: OnTrial(), switched: make(chan struct{}, 1)}
	if u.trial != nil {
		u.news = "This version is on trial."
	}
	a.Menu = append(a.Menu, u.draw)
	a.Commands = append(a.Commands, command.Command{
		Name: "update", Aliases: []string{"upgrade"}, Args: Usage, About: "Check for a newer linco-tray, or install one", Plan: u.plan,
	})
	return u
}

// IsTrial reports whether this run is a new build's trial, whose output is for the old build and not for a person.
func (u *Service) IsTrial() bool { return u.trial != nil }

// Start takes up what the last run left. Call it before the control socket is served.
func (u *Service) Start() {
	a := u.app
	control.Handle(a.Control, "update", func(ctx context.Context, r Request) (Answer, error) {
		return u.answer(ctx, r, nil)
	})
	if u.trial != nil {
		connected := func(s status.Snapshot) bool {
			now := connectedLinks(s)
			return !slices.ContainsFunc(u.trial.Links, func(id string) bool { return !slices.Contains(now, id) })
		}
		a.Tasks.Go(func() {
			u.trial.Run(a.Ctx, func() bool { return a.Await(a.Ctx, connected) }, func() bool { return a.Await(a.Ctx, u.restartable) }, a.Quit)
		})
		return
	}
	if err := u.Conclude(u.announce); err != nil {
		a.Log.Warn("update", "error", err)
	}
	u.change(func() { u.installing = false })
	if a.HasTray() && u.CanCheck() {
		a.Tasks.Go(u.watch)
	}
}

// Finish runs when the app has shut down, and restarts it if that was for an update.
func (u *Service) Finish(ctx context.Context, err error) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case err != nil:
		return err
	case u.trial != nil:
		return u.trial.End()
	case u.restart:
		return u.fetched.Restart(ctx, u.links)
	case u.fetched != nil:
		u.fetched.Abandon()
	}
	return nil
}

// InstallType is how Linco is told that this copy was installed.
func (u *Service) InstallType() string {
	if u.Kind == FromSource {
		return "source"
	}
	return "npm" // Linco's only other word, which means a release
}

func (u *Service) change(edit func()) {
	u.mu.Lock()
	edit()
	u.mu.Unlock()
	u.app.Hub.Changed()
}

func (u *Service) announce(s Status) {
	u.app.Log.Info("update", "outcome", s.String())
	u.change(func() { u.news = s.String() })
	title := "Linco Tray was updated"
	if s.State == Failed {
		title = "Linco Tray was not updated"
	}
	u.app.Alert(status.Alert{Title: title, Text: s.String()})
	if s.Asker != nil {
		u.app.Hub.TellIn(s.Asker.Channel, s.Asker.Turn, s.String())
	}
}

func (u *Service) plan(call command.Call) command.Plan {
	r, err := Parse(call.Text)
	if err != nil {
		return command.Fail(err)
	}
	return command.Plan{Lane: chat.Background, Run: func(ctx context.Context, t *chat.Turn) (string, error) {
		answer, err := u.answer(ctx, r, t)
		if err == nil && r.Action == Install {
			t.Send(event.Result{Command: "update", Data: answer.Install})
		} else if err == nil {
			t.Send(event.Result{Command: "update", Data: answer.Data})
		}
		return answer.Text, err
	}}
}

// answer does what a chat's turn asks for or, if t is nil, someone at this computer.
func (u *Service) answer(ctx context.Context, r Request, t *chat.Turn) (Answer, error) {
	if r.Action != Install {
		name := "/update"
		if t == nil {
			name = "linco-tray update"
		}
		answer, err := u.Look(ctx, r, name)
		if err == nil && r.Action != Report {
			u.change(func() { u.available = answer.Newer })
		}
		return answer, err
	}
	up, err := u.Choose(ctx, r)
	if err != nil {
		return Answer{}, err
	}
	if up.Needless() {
		return up.Answer(), nil
	}
	if t != nil {
		up.Asker = &Asker{Channel: t.Channel().ID, Turn: t.Address()}
		if up.Downgrade() {
			if err := t.Confirm(ctx, "update "+up.Target, approval.Request{
				Tool: "/update", Detail: fmt.Sprintf("Replace linco-tray %s with the older %s?", up.From, up.Target),
				Dangers: []string{"installs an older version, which may lack security fixes"},
			}); err != nil {
				return Answer{}, err
			}
		}
	}
	return u.install(ctx, up)
}

// install returns once the release is verified. The restart follows by itself.
func (u *Service) install(ctx context.Context, up *Update) (Answer, error) {
	a := u.app
	if a.ConfigProblem() != "" {
		return Answer{}, errors.New("No version could start with the settings as they are. Fix them on the computer, then update.")
	}
	var already bool
	u.change(func() {
		if already = u.installing; !already {
			u.installing, u.news = true, "Downloading "+up.Target+"."
		}
	})
	if already {
		return Answer{}, errors.New("An update is already under way. `/update status` or `linco-tray update status` shows how far it is.")
	}
	if err := up.Fetch(ctx); err != nil {
		outcome := up.Status
		outcome.Asker = nil // who gets the error
		u.change(func() { u.installing = false })
		u.announce(outcome)
		return Answer{}, err
	}
	answer := up.Answer()
	u.change(func() { u.fetched, u.news = up, answer.Text })
	go func() {
		if a.Await(a.Ctx, u.restartable) {
			links := connectedLinks(a.Hub.Snapshot())
			u.change(func() { u.restart, u.links = true, links })
			a.Quit()
		}
	}()
	return answer, nil
}

// restartable is true when no turn or request would be cut short, and the settings would let the app start again.
func (u *Service) restartable(s status.Snapshot) bool {
	return u.app.ConfigProblem() == "" && !s.Busy()
}

func connectedLinks(s status.Snapshot) (ids []string) {
	for _, link := range s.Links {
		if !link.Local && link.State == channel.Connected {
			ids = append(ids, link.ID)
		}
	}
	return ids
}
