package danger

import (
	"slices"
	"strings"
)

// ProjectSettings are the names in a project from which git or an agent takes commands to run later, unasked.
var ProjectSettings = strings.Fields(".husky .githooks .claude .mcp.json .codex .gemini .opencode opencode.json opencode.jsonc .pi .linco-lsp.json")

// RunsLater reports whether a path, relative to a project, is among its settings or in git's own folder.
func RunsLater(rel string) bool {
	return slices.ContainsFunc(components(rel), func(name string) bool { return name == ".git" || slices.Contains(ProjectSettings, name) })
}
