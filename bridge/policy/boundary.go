package policy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"
)

const (
	maxReached = 20
	maxGlobs   = 100 // each costs the listing of a folder
)

// boundary is the folders that a chat's agent may work in.
type boundary struct {
	home    string // the user's, for ~
	project string
	folders []string // the chat's own, and those that the person has allowed
}

func (b boundary) holds(path string) bool {
	return paths.Inside(path, b.project) || slices.ContainsFunc(b.folders, func(dir string) bool { return paths.Inside(path, dir) })
}

// runsLater reports whether a path is, or leads to, the settings of git or an agent within the boundary.
func (b boundary) runsLater(path string) bool {
	return slices.ContainsFunc(append([]string{b.project}, b.folders...), func(dir string) bool {
		named, inside := paths.Relative(path, dir)
		real, reallyInside := paths.Below(paths.RealFrom(path, dir), dir)
		return inside && danger.RunsLater(named) || reallyInside && danger.RunsLater(real)
	})
}

// locate adds to a request where its command runs, and the paths outside the boundary that it names.
// Agents report little of that or nothing, so without this auto mode would confirm `echo >> ~/.bashrc`.
func (b boundary) locate(r *approval.Request) {
	dir := paths.Abs(r.Dir, b.project, b.home)
	if r.Dir = ""; paths.RealFrom(dir, b.project) != paths.Real(b.project) {
		r.Dir, r.Detail, r.Outside = dir, strings.TrimSpace("Runs in "+dir+"\n"+r.Detail), r.Outside || !b.holds(dir)
	}
	reached := danger.Reach(r.Command, dir, b.home)
	linked, all := b.globbed(reached.Named)
	r.Unbounded = r.Unbounded || !reached.Sure || !all
	limit := len(r.Paths) + maxReached
	for _, named := range slices.Concat(reached.Named, linked) {
		if len(r.Paths) == limit {
			break
		}
		path := paths.RealFrom(named, b.project)
		if !b.holds(path) && (reached.Changed[named] || paths.Foreign(path, b.project) || rooted(path)) && !slices.Contains(r.Paths, path) {
			r.Paths = append(r.Paths, path)
		}
	}
}

// globbed returns the paths again with each link that their first pattern for a folder matches, as in `rm -r */`.
func (b boundary) globbed(named []string) (linked []string, all bool) {
	globs := 0
	for _, path := range named {
		rest := strings.TrimPrefix(path, b.project) // the project's own name is no pattern
		at := strings.IndexAny(rest, "*?[")
		if at < 0 {
			continue
		}
		at += len(path) - len(rest)
		end := at + strings.IndexByte(path[at:], '/')
		if end < at || paths.Foreign(path, b.project) {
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
