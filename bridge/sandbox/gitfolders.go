package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"linco-tray/bridge/paths"
)

// repository lets a project's commands commit, and keeps them from the settings and hooks.
func (r *Rules) repository(project, home string) {
	top := topOf(project, home)
	if top == "" {
		return
	}
	git := filepath.Join(top, ".git")
	if info, err := os.Lstat(git); err != nil || !info.IsDir() {
		r.protect(git)
		own := pointer(git)
		if git = sharedGitFolder(git); git == "" {
			return
		}
		r.Writable = append(r.Writable, own) // which Codex keeps read-only unless it is named
	}
	r.gitFolder(git)
	for _, dir := range matches(filepath.Join(git, "worktrees"), "*") {
		// A worktree that commands have made inside the project or in /tmp must stay theirs to remove.
		if tree := filepath.Dir(pointer(filepath.Join(dir, "gitdir"))); tree == top || exists(tree) && !r.writable(tree) {
			for _, name := range []string{"config.worktree", "commondir", "gitdir"} {
				r.protect(filepath.Join(dir, name))
			}
		}
	}
}

// gitFolder protects the settings and hooks that lie in one, its submodules' too.
func (r *Rules) gitFolder(git string) {
	r.Writable = append(r.Writable, git) // listed even inside the project, so that it cannot be renamed and made anew
	for _, dir := range append(submodules(filepath.Join(git, "modules")), git) {
		for _, name := range []string{"config", "config.worktree", "hooks", "commondir"} {
			r.protect(filepath.Join(dir, name))
		}
	}
}

// topOf returns the top of the working tree that holds a project, or "". One that holds the whole home folder does not count.
func topOf(project, home string) string {
	top := project
	for missingOrEmpty(filepath.Join(top, ".git")) {
		if top = filepath.Dir(top); within(home, top) || top == filepath.Dir(top) {
			return ""
		}
	}
	return top
}

// submodules lists the git folders below dir. Each lies at its submodule's path, such as libs/json, and may have its own.
func submodules(dir string) (found []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case !entry.IsDir():
		case exists(filepath.Join(path, "config")) && !isDir(filepath.Join(path, "config")):
			found = append(append(found, path), submodules(filepath.Join(path, "modules"))...)
		default:
			found = append(found, submodules(path)...)
		}
	}
	return found
}

// sharedGitFolder returns the folder in which a linked worktree or a submodule keeps its commits. A command may have
// written the .git file, so it counts only if that folder points back, or belongs to a repository further up.
func sharedGitFolder(file string) string {
	dir := pointer(file)
	if filepath.Base(filepath.Dir(dir)) == "worktrees" && pointer(filepath.Join(dir, "gitdir")) == file && !within(dir, filepath.Dir(file)) {
		if shared := filepath.Dir(filepath.Dir(dir)); isDir(filepath.Join(shared, "objects")) {
			return shared
		}
	}
	if parent, _, ok := strings.Cut(dir, "/.git/modules/"); ok && within(file, parent) && isDir(dir) {
		return dir
	}
	return ""
}

// pointer returns the real path that one of git's small files names.
func pointer(file string) string {
	path := strings.TrimSpace(strings.TrimPrefix(smallFile(file), "gitdir:"))
	if path == "" {
		return ""
	}
	return paths.Real(paths.Abs(path, filepath.Dir(file), ""))
}
