package paths

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// IsProject reports whether a folder that an agent has worked in is worth offering: it exists, and is neither the
// home folder nor a tool's scratch space. One agent may have worked in another's, so the list is the same for all.
func IsProject(dir, userHome, lincoHome string) bool {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || NearTop(dir) {
		return false
	}
	if Inside(userHome, dir) || Inside(dir, lincoHome) {
		return false
	}
	if !Inside(dir, userHome) && Inside(dir, os.TempDir()) {
		return false
	}
	for _, scratch := range []string{".linco", "ddchat-sessions", "ddchat-claude-sessions"} {
		if Inside(dir, filepath.Join(userHome, scratch)) {
			return false
		}
	}
	slashed := filepath.ToSlash(dir) + "/"
	return !slices.ContainsFunc([]string{"/.claude/worktrees/", "/.codex/", "/claude-cwdless-"}, func(s string) bool { return strings.Contains(slashed, s) })
}

// Parts returns the names in a path.
func Parts(path string) []string {
	return strings.FieldsFunc(path, func(c rune) bool { return c == filepath.Separator })
}

// NearTop reports whether a folder is too near the top of the disk to be a project. A drive is a level, so D:\shop is not.
func NearTop(dir string) bool { return len(Parts(dir)) < 2 }
