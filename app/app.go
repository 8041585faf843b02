// Package app wires the parts together. Start-up reads top to bottom in Run; each feature has a file of its own here.
package app

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	"linco-tray/app/bots"
	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/app/logs"
	"linco-tray/app/proc"
	"linco-tray/app/version"
	"linco-tray/app/web"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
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

// App is one running instance.
type App struct {
	ctx     context.Context // ends when the app begins to shut down
	quit    context.CancelFunc
	tasks   sync.WaitGroup
	hasTray func() bool // waits for the desktop, which the accounts need not

	log      *logs.Log
	runner   *proc.Runner
	control  *control.Server
	settings *settingsFile
	trust    *trustGate
	audit    *auditFile
	hub      *chat.Hub
	page     *web.Server
	alerts   chan status.Alert
	bots     *bots.Bots
	stored   chan struct{} // receives when attachments have been saved
	updates  *updates

	// Features add to these before the hub starts.
	commands []command.Command
	menu     []func(*tray.State)

	config  atomic.Pointer[config.Config]
	agents  atomic.Pointer[map[string]builtAgent]
	problem atomic.Pointer[string] // why the config file is not in force

	reloadMu sync.Mutex // guards the rest, and is held for a whole reload
	accounts map[string]runningAccount
}

// Run runs the app until ctx ends or the person quits. Call it on the main goroutine, which the tray needs.
func Run(ctx context.Context, opts Options) (err error) {
	home, err := config.Home()
	if err != nil {
		return err
	}
	a := &App{alerts: make(chan status.Alert, 16), stored: make(chan struct{}, 1)}
	a.hasTray = sync.OnceValue(func() bool { return !opts.Headless && tray.Available() })
	a.ctx, a.quit = context.WithCancel(ctx)
	defer a.quit()

	cfg, configErr := config.Load(home)
	if configErr != nil {
		// At login nobody would see the error, so a tray starts anyway and shows it.
		if !a.hasTray() {
			return configErr
		}
		cfg = config.Defaults(home)
	}
	a.config.Store(cfg)
	a.addUpdates(cfg, &opts)
	defer func() { err = a.updates.finish(ctx, err) }() // last of all: it may restart the program
	if a.control, err = control.Listen(home, cfg.DataDir); err != nil {
		return err
	}
	defer a.control.Close()
	if a.log, err = logs.Open(cfg.LogDir(), cfg.LogLevel, cfg.Secrets()); err != nil {
		return err
	}
	defer a.log.Close()
	slog.SetDefault(a.log.Logger) // for libraries that log by themselves
	a.runner = proc.New(proc.Options{Home: home, Hide: cfg.Secrets(), Log: a.log.Logger})
	defer a.runner.Close()
	// Before any chat resumes: an agent left over from a crash may still be working on its conversation.
	a.runner.Sweep()

	a.settings = openSettings(home, a.log.Logger)
	a.trust = a.openTrust(home)
	a.audit = a.openAudit(cfg.DataDir)
	defer a.audit.Close()

	languages := a.addLanguageServers(home)
	userHome, _ := os.UserHomeDir()
	a.hub, err = chat.New(chat.Deps{
		Home: cfg.DataDir, UserHome: userHome, ConfigHome: home, Own: []string{config.File(home)}, Log: a.log.Logger,
		Policy: a.settings.get().Policy, SavePolicy: a.settings.setPolicy,
		Commands: command.New(accountEditor{home}, version.Version, a.commands...).Job,
		Trust:    a.trust, Profile: a.profile, Tooling: languages,
		Audit: a.audit.record, Alert: a.alert, Finished: a.finished, Stored: a.attachmentsStored,
	}, a.hubConfig(cfg))
	if err != nil {
		return err
	}
	defer a.tasks.Wait()
	defer a.hub.Close()
	defer a.quit()

	a.bots = a.newBots()
	a.reloadMu.Lock()
	a.connect(cfg)
	a.reloadMu.Unlock()
	if a.setProblem(configErr); configErr == nil {
		a.endOrphanedYolo(cfg)
	}
	a.addPage(cfg)
	a.addConnect()
	defer a.page.Stop()
	if err := a.greet(cfg, opts); err != nil {
		return err
	}
	a.addKeepAwake()
	a.addHooks()
	a.updates.start()
	control.HandleApp(a.control, controlled{a})
	a.control.Serve(func(pid int) bool { return a.runner.Owner(pid) != nil })
	a.log.Info("started", "version", version.Version, "accounts", len(cfg.Accounts), "tray", a.hasTray())
	defer a.log.Info("stopping")

	a.runner.Warm()
	a.tasks.Go(languages.run)
	a.tasks.Go(func() { a.watchConfig(home) })
	a.tasks.Go(a.trust.offerKnownProjects)
	a.tasks.Go(a.pruneAttachments)
	a.tasks.Go(a.returnMemory)

	if a.hasTray() {
		tray.Run(a.ctx, a.newDesk(), a.log.Logger)
	}
	<-a.ctx.Done()
	return nil
}

// greet serves the page if that was asked for, and tells the console what is running.
func (a *App) greet(cfg *config.Config, opts Options) error {
	console := cmp.Or(opts.Console, io.Discard)
	where := "without a tray; answer requests with `linco-tray approvals`"
	if a.hasTray() {
		where = "in the tray"
	}
	fmt.Fprintf(console, "linco-tray %s is running %s. Stop it with Ctrl+C or `linco-tray stop`.\n", version.Version, where)
	if problem := *a.problem.Load(); problem != "" {
		fmt.Fprintln(console, problem)
	}
	for _, warning := range cfg.Warnings {
		fmt.Fprintln(console, a.log.Redact(warning))
	}
	if len(cfg.Accounts) > 0 {
		fmt.Fprintln(console, "`linco-tray status` shows whether each account has connected.")
	}
	welcome := opts.Welcome && len(cfg.Accounts) == 0
	if !welcome && !opts.Page && !cfg.Page.Enabled {
		if len(cfg.Accounts) == 0 {
			fmt.Fprintln(console, "No account is set up. Add one with `linco-tray init` or `linco-tray telegram add`, or try the test page with `linco-tray page`.")
		}
		return nil
	}
	url, err := a.pageURL("")
	if err != nil {
		return err
	}
	fmt.Fprintln(console, "Test page:", url)
	if note := cfg.Page.OtherPort(url); note != "" {
		fmt.Fprintln(console, note)
	}
	if welcome && a.hasTray() {
		a.tasks.Go(func() {
			if err := a.openPage(""); err != nil {
				a.log.Warn("cannot open the test page", "error", err)
			}
		})
	}
	return nil
}
