package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/app/update"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/event"
	"linco-tray/bridge/status"
)

// updates joins the updater to the menu, the chats and the command line.
type updates struct {
	update.Updater
	app      *App
	trial    *update.Trial // set if this run is a new build's trial
	switched chan struct{} // receives when automatic checks are turned on or off

	mu         sync.Mutex
	installing bool // also until the last run's update is settled
	available  string
	news       string         // the menu's status line
	fetched    *update.Update // verified, and waiting for the turns to end
	restart    bool           // they have ended
	links      []string       // the accounts that were connected then
}

// Updater returns the updater of this program for a home.
func Updater(cfg *config.Config) update.Updater {
	return update.Updater{Copy: update.Running(), Home: cfg.Home, LogDir: cfg.LogDir()}
}

// addUpdates comes before anything that could start a child. It silences a trial, whose output is for the old build.
func (a *App) addUpdates(cfg *config.Config, opts *Options) {
	u := &updates{Updater: Updater(cfg), app: a, installing: true, trial: update.OnTrial(), switched: make(chan struct{}, 1)}
	if u.trial != nil {
		opts.Console, u.news = nil, "This version is on trial."
	}
	a.updates = u
	a.menu = append(a.menu, u.draw)
	a.commands = append(a.commands, command.Command{
		Name: "update", Aliases: []string{"upgrade"}, Args: update.Usage, About: "Check for a newer linco-tray, or install one", Plan: u.plan,
	})
}

// start takes up what the last run left. Call it before the control socket is served.
func (u *updates) start() {
	a := u.app
	control.Handle(a.control, "update", func(ctx context.Context, r update.Request) (update.Answer, error) {
		return u.answer(ctx, r, nil)
	})
	if u.trial != nil {
		connected := func(s status.Snapshot) bool {
			now := connectedLinks(s)
			return !slices.ContainsFunc(u.trial.Links, func(id string) bool { return !slices.Contains(now, id) })
		}
		a.tasks.Go(func() {
			u.trial.Run(a.ctx, func() bool { return u.await(connected) }, func() bool { return u.await(u.restartable) }, a.quit)
		})
		return
	}
	if err := u.Conclude(u.announce); err != nil {
		a.log.Warn("update", "error", err)
	}
	u.change(func() { u.installing = false })
	if a.hasTray() && u.CanCheck() {
		a.tasks.Go(u.watch)
	}
}

// finish runs when the app has shut down, and restarts it if that was for an update.
func (u *updates) finish(ctx context.Context, err error) error {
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

func (u *updates) installType() string {
	if u.Kind == update.FromSource {
		return "source"
	}
	return "npm" // Linco's only other word, which means a release
}

func (u *updates) change(edit func()) {
	u.mu.Lock()
	edit()
	u.mu.Unlock()
	u.app.hub.Changed()
}

func (u *updates) announce(s update.Status) {
	u.app.log.Info("update", "outcome", s.String())
	u.change(func() { u.news = s.String() })
	title := "Linco Tray was updated"
	if s.State == update.Failed {
		title = "Linco Tray was not updated"
	}
	u.app.alert(status.Alert{Title: title, Text: s.String()})
	if s.Asker != nil {
		u.app.hub.TellIn(s.Asker.Channel, s.Asker.Turn, s.String())
	}
}

func (u *updates) plan(call command.Call) command.Plan {
	r, err := update.Parse(call.Text)
	if err != nil {
		return command.Fail(err)
	}
	return command.Plan{Lane: chat.Background, Run: func(ctx context.Context, t *chat.Turn) (string, error) {
		answer, err := u.answer(ctx, r, t)
		if err == nil && r.Action == update.Install {
			t.Send(event.Result{Command: "update", Data: answer.Install})
		} else if err == nil {
			t.Send(event.Result{Command: "update", Data: answer.Data})
		}
		return answer.Text, err
	}}
}

// answer does what a chat's turn asks for or, if t is nil, someone at this computer.
func (u *updates) answer(ctx context.Context, r update.Request, t *chat.Turn) (update.Answer, error) {
	if r.Action != update.Install {
		name := "/update"
		if t == nil {
			name = "linco-tray update"
		}
		answer, err := u.Look(ctx, r, name)
		if err == nil && r.Action != update.Report {
			u.change(func() { u.available = answer.Newer })
		}
		return answer, err
	}
	up, err := u.Choose(ctx, r)
	if err != nil {
		return update.Answer{}, err
	}
	if up.Needless() {
		return up.Answer(), nil
	}
	if t != nil {
		up.Asker = &update.Asker{Channel: t.Channel().ID, Turn: t.Address()}
		if up.Downgrade() {
			if err := t.Confirm(ctx, "update "+up.Target, approval.Request{
				Tool: "/update", Detail: fmt.Sprintf("Replace linco-tray %s with the older %s?", up.From, up.Target),
				Dangers: []string{"installs an older version, which may lack security fixes"},
			}); err != nil {
				return update.Answer{}, err
			}
		}
	}
	return u.install(ctx, up)
}

// install returns once the release is verified. The restart follows by itself.
func (u *updates) install(ctx context.Context, up *update.Update) (update.Answer, error) {
	a := u.app
	if problem := a.problem.Load(); problem != nil && *problem != "" {
		return update.Answer{}, errors.New("No version could start with the settings as they are. Fix them on the computer, then update.")
	}
	var already bool
	u.change(func() {
		if already = u.installing; !already {
			u.installing, u.news = true, "Downloading "+up.Target+"."
		}
	})
	if already {
		return update.Answer{}, errors.New("An update is already under way. `/update status` or `linco-tray update status` shows how far it is.")
	}
	if err := up.Fetch(ctx); err != nil {
		outcome := up.Status
		outcome.Asker = nil // who gets the error
		u.change(func() { u.installing = false })
		u.announce(outcome)
		return update.Answer{}, err
	}
	answer := up.Answer()
	u.change(func() { u.fetched, u.news = up, answer.Text })
	go func() {
		if u.await(u.restartable) {
			links := connectedLinks(a.hub.Snapshot())
			u.change(func() { u.restart, u.links = true, links })
			a.quit()
		}
	}()
	return answer, nil
}

// await returns true when the condition is met, and false if the app shuts down first.
func (u *updates) await(met func(status.Snapshot) bool) bool {
	ctx, cancel := context.WithCancel(u.app.ctx)
	defer cancel()
	for changes := u.app.hub.Watch(ctx); ; {
		select {
		case <-ctx.Done():
			return false
		case <-changes:
			if met(u.app.hub.Snapshot()) {
				return ctx.Err() == nil
			}
		}
	}
}

// restartable is true when no turn or request would be cut short, and the settings would let the app start again.
func (u *updates) restartable(s status.Snapshot) bool {
	return *u.app.problem.Load() == "" && !s.Busy()
}

func connectedLinks(s status.Snapshot) (ids []string) {
	for _, link := range s.Links {
		if !link.Local && link.State == channel.Connected {
			ids = append(ids, link.ID)
		}
	}
	return ids
}
