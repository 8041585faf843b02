package danger

import (
	"path/filepath"
	"slices"
	"strings"
)

// Later is the reason to warn of a change to such settings.
const Later = "changes what git or an agent runs later"

// ProjectSettings are the names in a project from which git or an agent takes commands to run later, unasked.
var ProjectSettings = strings.Fields(".husky .githooks .claude .mcp.json .codex .gemini .opencode opencode.json opencode.jsonc .pi .linco-lsp.json")

// RunsLater reports whether a path, relative to a project, is among its settings or in git's own folder.
func RunsLater(rel string) bool {
	names := components(rel)
	if len(names) >= 3 && names[0] == ".claude" && names[1] == "worktrees" { // each of which is a project
		names = names[3:]
	}
	return slices.ContainsFunc(names, func(name string) bool { return name == ".git" || slices.Contains(ProjectSettings, name) })
}

// UserSettings reports whether a path, relative to the home folder, lies where shells and the desktop find what to start.
func UserSettings(rel string) bool {
	top, _, _ := strings.Cut(strings.ToLower(filepath.ToSlash(rel)), "/")
	return top != "." && strings.HasPrefix(top, ".") || top == "library" || top == "appdata"
}
