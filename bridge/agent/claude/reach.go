package claude

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"linco-tray/bridge/paths"
)

const (
	maxParsed  = 128 << 10 // of a command
	maxPath    = 4096
	maxReached = 20
)

// reached returns the paths outside the chat's folders that a command plainly names.
//
// Claude Code reports only the first path that it objects to, and none at all for a compound command, for one with
// a "~" or a variable, or for one that our hook made it ask about. Without this, auto mode would confirm `echo >> ~/.bashrc`.
func (s *session) reached(command string) []string {
	file, err := syntax.NewParser().Parse(strings.NewReader(command[:min(len(command), maxParsed)]), "")
	if err != nil {
		return nil
	}
	harmless := []string{"/dev/null", "/dev/stdout", "/dev/stderr"}
	var found []string
	check := func(word *syntax.Word) {
		text := literal(word.Parts)
		if text == "" || len(text) > maxPath || len(found) == maxReached || slices.Contains(harmless, text) {
			return
		}
		path := paths.Real(s.place().absolute(text))
		own := paths.Inside(path, s.opts.Dir) || s.agent.cfg.AddRuntimeDir && paths.Inside(path, s.opts.RuntimeDir)
		if !own && rooted(path) && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			for _, word := range node.Args[min(1, len(node.Args)):] {
				check(word)
			}
		case *syntax.Redirect:
			check(node.Word)
		}
		return true
	})
	return found
}

// literal is as much of a word's beginning as is known without running anything.
func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(part.Parts))
		case *syntax.ParamExp:
			if part.Param == nil || part.Param.Value != "HOME" {
				return text.String()
			}
			text.WriteString("~")
		default:
			return text.String()
		}
	}
	return text.String()
}

// rooted reports whether the path's top folder exists, which tells it from a pattern or an address such as /api/users.
func rooted(path string) bool {
	for parent := filepath.Dir(path); parent != filepath.Dir(parent); parent = filepath.Dir(path) {
		path = parent
	}
	matches, _ := filepath.Glob(path)
	return len(matches) > 0
}
