package app

import (
	"cmp"
	"fmt"
	"io"

	"linco-tray/app/accounts/apps"
	"linco-tray/app/config"
	"linco-tray/app/version"
)

// greet serves the page if that was asked for, and tells the console what is running.
func (a *running) greet(cfg *config.Config, opts Options) error {
	console := cmp.Or(opts.Console, io.Discard)
	where := "without a tray; answer requests with `linco-tray approvals`"
	if a.HasTray() {
		where = "in the tray"
	}
	fmt.Fprintf(console, "linco-tray %s is running %s. Stop it with Ctrl+C or `linco-tray stop`.\n", version.Version, where)
	if problem := a.ConfigProblem(); problem != "" {
		fmt.Fprintln(console, problem)
	}
	for _, warning := range cfg.Warnings {
		fmt.Fprintln(console, a.Log.Redact(warning))
	}
	if len(cfg.Accounts) > 0 {
		fmt.Fprintln(console, "`linco-tray status` shows whether each account has connected.")
	}
	welcome := opts.Welcome && len(cfg.Accounts) == 0
	if !welcome && !opts.Page && !cfg.Page.Enabled {
		if len(cfg.Accounts) == 0 {
			fmt.Fprintln(console, "No account is set up. Add one with `linco-tray init` or "+apps.AddCommand()+", or try the test page with `linco-tray page`.")
		}
		return nil
	}
	url, err := a.page.SignInURL("")
	if err != nil {
		return err
	}
	fmt.Fprintln(console, "Test page:", url)
	if note := cfg.Page.OtherPort(url); note != "" {
		fmt.Fprintln(console, note)
	}
	if welcome && a.HasTray() {
		a.Tasks.Go(func() {
			if err := a.page.Open(""); err != nil {
				a.Log.Warn("cannot open the test page", "error", err)
			}
		})
	}
	return nil
}
