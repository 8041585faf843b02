package trust

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"linco-tray/app/config"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/paths"
)

// maxOffered keeps the first start's list short enough to read.
const maxOffered = 50

// OfferKnownProjects asks once about the projects of saved chats and agents, so that nobody first meets the
// question when away from the desk.
func (g *Gate) OfferKnownProjects(installed func() []agent.Agent) {
	a := g.app
	if a.Choices.Get().TrustOffered {
		return
	}
	if dirs := g.knownProjects(installed()); len(dirs) > 0 {
		g.ask(a.Ctx, dirs...)
	}
	if a.Ctx.Err() != nil {
		return
	}
	if err := a.Choices.Change(func(s *config.Choices) { s.TrustOffered = true }); err != nil {
		a.Log.Warn("cannot save the settings", "error", err)
	}
}

func (g *Gate) knownProjects(agents []agent.Agent) []string {
	a := g.app
	ctx, cancel := context.WithTimeout(a.Ctx, time.Minute)
	defer cancel()
	data := a.Config().DataDir
	home, _ := os.UserHomeDir()
	candidates := chat.SavedProjects(data)
	for _, installed := range agents {
		library, ok := installed.(agent.Library)
		if !ok {
			continue
		}
		projects, err := library.Projects(ctx)
		if err != nil {
			a.Log.Info("cannot list an agent's projects", "agent", installed.Info().Name, "error", err)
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
		if dir, err := Resolve(candidate); err == nil && !slices.Contains(dirs, dir) && !g.Trusted(dir) {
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
