package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/git"
	"linco-tray/bridge/paths"
)

const (
	// Each nested repository costs every command three mounts. A Survey covers those beyond these limits.
	searchedForNested = 2000 // folders
	maxNested         = 20

	gitTimeout = 10 * time.Second // a config can include a pipe, on which git waits for ever

	// generated are the folders that builds fill with clones, and must be able to empty.
	generated = " build target dist out deps _build _deps venv tmp "
)

// repositories knows those of a session's projects, and asks git where each keeps what it runs.
type repositories struct {
	git git.Program

	mu sync.Mutex
	// nested are the .git entries below each project when the session first needed them.
	// A repository that its commands make must stay theirs to set up and to remove.
	nested map[string]map[string]os.FileInfo
	setups map[string]knownSetup // by the top of the working tree
}

type knownSetup struct {
	git.Setup
	config string // the text that it was read from
}

// protect adds the rules for a project's nested repositories, and for hooks and settings that lie outside git's own folders.
func (k *repositories) protect(r *Rules, project, home string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.nested == nil {
		k.nested, k.setups = map[string]map[string]os.FileInfo{}, map[string]knownSetup{}
	}
	if k.nested[project] == nil {
		k.nested[project] = findNested(project)
	}
	var tops []string
	if top := topOf(project, home); top != "" {
		tops = append(tops, top)
	}
	for entry, found := range k.nested[project] {
		if now, err := os.Lstat(entry); err != nil || !os.SameFile(now, found) {
			continue
		}
		if tops = append(tops, filepath.Dir(entry)); found.IsDir() {
			r.gitFolder(entry)
		} else {
			r.protect(entry)
		}
	}
	for _, top := range tops {
		setup := k.setupOf(top, home)
		files := slices.Clone(setup.Files)
		if !within(top, paths.Real(setup.Hooks)) { // hooks at the very top cannot be told from the project's files
			files = append(files, setup.Hooks)
			for _, hook := range hooksIn(setup.Hooks) {
				if real := paths.Real(hook); filepath.Dir(real) != paths.Real(setup.Hooks) {
					files = append(files, real)
				}
			}
		}
		for _, file := range files {
			if r.writable(file) && !slices.ContainsFunc(r.ReadOnly, func(dir string) bool { return dir != file && within(file, dir) }) {
				r.protect(file)
			}
		}
	}
}

// setupOf asks git again only once a repository's config has changed.
func (k *repositories) setupOf(top, home string) git.Setup {
	text := func(files []string) (all string) {
		for _, file := range files {
			all += smallFile(file)
		}
		return all
	}
	known, ok := k.setups[top]
	if !ok || known.config != text(known.Files) {
		ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
		defer cancel()
		known.Setup, _ = k.git.Setup(ctx, top, home) // what git cannot read it does not run either, and a Survey tells of it
		known.config = text(known.Files)
		k.setups[top] = known
	}
	return known.Setup
}

// gitRuns reports whether one of the files is a hook or a setting of the project's repositories, whatever its name.
func (p *Place) gitRuns(files []string) bool {
	project := *p.project.Load()
	r := Rules{Writable: []string{project}}
	p.repositories.protect(&r, project, paths.Real(p.sys.Home))
	return slices.ContainsFunc(slices.Concat(r.ReadOnly, r.Absent), func(path string) bool {
		return slices.ContainsFunc(files, func(file string) bool { return paths.Inside(file, path) })
	})
}

// findNested leaves out linked worktrees, which share the settings of another repository and which commands remove.
func findNested(project string) map[string]os.FileInfo {
	nested := map[string]os.FileInfo{}
	for _, top := range findRepositories(project, searchedForNested, func(path string) bool {
		return searchable(filepath.Base(path)) && !strings.Contains(generated, " "+filepath.Base(path)+" ")
	}) {
		entry := filepath.Join(top, ".git")
		if info, err := os.Lstat(entry); err == nil && len(nested) < maxNested && !missingOrEmpty(entry) && filepath.Base(filepath.Dir(pointer(entry))) != "worktrees" {
			nested[entry] = info
		}
	}
	return nested
}

// findRepositories lists the working trees and bare repositories below a folder, the nearest first. It follows no links.
func findRepositories(dir string, limit int, enter func(path string) bool) (tops []string) {
	queue := []string{dir}
	for i := 0; i < len(queue); i++ {
		entries, _ := os.ReadDir(queue[i]) // git cannot work in what cannot be listed
		has := func(name string) bool {
			return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name })
		}
		bare := has("HEAD") && has("objects") && has("refs")
		if i > 0 && (bare || has(".git")) {
			tops = append(tops, queue[i])
		}
		for _, entry := range entries {
			if !entry.IsDir() || entry.Name() == ".git" || bare && entry.Name() == "objects" || len(queue) == limit {
				continue
			}
			if path := filepath.Join(queue[i], entry.Name()); enter(path) {
				queue = append(queue, path)
			}
		}
	}
	return tops
}

// hooksIn lists the entries that are named like hooks, none of which has a dot.
func hooksIn(dir string) []string {
	return slices.DeleteFunc(matches(dir, "*"), func(path string) bool { return strings.Contains(filepath.Base(path), ".") })
}
