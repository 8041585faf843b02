package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/policy"
	"linco-tray/lsp/server"
	"linco-tray/lsp/tools"
)

// Command runs one of a person's commands in a workspace, and returns plain text: status (the default),
// policy, audit, install ID or warmup ID. An error is a *fault.Error, whose text is fit to show.
func (m *Manager) Command(ctx context.Context, workspace string, words ...string) (string, error) {
	var lines []string
	var err error
	switch verb := strings.ToLower(strings.Join(words[:min(1, len(words))], "")); {
	case len(words) == 0, len(words) == 1 && verb == "status":
		lines, err = m.status(ctx, workspace)
	case len(words) == 1 && verb == "policy":
		lines = m.policy(workspace)
	case len(words) == 1 && verb == "audit":
		lines, err = m.audit()
	case len(words) == 2 && verb == "install":
		lines, err = m.install(ctx, workspace, strings.ToLower(words[1]))
	case len(words) == 2 && verb == "warmup":
		lines, err = m.warmup(ctx, workspace, strings.ToLower(words[1]))
	default:
		err = fault.New(fault.InvalidInput, "The commands are status, policy, audit, install ID and warmup ID.")
	}
	if err != nil {
		return "", fault.Public(err)
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n"), nil
}

func (m *Manager) status(ctx context.Context, workspace string) ([]string, error) {
	status, err := m.Client(workspace, nil).session.Status(ctx)
	if err != nil || !status.Trusted {
		return []string{"This project is not trusted, so no language server runs for it. On this computer, trust it in the tray or run: linco-tray trust DIR", status.Problem}, err
	}
	if status.Problem != "" {
		return []string{"This project is trusted.", status.Problem}, nil
	}
	groups := map[string][]string{}
	for _, s := range status.Servers {
		group := "Not found"
		switch {
		case s.Runtime == "active":
			group = "Running"
		case !s.Enabled:
			group = "Disabled"
		case s.Available:
			group = "Ready"
		case s.Installable && s.AutoInstall:
			group = "Installed when first needed"
		case s.Installable:
			group = "Can be installed"
		}
		groups[group] = append(groups[group], s.ID)
	}
	lines := []string{"This project is trusted."}
	for _, p := range m.gate.Installer.Progress() {
		lines = append(lines, fmt.Sprintf("Installing %s: %s", p.Recipe, p.Step))
	}
	for _, group := range []string{"Running", "Ready", "Installed when first needed", "Can be installed", "Disabled", "Not found"} {
		if ids := groups[group]; ids != nil {
			lines = append(lines, group+": "+strings.Join(ids, ", "))
		}
	}
	return append(lines, m.installHints(ctx, workspace)...), nil
}

// installHints names the command that installs each missing server for which the workspace has files.
func (m *Manager) installHints(ctx context.Context, workspace string) (lines []string) {
	p, err := m.gate.Open(workspace, false)
	if err != nil {
		return nil
	}
	seen := map[string]bool{}
	_, _ = disk.Search{Workspace: p.Workspace, Exclude: p.Policy.Exclude, Supported: func(path string) bool {
		if extension := catalog.Extension(path); !seen[extension] {
			seen[extension] = true
			routes, _ := p.Choose(ctx, path, catalog.Semantic)
			if len(routes) > 0 && routes[0].Install != "" && !routes[0].Manual && !seen[routes[0].ID] && p.Find(ctx, routes[0]).Err != nil {
				seen[routes[0].ID] = true
				lines = append(lines, fmt.Sprintf("For %s files, install %s: %s", extension, routes[0].ID, routes[0].Install))
			}
		}
		return false
	}}.Run(ctx, []string{"."})
	return lines
}

// settings returns the policy for a workspace: the user's own alone, unless it is trusted.
func (m *Manager) settings(workspace string) (p *policy.Policy, trusted bool) {
	if project, err := m.gate.Inspect(workspace, false); err == nil {
		return project.Policy, true
	}
	return policy.Load(m.gate.Home), false
}

func (m *Manager) policy(workspace string) []string {
	p, trusted := m.settings(workspace)
	word := map[bool]string{true: "yes", false: "no"}
	return []string{
		p.Problem,
		"Project trusted: " + word[trusted],
		"Network: " + tools.Network(p),
		"Install automatically: " + word[p.AutoInstall && !p.Offline],
		"Post-edit diagnostics: " + word[p.PostEdit],
		fmt.Sprintf("Waits: request %v, push %v, pull %v, settle %v", p.Timing.Request, p.Timing.PushGrace, p.Timing.PullGrace, p.Timing.Settle),
		"Excluded folders: " + fault.NewScrubber(workspace, nil).Line(strings.Join(p.Exclude, " "), 1000),
		"Excluded if a tool made them: " + disk.Doubtful,
	}
}

func (m *Manager) audit() ([]string, error) {
	records, err := m.gate.Installer.Audit()
	if len(records) == 0 {
		return []string{"Nothing has been installed."}, err
	}
	var lines []string
	for _, r := range records[max(0, len(records)-20):] {
		cause := "on request"
		if r.Automatic {
			cause = "automatic"
		}
		lines = append(lines, fmt.Sprintf("%s %s (%s, lock %.12s): %s", r.Time.Format(time.RFC3339), r.Recipe, cause, r.Lock, r.Outcome))
	}
	return lines, nil
}

func route(p *policy.Policy, id string) (*policy.Route, error) {
	if err := p.Broken(); err != nil {
		return nil, err
	}
	r := p.Route(id)
	if r == nil {
		return nil, fault.New(fault.InvalidInput, "No server has such an id. lsp_status lists them.")
	}
	if r.Disabled {
		return nil, policy.ErrDisabled(id)
	}
	return r, nil
}

// install is the one thing that works for an untrusted project. It reads nothing there, and starts no server.
func (m *Manager) install(ctx context.Context, workspace, id string) ([]string, error) {
	p, _ := m.settings(workspace)
	r, err := route(p, id)
	if err != nil {
		return nil, err
	}
	if _, _, present := m.gate.Installer.Find(r.Recipe, r.Bin); present {
		return []string{id + " is already installed."}, nil
	}
	if why := p.WhyNoInstall(r, false); why != "" {
		return nil, fault.New(fault.Unavailable, "%s cannot be installed. %s", id, why)
	}
	return []string{id + " is installed."}, m.gate.Installer.Install(ctx, r.Recipe, false)
}

func (m *Manager) warmup(ctx context.Context, workspace, id string) ([]string, error) {
	p, err := m.gate.Open(workspace, true)
	if err != nil {
		return nil, err
	}
	r, err := route(p.Policy, id)
	if err != nil {
		return nil, err
	}
	target, err := p.Target(ctx, r, p.Workspace)
	if err != nil {
		return nil, err
	}
	return []string{id + " is running."}, p.Pool.Use(ctx, target, func(s *server.Server) error { return s.Warm(ctx) })
}
