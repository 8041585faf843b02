// Package doctor checks an installation, and says how to fix what is wrong. It never connects to a chat service:
// a second connection with a token would push out the first.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/app/accounts/apps"
	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/app/hooks"
	"linco-tray/app/logs"
	"linco-tray/app/proc"
	"linco-tray/app/trust"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/tray"
)

// patience is how long the slowest check may take.
const patience = time.Minute

// Result is how a check went.
type Result string

// The results.
const (
	OK     Result = "ok"
	Note   Result = "note" // could not be checked, or matters only to something that is not in use
	Failed Result = "FAIL"
)

// Check is one finding.
type Check struct {
	Name   string
	Result Result
	Detail string
	Fix    string // empty if Detail names the next step, or there is none
}

// Subject is the installation to check.
type Subject struct {
	Home    string
	Agents  func(*config.Config, agent.Runner) map[string]agent.Agent
	Desktop func() []tray.Check
	Hooks   []hooks.Agent
}

// Run makes all checks at once, and returns them in a fixed order, free of secrets.
func Run(ctx context.Context, s Subject) []Check {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cfg, err := config.Load(s.Home)
	var checks []Check
	if err == nil {
		checks = settings(cfg)
	} else {
		checks, cfg = []Check{{Name: "settings", Result: Failed, Detail: err.Error()}}, config.Defaults(s.Home)
	}
	runner := proc.New(proc.Options{Hide: cfg.Secrets()})
	defer runner.Close()
	checks = append(checks, together(
		func() []Check { return folders(cfg) },
		func() []Check {
			if err != nil {
				return []Check{{Name: "agents", Result: Note, Detail: "Not checked, because the settings say which to run."}}
			}
			return agents(ctx, cfg, s.Agents(cfg, runner), runner)
		},
		func() []Check { return shell(ctx, runner) },
		func() []Check { return links(ctx, cfg) },
		func() []Check { return terminals(s.Home, s.Hooks) },
		func() []Check { return desktop(s.Desktop()) },
	)...)

	var redactor logs.Redactor
	redactor.SetSecrets(cfg.Secrets())
	for i := range checks {
		checks[i].Detail = redactor.Redact(checks[i].Detail)
	}
	return checks
}

func together(groups ...func() []Check) []Check {
	results := make([][]Check, len(groups))
	var running sync.WaitGroup
	for i, group := range groups {
		running.Go(func() { results[i] = group() })
	}
	running.Wait()
	return slices.Concat(results...)
}

func settings(cfg *config.Config) []Check {
	checks := []Check{{Name: "settings", Result: OK, Detail: cfg.File()}}
	if _, err := os.Stat(cfg.File()); err != nil {
		checks[0].Detail += " does not exist, so the defaults apply."
	}
	for _, warning := range cfg.Warnings {
		checks = append(checks, Check{Name: "settings", Result: Note, Detail: warning})
	}
	switch {
	case len(cfg.Skipped) > 0:
		checks = append(checks, Check{"accounts", Failed, fmt.Sprintf("%d of the enabled accounts cannot be used.", len(cfg.Skipped)), "See the notes above."})
	case len(cfg.Accounts) == 0:
		checks = append(checks, Check{"accounts", Note, "None is in use.", "Add one with `linco-tray init` or " + apps.AddCommand() + ". The test page needs none: `linco-tray page`."})
	}
	for _, account := range cfg.Accounts {
		if err := account.Linco.CheckURL(); account.Linco.URL != "" && err != nil {
			checks = append(checks, Check{Name: account.ID(), Result: Failed, Detail: err.Error()})
		}
	}
	return checks
}

func folders(cfg *config.Config) (checks []Check) {
	for _, dir := range slices.Compact([]string{cfg.Home, cfg.DataDir, cfg.LogDir()}) {
		if err := writable(dir); err != nil {
			checks = append(checks, Check{"folders", Failed, fmt.Sprintf("Cannot write in %s: %v.", dir, err),
				"Make it a folder that you own, with free space, or set LINCO_HOME to another."})
		}
	}
	if _, err := trust.Open(cfg.Home); err != nil {
		checks = append(checks, Check{Name: "trust", Result: Failed, Detail: err.Error()})
	}
	if len(checks) == 0 {
		return []Check{{Name: "folders", Result: OK, Detail: cfg.DataDir + " can be written."}}
	}
	return checks
}

// writable tries a write in dir or, if that does not exist yet, where it would be created.
func writable(dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return writable(filepath.Dir(dir))
	}
	file, err := os.CreateTemp(dir, ".doctor")
	if err != nil {
		return err
	}
	_, err = file.WriteString("a full disk still creates empty files")
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

// shell reports start-up files that keep agents from getting the terminal's environment.
func shell(ctx context.Context, runner *proc.Runner) []Check {
	if err := runner.ShellProblem(ctx); err != nil {
		return []Check{{"shell", Note, fmt.Sprintf("Started at login, agents may lack your PATH, logins and proxies: %v.", err),
			"Make those files finish without a terminal, or set agents.<name>.bin and .env."}}
	}
	return nil
}

// agents checks those that are in use, where a fault is a failure, and those that are merely installed.
func agents(ctx context.Context, cfg *config.Config, all map[string]agent.Agent, runner *proc.Runner) []Check {
	var groups []func() []Check
	for _, name := range slices.Sorted(maps.Keys(all)) {
		groups = append(groups, func() []Check {
			info, inUse := all[name].Info(), cfg.Agents[name].Enabled
			if !inUse {
				if _, err := runner.LookPath(ctx, info.Program); info.Program == "" || err != nil {
					return nil
				}
			}
			version, err := all[name].Check(ctx)
			if err == nil {
				checks := []Check{{Name: name, Result: OK, Detail: strings.TrimSpace(info.Label + " " + version)}}
				if why := agent.Unconfined(all[name]); why != nil {
					checks = append(checks, Check{Name: "sandbox", Result: Note, Detail: "Auto mode has no sandbox for " + info.Label + ". " + why.Error()})
				}
				return checks
			}
			check := Check{Name: name, Result: Note, Detail: err.Error()}
			if ctx.Err() != nil {
				check.Detail, check.Fix = info.Label+" did not answer in time.", "Run it in a terminal to see what it waits for."
			}
			if inUse {
				check.Result = Failed
			}
			return []Check{check}
		})
	}
	if checks := together(groups...); len(checks) > 0 {
		return checks
	}
	return []Check{{"agents", Note, "No coding agent was found.", "Install one, such as Claude Code or Codex, or set agents.<name>.bin."}}
}

// links reports what the running app knows of its connections.
func links(ctx context.Context, cfg *config.Config) []Check {
	st, err := control.Client{Home: cfg.Home}.Status(ctx)
	if errors.Is(err, control.ErrNotRunning) {
		if err = control.CheckLincoConnect(cfg.DataDir); err == nil {
			return []Check{{"app", Note, "It is not running, so no link was checked.", "Run `linco-tray start --daemon`, and then this again."}}
		}
	}
	if err != nil {
		return []Check{{Name: "app", Result: Failed, Detail: err.Error()}}
	}
	checks := []Check{{Name: "app", Result: OK, Detail: fmt.Sprintf("Version %s is running (process %d).", st.Version, st.PID)}}
	if st.ConfigProblem != "" {
		checks = append(checks, Check{Name: "app", Result: Failed, Detail: "It has not applied the settings. " + st.ConfigProblem})
	}
	if st.Page != "" {
		checks = append(checks, Check{Name: "test page", Result: OK, Detail: st.Page + " (sign in with `linco-tray page`)"})
	}
	for _, link := range st.Links {
		check := Check{Name: link.Label, Result: Failed, Detail: cmp.Or(link.Detail, string(link.State))}
		switch {
		case link.Local:
			continue
		case link.State == channel.Connected:
			check.Result = OK
		case link.State == channel.Connecting:
			check.Result, check.Fix = Note, "Run this again in a moment."
		case link.State == channel.Offline && !strings.Contains(link.Detail, "Check "):
			check.Fix = "Check the network, and the account's address in " + cfg.File() + "."
		}
		checks = append(checks, check)
	}
	return checks
}

// desktop never fails, because everything works without one.
func desktop(found []tray.Check) (checks []Check) {
	for _, f := range found {
		check := Check{f.Name, Note, f.Detail, f.Fix}
		if f.OK {
			check.Result = OK
		}
		checks = append(checks, check)
	}
	return checks
}
