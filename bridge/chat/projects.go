package chat

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/paths"
)

// Projects lists the folders that are worth offering to a chat with this agent: first those that the agent has
// worked in, latest first, and then the trusted ones.
func (h *Hub) Projects(ctx context.Context, agentName string) []string {
	dirs := agentProjects(ctx, h.config.Load().Agents[agentName].Agent)
	if h.deps.Trust != nil {
		dirs = append(dirs, h.deps.Trust.Listed()...)
	}
	return h.onlyProjects(dirs)
}

// Projects is Hub.Projects for the chat's agent.
func (c *Chat) Projects(ctx context.Context) []string { return c.hub.Projects(ctx, c.addr.Agent) }

// AllProjects adds to Projects those of the other agents and chats, and the repositories beside and just below any of them.
func (c *Chat) AllProjects(ctx context.Context) []string {
	h := c.hub
	known := append(c.Projects(ctx), SavedProjects(h.deps.Home)...)
	for name, setup := range h.config.Load().Agents {
		if name != c.addr.Agent {
			known = append(known, agentProjects(ctx, setup.Agent)...)
		}
	}
	known = h.onlyProjects(known)
	var repositories []string
	searched := map[string]bool{}
	for _, dir := range known {
		for _, parent := range []string{filepath.Dir(dir), dir} {
			if !searched[parent] && (parent != dir || !isRepository(dir)) {
				searched[parent] = true
				repositories = append(repositories, repositoriesIn(parent)...)
			}
		}
	}
	return h.onlyProjects(append(known, repositories...))
}

func agentProjects(ctx context.Context, a agent.Agent) (dirs []string) {
	if library, ok := a.(agent.Library); ok {
		projects, _ := library.Projects(ctx) // the other sources still serve, and /project gives the error
		for _, p := range projects {
			dirs = append(dirs, p.Path)
		}
	}
	return dirs
}

func repositoriesIn(parent string) (dirs []string) {
	entries, _ := os.ReadDir(parent) // what cannot be read has none to offer
	for _, e := range entries {
		if dir := filepath.Join(parent, e.Name()); e.IsDir() && !strings.HasPrefix(e.Name(), ".") && isRepository(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// onlyProjects drops repeats, and what is gone or is no project.
func (h *Hub) onlyProjects(dirs []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(dirs, func(dir string) bool {
		real := paths.Real(dir)
		repeat := seen[real]
		seen[real] = true
		return repeat || !paths.IsProject(dir, h.deps.UserHome, h.deps.Home)
	})
}
