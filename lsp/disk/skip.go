package disk

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Doubtful lists the names that a build gives its output, and that people also give their sources.
const Doubtful = "build out target coverage tmp temp env"

// Skipper knows the folders that hold no source of a project's own. It remembers its answers, and is not safe for concurrent use.
type Skipper struct {
	names []string
	known map[string]bool
}

// NewSkipper returns a Skipper that also skips every folder with one of the names.
func NewSkipper(names []string) *Skipper { return &Skipper{names, map[string]bool{}} }

// DecidesSkipping reports whether a change to a file can change a Skipper's answers.
func DecidesSkipping(path string) bool {
	name := filepath.Base(path)
	return name == ".gitignore" || name == ".git" || slices.Contains(outputMarks(), name)
}

func outputMarks() []string { return []string{"pyvenv.cfg", "CMakeCache.txt", "CACHEDIR.TAG"} }

// Folder reports whether a folder is to be skipped.
func (s *Skipper) Folder(dir string) bool {
	skip, known := s.known[dir]
	if !known {
		name := filepath.Base(dir)
		skip = slices.Contains(s.names, name) || slices.Contains(strings.Fields(Doubtful), name) && generated(dir) || isWorktree(dir)
		s.known[dir] = skip
	}
	return skip
}

// Below reports whether a file lies in a skipped folder below top.
func (s *Skipper) Below(top, path string) bool {
	for dir := filepath.Dir(path); len(dir) > len(top); dir = filepath.Dir(dir) {
		if s.Folder(dir) {
			return true
		}
	}
	return false
}

// isWorktree tells another checkout of a repository from a submodule, which is part of it.
func isWorktree(dir string) bool {
	link, _ := Read(filepath.Join(dir, ".git"))
	return filepath.Base(filepath.Dir(strings.TrimSpace(link))) == "worktrees"
}

// generated reports whether a tool made a folder. Only a repository can show that none did, by not ignoring it.
func generated(dir string) bool {
	top, versioned := Nearest("", dir, ".git")
	if !versioned || slices.ContainsFunc(outputMarks(), func(mark string) bool { return Exists(dir, mark) }) {
		return true
	}
	for above := dir; ; above = filepath.Dir(above) {
		rules, _ := Read(filepath.Join(above, ".gitignore"))
		rel, _ := Rel(above, dir)
		for _, rule := range slices.Backward(strings.Split(strings.TrimPrefix(rules, "\uFEFF"), "\n")) {
			rule, kept := strings.CutPrefix(strings.TrimSpace(rule), "!")
			if ignores(rule, rel) {
				return !kept
			}
		}
		if above == top {
			return false
		}
	}
}

// ignores reports whether a line of .gitignore covers a folder, or all that is in it.
func ignores(rule, dir string) bool {
	if dir == "." {
		return rule == "*"
	}
	if rule = strings.TrimSuffix(rule, "/"); !strings.Contains(rule, "/") {
		rule = "**/" + rule
	}
	return doublestar.MatchUnvalidated(strings.TrimPrefix(rule, "/")+"/**", dir+"/\x01")
}
