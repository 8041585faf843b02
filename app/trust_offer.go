package app

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"linco-tray/app/trust"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/paths"
)

// maxOffered keeps the first start's list short enough to read.
const maxOffered = 50

// offerKnownProjects asks once about the projects of saved chats and agents, so that nobody first meets the
// question when away from the desk.
func (g *trustGate) offerKnownProjects() {
	a := g.app
	if a.settings.get().TrustOffered {
		return
	}
	if dirs := g.knownProjects(); len(dirs) > 0 {
		g.ask(a.ctx, dirs...)
	}
	if a.ctx.Err() != nil {
		return
	}
	if err := a.settings.change(func(s *settings) { s.TrustOffered = true }); err != nil {
		a.log.Warn("cannot save the settings", "error", err)
	}
}

func (g *trustGate) knownProjects() []string {
	a := g.app
	ctx, cancel := context.WithTimeout(a.ctx, time.Minute)
	defer cancel()
	data := a.config.Load().DataDir
	home, _ := os.UserHomeDir()
	candidates := chat.SavedProjects(data)
	for _, installed := range a.installedAgents() {
		library, ok := installed.(agent.Library)
		if !ok {
			continue
		}
		projects, err := library.Projects(ctx)
		if err != nil {
			a.log.Info("cannot list an agent's projects", "agent", installed.Info().Name, "error", err)
		}
		for _, p := range projects {
			candidates = append(candidates, p.Path)
		}
	}
	var dirs []string
	for _, candidate := range candidates {
		if len(dirs) == maxOffered || !paths.IsProject(candidate, home, data) {
			continue
		}
		if dir, err := trust.Resolve(candidate); err == nil && !slices.Contains(dirs, dir) && !g.Trusted(dir) {
			dirs = append(dirs, dir)
		}
	}
	return withoutCollections(dirs, home)
}

// withoutCollections leaves out folders such as ~/Downloads or ~/code/clients, where an agent once ran: trust would cover
// all that is ever put there. A project that is left out by mistake is asked about when it is first needed.
func withoutCollections(dirs []string, home string) []string {
	home = paths.Real(home)
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return false
		}
		return filepath.Dir(dir) == home || slices.ContainsFunc(dirs, func(other string) bool { return other != dir && paths.Inside(other, dir) })
	})
}
