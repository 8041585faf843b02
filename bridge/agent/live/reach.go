package live

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"
)

const (
	maxParsed  = 128 << 10 // of a command
	maxPath    = 4096
	maxReached = 20
)

// Place is where a chat's agent works.
type Place struct {
	Home, Dir  string
	RuntimeDir string // empty if the agent may not use it unasked
}

// PlaceOf describes a session's.
func PlaceOf(cfg agent.Config, sys agent.System, opts agent.Options) Place {
	p := Place{Home: sys.Home, Dir: opts.Dir}
	if cfg.AddRuntimeDir {
		p.RuntimeDir = opts.RuntimeDir
	}
	return p
}

// Holds reports whether a path leads into the chat's folders.
func (p Place) Holds(path string) bool {
	return paths.Inside(path, p.Dir) || paths.Inside(path, p.RuntimeDir)
}

// Abs resolves a path as a shell in the project would.
func (p Place) Abs(path string) string {
	if rest, inHome := strings.CutPrefix(path+"/", "~/"); inHome {
		return filepath.Join(p.Home, rest)
	}
	return Abs(p.Dir, path)
}

// Ours is linco-tray's own folder.
func (p Place) Ours() string { return cmp.Or(os.Getenv("LINCO_HOME"), filepath.Join(p.Home, ".linco")) }

// MustAsk picks the commands that reach the host even where the user's own rules allow them.
func (p Place) MustAsk(command string) bool {
	return strings.Contains(strings.ToLower(command), "linco") || len(danger.Command(command)) > 0 || danger.ControlsUs(command, p.Ours())
}

// Reached returns the paths outside the chat's folders that a command plainly names. Agents report few of them
// or none, so without this auto mode would confirm `echo >> ~/.bashrc`.
func (p Place) Reached(command string) []string {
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
		path := paths.Real(p.Abs(text))
		if !p.Holds(path) && rooted(path) && !slices.Contains(found, path) {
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

// Commands splits a script into its simple commands, each word as far as it is known without running anything.
func Commands(script string) ([][]string, error) {
	if len(script) > maxParsed {
		return nil, errors.New("the command is too long")
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	var commands [][]string
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var words []string
			for _, word := range call.Args {
				words = append(words, literal(word.Parts))
			}
			commands = append(commands, words)
		}
	}
	return commands, nil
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
