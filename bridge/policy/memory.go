package policy

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/paths"
)

// memory is what a person has approved for the rest of a chat.
type memory struct {
	exact  map[key]bool
	starts map[string][]string // how commands may begin, by project
	edits  map[string]bool     // the projects whose files may be edited
}

// Remembered is a chat's memory, to show to the person.
type Remembered struct {
	Starts []string
	Edits  bool
	Exact  int // single commands and files
}

// key stands for one exact command or file.
type key [sha256.Size]byte

func (m *memory) hasExact(keys []key) bool {
	return !slices.ContainsFunc(keys, func(k key) bool { return !m.exact[k] })
}

// missingStarts returns those that have not been approved.
func (m *memory) missingStarts(project string, starts []string) []string {
	return slices.DeleteFunc(slices.Clone(starts), func(start string) bool { return slices.Contains(m.starts[project], start) })
}

// editsProject reports whether a request does nothing but edit files in the project.
func editsProject(r approval.Request) bool {
	return r.Command == "" && r.Diff != "" && len(r.Paths) > 0 &&
		!slices.ContainsFunc(r.Paths, func(path string) bool { return !paths.Inside(path, r.Project) })
}

// exactKeys names what "Approve for this chat" covers: the command in its folder, each file, or else the tool with these very arguments.
func exactKeys(r approval.Request) []key {
	sum := func(what, which string) key {
		return sha256.Sum256(fmt.Appendf(nil, "%q %t %q %q", r.Project, r.Outside, what, which))
	}
	if r.Command != "" {
		return []key{sum("command in "+r.Dir, r.Command)}
	}
	if len(r.Paths) == 0 {
		return []key{sum("tool "+r.Tool, r.Detail+r.Diff)}
	}
	what := "file " + r.Tool
	if r.Diff != "" {
		what = "edit"
	}
	keys := make([]key, len(r.Paths))
	for i, path := range r.Paths {
		keys[i] = sum(what, paths.RealFrom(path, r.Project))
	}
	return keys
}
