package live

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"
)

const (
	maxReached = 20
	maxGlobs   = 100 // each costs the listing of a folder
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
func (p Place) Abs(path string) string {
	if rest, inHome := strings.CutPrefix(path+"/", "~/"); inHome {
		return filepath.Join(p.Home, rest)
	}
	return Abs(p.Dir, path)
}

// Secret reports whether a path leads to credentials, or to one of linco-tray's own files. A model may repeat what it
// reads, so it must ask first even inside the project.
func (p Place) Secret(path string) bool { return p.Secrets().File(path) }

// Secrets finds such files in what the agent does here.
func (p Place) Secrets() danger.Secrets { return danger.Secrets{Dir: p.Dir, Home: p.Home, Own: p.Own} }

// MustAsk picks the commands that reach the host even where the user's own rules allow them.
func (p Place) MustAsk(command string) bool {
	return strings.Contains(strings.ToLower(command), "linco") || len(danger.Command(command)) > 0 ||
		slices.ContainsFunc(p.Own, func(home string) bool { return danger.ControlsUs(command, home) })
}

// Bound adds to a request where its command runs, which is dir or else the project, and where it leaves the chat's folders.
// Agents report little of that or nothing, so without this auto mode would confirm `echo >> ~/.bashrc`.
func (p Place) Bound(r *approval.Request, dir string) {
	if r.Command == "" {
		return
	}
	if dir = p.Abs(dir); paths.Foreign(dir, p.Dir) || !SameFile(dir, p.Dir) {
		r.Dir, r.Detail, r.Outside = dir, strings.TrimSpace("Runs in "+dir+"\n"+r.Detail), r.Outside || !p.Holds(dir)
	}
	reached := danger.Reach(r.Command, dir, p.Home)
	linked, all := p.globbed(reached.Named)
	r.Unbounded = !reached.Sure || !all
	limit := len(r.Paths) + maxReached
	for _, named := range slices.Concat(reached.Named, linked) {
		if len(r.Paths) == limit {
			break
		}
		path := paths.RealFrom(named, p.Dir)
		if !p.Holds(path) && (reached.Changed[named] || paths.Foreign(path, p.Dir) || rooted(path)) && !slices.Contains(r.Paths, path) {
			r.Paths = append(r.Paths, path)
		}
	}
}

// globbed returns the paths again with each link that their first pattern for a folder matches, as in `rm -r */`.
func (p Place) globbed(named []string) (linked []string, all bool) {
	globs := 0
	for _, path := range named {
		rest := strings.TrimPrefix(path, p.Dir) // the project's own name is no pattern
		at := strings.IndexAny(rest, "*?[")
		if at < 0 {
			continue
		}
		at += len(path) - len(rest)
		end := at + strings.IndexByte(path[at:], '/')
		if end < at || paths.Foreign(path, p.Dir) {
			continue
		}
		if globs++; globs > maxGlobs {
			return linked, false
		}
		folder, pattern := filepath.Split(path[:end])
		entries, _ := os.ReadDir(folder) // what cannot be listed matches nothing
		for _, entry := range entries {
			if ok, _ := filepath.Match(pattern, entry.Name()); ok && entry.Type() == fs.ModeSymlink {
				linked = append(linked, folder+entry.Name()+path[end:])
			}
		}
	}
	return linked, true
}

// rooted reports whether the path's top folder exists, which tells it from a pattern or an address such as /api/users.
func rooted(path string) bool {
	for parent := filepath.Dir(path); parent != filepath.Dir(parent); parent = filepath.Dir(path) {
		path = parent
	}
	matches, _ := filepath.Glob(path)
	return len(matches) > 0
}
