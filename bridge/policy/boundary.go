package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"
)

// maxListed is how many of a command's paths outside the boundary are shown.
const maxListed = 20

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
	return b.userSettings(path) || slices.ContainsFunc(append([]string{b.project}, b.folders...), func(dir string) bool {
		named, inside := paths.Relative(path, dir)
		real, reallyInside := paths.Below(paths.RealFrom(path, dir), dir)
		return inside && danger.RunsLater(named) || reallyInside && danger.RunsLater(real)
	})
}

// userSettings reports whether the project holds the whole home folder, and a path leads to the settings there.
func (b boundary) userSettings(path string) bool {
	if b.home == "" || !paths.Inside(b.home, b.project) || slices.ContainsFunc(b.folders, func(dir string) bool { return paths.Inside(path, dir) }) {
		return false
	}
	named, inside := paths.Relative(path, b.home)
	real, reallyInside := paths.Below(paths.RealFrom(path, b.project), paths.Real(b.home))
	return inside && danger.UserSettings(named) || reallyInside && danger.UserSettings(real)
}

// locate adds to a request where its command runs, and the paths outside the boundary that it names.
// Agents report little of that. It warns a person, and where there is no sandbox it is what makes auto mode wait.
func (b boundary) locate(r *approval.Request) {
	dir := paths.Abs(r.Dir, b.project, b.home)
	if r.Dir = ""; paths.RealFrom(dir, b.project) != paths.Real(b.project) {
		r.Dir, r.Detail, r.Outside = dir, strings.TrimSpace("Runs in "+paths.Shown(dir, b.project)+"\n"+r.Detail), r.Outside || !b.holds(dir)
	}
	named := danger.Names(r.Command, dir, b.home)
	r.Unbounded = r.Unbounded || named.Unknown
	limit := len(r.Paths) + maxListed
	for _, word := range named.Paths {
		if len(r.Paths) == limit {
			break
		}
		if named.Changed[word] && !slices.Contains(r.Dangers, runsLater) && b.runsLater(word) {
			r.Dangers = append(slices.Clip(r.Dangers), runsLater)
		}
		path := paths.RealFrom(word, b.project)
		if !b.holds(path) && (named.Changed[word] || paths.Foreign(path, b.project) || rooted(path)) && !slices.Contains(r.Paths, path) {
			r.Paths = append(r.Paths, path)
		}
	}
}

// rooted reports whether the path's top folder exists, which tells it from a pattern or an address such as /api/users.
func rooted(path string) bool {
	for parent := filepath.Dir(path); parent != filepath.Dir(parent); parent = filepath.Dir(path) {
		path = parent
	}
	matches, _ := filepath.Glob(path)
	return len(matches) > 0
}
