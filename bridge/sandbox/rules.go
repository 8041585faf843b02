package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"
)

// Rules say what a confined command may do with files, in any sandbox. It may read whatever they do not hide.
// All are real paths, and the rule for the deepest folder wins.
type Rules struct {
	Writable []string
	ReadOnly []string // within those, what git, an agent or a shell would run later
	Hidden   []string // credentials, sockets and our own folders
	// Absent would be ReadOnly, but are missing or only a link, so that no mount can cover them.
	Absent []string
	// Programs must stay readable, also where they lie in a hidden folder.
	Programs []string
}

// Place is where one session's commands run.
type Place struct {
	sys          agent.System
	opts         agent.Options
	env          []string
	found        atomic.Pointer[[]string] // the credentials, or nil until they are next needed
	project      atomic.Pointer[string]
	repositories repositories
}

// MoveTo makes another folder the project. Its links are followed now, before any command can change them.
func (p *Place) MoveTo(dir string) {
	dir = paths.Real(dir)
	p.project.Store(&dir)
}

// SearchAgain makes the next rules cover new credentials too. The search is too slow for each command, so a turn does this.
func (p *Place) SearchAgain() { p.found.Store(nil) }

func (p *Place) credentials() []string {
	if found := p.found.Load(); found != nil {
		return *found
	}
	found := findCredentials(paths.Real(p.sys.Home), paths.Real(p.opts.Dir))
	p.found.Store(&found)
	return found
}

// Temp is the chat's folder for temporary files.
func (p *Place) Temp() string { return filepath.Join(paths.Real(p.opts.RuntimeDir), paths.Temp) }

// Rules works the rules out for the files as they are now.
func (p *Place) Rules() (r Rules) {
	project, home := *p.project.Load(), paths.Real(p.sys.Home)
	// A folder that has become a link is not the one that was allowed.
	projects := slices.DeleteFunc(append([]string{project}, p.opts.Grants().Folders...), func(dir string) bool { return paths.Real(dir) != dir })
	r.Writable = slices.Concat(projects, p.chatFolders())
	caches := p.caches()
	for _, cache := range caches {
		r.allow(cache)
	}
	if within(home, project) {
		r.userSettings(p.sys.Home, caches)
	}
	for _, dir := range projects {
		r.settings(dir)
		r.repository(dir, home)
		p.repositories.protect(&r, dir, home)
	}
	for _, pattern := range startedFromCache {
		for _, path := range matches(p.userCache(), pattern) {
			r.protect(path)
		}
	}
	for _, path := range slices.Concat(p.credentials(), listeningSockets()) {
		if _, err := os.Stat(path); err == nil && (!within(path, project) || within(home, project)) {
			r.Hidden = append(r.Hidden, path)
		}
	}
	for _, own := range p.sys.Own {
		if own = paths.Real(own); isDir(own) {
			r.Hidden = append(r.Hidden, own)
		}
	}
	for _, list := range []*[]string{&r.Writable, &r.ReadOnly, &r.Hidden, &r.Absent} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
	hidden := slices.Clone(r.Hidden)
	r.Hidden = slices.DeleteFunc(r.Hidden, func(path string) bool { // what a hidden folder covers already
		return slices.ContainsFunc(hidden, func(dir string) bool { return dir != path && within(path, dir) })
	})
	return r
}

// Outdates reports whether a sandbox that was set up with the older rules allows too much or too little.
// A new socket does not count, for the agent's own servers may make one at every start.
func (r *Rules) Outdates(older Rules) bool {
	return !slices.Equal(r.Writable, older.Writable) ||
		slices.ContainsFunc(r.ReadOnly, func(path string) bool { return !slices.Contains(older.ReadOnly, path) && !missingOrEmpty(path) }) ||
		slices.ContainsFunc(r.Hidden, func(path string) bool {
			return !slices.Contains(older.Hidden, path) && !missingOrEmpty(path) && !isSocket(path)
		})
}

// chatFolders are those in the chat's own, which also holds the file with its mode.
func (p *Place) chatFolders() (folders []string) {
	_ = os.MkdirAll(p.Temp(), 0o700) // the first command that needs it reports the failure
	chat := filepath.Dir(p.Temp())
	entries, _ := os.ReadDir(chat)
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(chat, entry.Name()))
		}
	}
	return folders
}

func (r *Rules) writable(path string) bool {
	return slices.ContainsFunc(r.Writable, func(dir string) bool { return within(path, dir) })
}

// allow makes a folder writable. One inside a writable folder is skipped, for a command could make it a link to anywhere.
func (r *Rules) allow(dir string) {
	if real := filepath.Join(paths.Real(filepath.Dir(dir)), filepath.Base(dir)); !r.writable(dir) && !r.writable(real) && isDir(dir) {
		r.Writable = append(r.Writable, paths.Real(dir))
	}
}

func (r *Rules) protect(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode()&os.ModeSymlink != 0 {
		r.Absent = append(r.Absent, path)
	}
	if real, err := filepath.EvalSymlinks(path); err == nil && r.writable(real) {
		r.ReadOnly = append(r.ReadOnly, real)
	}
}

// settings protects those of a project's agents. Claude Code itself makes .claude, and keeps its worktrees there.
func (r *Rules) settings(project string) {
	for _, name := range danger.ProjectSettings {
		if path := filepath.Join(project, name); name != ".claude" || exists(path) {
			r.protect(path)
		}
	}
	if !exists(filepath.Join(project, ".claude")) {
		for name := range strings.FieldsSeq("settings.json settings.local.json agents commands hooks skills") {
			r.protect(filepath.Join(project, ".claude", name))
		}
	}
	for _, tree := range matches(filepath.Join(project, ".claude", "worktrees"), "*") {
		if paths.Real(tree) == tree && isDir(tree) {
			r.Writable = append(r.Writable, tree)
			r.settings(tree)
		}
	}
}

// userSettings protects those in a home folder that is itself the project, all but the caches among them.
func (r *Rules) userSettings(home string, caches []string) {
	real := paths.Real(home)
	for _, cache := range caches {
		rel, inHome := paths.Relative(cache, home)
		if path := filepath.Join(real, rel); inHome && paths.Real(path) == path && isDir(path) {
			r.Writable = append(r.Writable, path)
		}
	}
	settings := matches(real, "*")
	for name := range strings.FieldsSeq(".profile .bashrc .bash_profile .bash_login .zshenv .zshrc .zprofile .gitconfig .ssh") { // also if missing
		settings = append(settings, filepath.Join(real, name))
	}
	for _, path := range settings {
		if danger.UserSettings(filepath.Base(path)) && !slices.Contains(r.Writable, path) {
			r.protect(path)
		}
	}
}

// smallFile returns the text of an ordinary file, or "".
func smallFile(path string) string {
	const largest = 1 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

// matches lists a folder's entries that fit a pattern. Unlike Glob, it takes the folder's name as it is.
func matches(dir, pattern string) (found []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if ok, _ := filepath.Match(pattern, entry.Name()); ok {
			found = append(found, filepath.Join(dir, entry.Name()))
		}
	}
	return found
}

func within(path, dir string) bool {
	_, inside := paths.Relative(path, dir)
	return inside
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// missingOrEmpty takes an empty folder for none. While a command runs, Codex puts those where it protects a missing name.
func missingOrEmpty(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() {
		return err != nil
	}
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeSocket != 0
}
