// Package app wires the parts together. Start-up reads top to bottom in Run; each feature is a package below.
package app

import (
	"context"
	"crypto/x509"
	"io"
	"log/slog"
	"os"
	"sync"

	"linco-tray/app/accounts"
	"linco-tray/app/agents"
	"linco-tray/app/audit"
	"linco-tray/app/awake"
	"linco-tray/app/changes"
	"linco-tray/app/choices"
	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/app/desk"
	"linco-tray/app/feature"
	"linco-tray/app/hooks"
	"linco-tray/app/languages"
	"linco-tray/app/logs"
	"linco-tray/app/proc"
	"linco-tray/app/schedules"
	"linco-tray/app/speech"
	"linco-tray/app/trust"
	"linco-tray/app/update"
	"linco-tray/app/upkeep"
	"linco-tray/app/version"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/nudge"
	"linco-tray/bridge/status"
	"linco-tray/tray"
)

// Options say how to run.
type Options struct {
	Headless bool // no tray, even where there is a desktop
	Page     bool // serve the test page
	Welcome  bool // open the test page if there is no account
	// Console is the terminal of the person who started the app, or nil. Only it may be shown the page's token.
	Console io.Writer
}

// running is one instance, with the features that a reload or the control socket must reach.
type running struct {
	*feature.App
	agents   *agents.Set
	accounts *accounts.Manager
	trust    *trust.Gate
	page     *localPage

	reloadMu sync.Mutex // held for a whole reload
}

// Run runs the app until ctx ends or the person quits. Call it on the main goroutine, which the tray needs.
func Run(ctx context.Context, opts Options) (err error) {
	home, err := config.Home()
	if err != nil {
		return err
	}
	a := &running{App: &feature.App{Alerts: make(chan status.Alert, 16)}}
	a.Reload, a.agents = a.reload, agents.New(a.App)
	a.HasTray = sync.OnceValue(func() bool { return !opts.Headless && tray.Available() })
	a.Ctx, a.Quit = context.WithCancel(ctx)
	defer a.Quit()

	cfg, configErr := config.Load(home)
	if configErr != nil {
		// At login nobody would see the error, so a tray starts anyway and shows it.
		if !a.HasTray() {
			return configErr
		}
		cfg = config.Defaults(home)
	}
	a.SetConfig(cfg)
	if len(cfg.Accounts) > 0 {
		// Go reads the system's authorities once. Begun now, that overlaps the start instead of holding up the first handshake.
		go x509.SystemCertPool() //nolint:errcheck // the handshake reports it
	}
	updates := update.Add(a.App)
	if updates.IsTrial() {
		opts.Console = nil
	}
	defer func() { err = updates.Finish(ctx, err) }() // last of all: it may restart the program
	if a.Control, err = control.Listen(home, cfg.DataDir); err != nil {
		return err
	}
	defer a.Control.Close()
	if a.Log, err = logs.Open(cfg.LogDir(), cfg.LogLevel, cfg.Secrets()); err != nil {
		return err
	}
	defer a.Log.Close()
	slog.SetDefault(a.Log.Logger) // for libraries that log by themselves
	a.Runner = proc.New(proc.Options{Home: home, Hide: cfg.Secrets(), Log: a.Log.Logger})
	defer a.Runner.Close()
	// Before any chat resumes: an agent left over from a crash may still be working on its conversation.
	a.Runner.Sweep()

	a.Choices = choices.Open(home, a.Log.Logger)
	a.trust = trust.NewGate(a.App)
	a.Audit = audit.Open(cfg.DataDir, a.Log, a.Alert)
	defer a.Audit.Close()

	servers := languages.Add(a.App, a.trust)
	runSchedule := schedules.Add(a.App)
	secrets := a.agents.Secrets()
	changed := changes.Add(a.App, a.trust.Need, secrets.Hider)
	terminals := hooks.Add(a.App, func() []accounts.Chat { return a.accounts.Chats() }, changed.RecordTerminal)
	stored := make(chan struct{}, 1)
	userHome, _ := os.UserHomeDir()
	commands := command.New(accounts.Editor{Home: home}, version.Version, a.Commands...)
	a.Hub, err = chat.New(chat.Deps{
		Home: cfg.DataDir, UserHome: userHome, ConfigHome: home, Own: []string{config.File(home)}, Log: a.Log.Logger,
		Modes: a.Choices.Get().Modes, SaveModes: a.Choices.SetModes,
		Commands: commands.Job, Replies: terminals.Reply, Transcribe: speech.For(a.App),
		Trust: a.trust, Tooling: servers, Filter: secrets.Filter, Expected: changed.Prepare, Hooks: append(a.Hooks, command.OfferProjects),
		// Read for each new chat, so that choosing a profile interrupts no other.
		Profile: func(chat channel.Address) string { return a.Config().Profile(chat) },
		Audit:   a.trust.RecordAnswer, Alert: a.Alert,
		Finished: func(f chat.Finished) { desk.Finished(a.App, f) }, Stored: func() { nudge.Send(stored) },
	}, a.hubConfig(cfg))
	if err != nil {
		return err
	}
	defer a.Tasks.Wait()
	defer a.Hub.Close()
	defer a.Quit()

	a.accounts = accounts.New(a.App, a.agents, updates)
	a.accounts.Connect(cfg)
	if a.SetConfigProblem(configErr); configErr == nil {
		a.accounts.EndOrphanedYolo(cfg)
	}
	a.page = newLocalPage(pageBackend{a.Hub, &terminals.Sessions, a.App, a.agents, a.trust, commands, changed})
	a.accounts.Offer(a.page.Server, a.page.Open)
	defer a.page.Stop()
	a.page.Resume(cfg.Page.Host, cfg.Page.Port)
	if err := a.greet(cfg, opts); err != nil {
		return err
	}
	awake.Add(a.App, terminals.Working)
	updates.Start()
	control.HandleApp(a.Control, controlled{a})
	a.Control.Serve(func(pid int) bool { return a.Runner.Owner(pid) != nil })
	a.Log.Info("started", "version", version.Version, "accounts", len(cfg.Accounts), "tray", a.HasTray())
	defer a.Log.Info("stopping")

	a.Runner.Warm()
	a.Tasks.Go(servers.Run)
	a.Tasks.Go(func() { changed.Run(a.App) })
	a.Tasks.Go(runSchedule)
	a.Tasks.Go(terminals.Run)
	a.Tasks.Go(func() { a.watchConfig(home) })
	a.Tasks.Go(func() { a.trust.OfferKnownProjects(a.agents.Installed) })
	a.Tasks.Go(func() { upkeep.PruneAttachments(a.App, stored) })
	a.Tasks.Go(func() { upkeep.RemoveUnfinished(cfg.DataDir) })
	a.Tasks.Go(func() { upkeep.ReturnMemory(a.App) })

	if a.HasTray() {
		tray.Run(a.Ctx, desk.New(a.App, a.page), a.Log.Logger)
	}
	<-a.Ctx.Done()
	return nil
}
