// Package workspace is the folders in which a chat's agent works, and the files that an adapter reads or keeps for it.
package workspace

import (
	"slices"
	"strings"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"
)

// Place is where a chat's agent works.
type Place struct {
	Home, Dir  string
	RuntimeDir string   // empty if the agent may not use it unasked
	Own        []string // linco-tray's own folders
}

// PlaceOf describes a session's.
func PlaceOf(cfg agent.Config, sys agent.System, opts agent.Options) Place {
	p := Place{Home: sys.Home, Dir: opts.Dir, Own: sys.Own}
	if cfg.AddRuntimeDir {
		p.RuntimeDir = opts.RuntimeDir
	}
	return p
}

// Holds reports whether a path leads into the chat's folders.
func (p Place) Holds(path string) bool {
	return paths.Inside(path, p.Dir) || paths.Inside(path, p.RuntimeDir)
}

// Abs resolves a path as a shell in the project would.
func (p Place) Abs(path string) string { return paths.Abs(path, p.Dir, p.Home) }

// Secret reports whether a path leads to credentials, or to one of linco-tray's own files. A model may repeat what it
// reads, so it must ask first even inside the project.
func (p Place) Secret(path string) bool { return p.Secrets().File(path) }

// Secrets finds such files in what the agent does here.
func (p Place) Secrets() danger.Secrets { return danger.Secrets{Dir: p.Dir, Home: p.Home, Own: p.Own} }

// MustAsk picks the commands that reach the host even where the user's own rules allow them.
func (p Place) MustAsk(command string) bool {
	return strings.Contains(strings.ToLower(command), "linco") || len(danger.Command(command)) > 0 ||
		slices.ContainsFunc(p.Own, func(home string) bool { return danger.ControlsApp(command, home) })
}
