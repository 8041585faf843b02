package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/paths"
)

const (
	maxProjectFile  = 1 << 20
	maxInstructions = 1 << 20
	maxImportDepth  = 5 // as in Claude Code
	maxRuleEntries  = 1000
)

// project is the part of a folder's set-up that Claude Code would skip, and that we pass on. Of an untrusted folder
// it can only skip everything, the harmless instructions and the rules that tighten too. Of a folder that we trust,
// but that was never trusted in its own dialog, it skips the allow rules.
type project struct {
	instructions string
	rules        map[string][]string // "allow", or else "deny" and "ask"
	problems     []string
}

func readProject(dir, home string, trusted bool) project {
	p, kinds := project{rules: map[string][]string{}}, []string{"deny", "ask"}
	if trusted {
		kinds = []string{"allow"}
	}
	for _, name := range []string{".claude/settings.json", ".claude/settings.local.json"} {
		if err := p.readRules(filepath.Join(dir, name), kinds); err != nil && !errors.Is(err, fs.ErrNotExist) {
			p.problems = append(p.problems, fmt.Sprintf("The %s rules in %s are not in force, because it cannot be read: %v.", kinds[0], name, err))
		}
	}
	if trusted {
		return p
	}
	folders := []string{dir}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = append(folders, filepath.Dir(dir))
	}
	// The nearest folder is read first, so that the limit falls on the others, but it stands last, so that it wins.
	var parts []string
	room := maxInstructions
	for _, folder := range folders {
		r := instructionReader{dir: folder, room: room}
		r.readFolder(folder == home)
		parts, room = append(r.parts, parts...), r.room
	}
	p.instructions = strings.Join(parts, "\n\n")
	return p
}

func (p *project) readRules(file string, kinds []string) error {
	text, err := readSettings(file)
	if err != nil || strings.TrimSpace(text) == "" {
		return err
	}
	if err := json.Unmarshal([]byte(text), new(any)); err != nil {
		return err
	}
	for _, kind := range kinds {
		for _, rule := range gjson.Get(text, "permissions."+kind).Array() {
			if rule.Str != "" {
				p.rules[kind] = append(p.rules[kind], rule.Str)
			}
		}
	}
	return nil
}

// instructionReader gathers one folder's instruction files. No link or import leads it out of that folder.
type instructionReader struct {
	dir   string
	room  int
	seen  []string
	parts []string
}

func (r *instructionReader) readFolder(isHome bool) {
	r.read("CLAUDE.md", 0)
	if !isHome { // there, .claude is the user's own, which Claude Code reads anyway
		r.read(".claude/CLAUDE.md", 0)
		if len(r.parts) == 0 {
			r.read("AGENTS.md", 0)
		}
		entries := 0
		_ = filepath.WalkDir(filepath.Join(r.dir, ".claude", "rules"), func(file string, _ fs.DirEntry, _ error) error {
			if entries++; entries > maxRuleEntries {
				return fs.SkipAll
			}
			if name, err := filepath.Rel(r.dir, file); err == nil && strings.HasSuffix(name, ".md") {
				r.read(filepath.ToSlash(name), 0)
			}
			return nil
		})
	}
	r.read("CLAUDE.local.md", 0)
}

func (r *instructionReader) read(name string, depth int) {
	if depth > maxImportDepth || slices.Contains(r.seen, name) {
		return
	}
	text, err := readFile(r.dir, name)
	if err != nil || len(text) > r.room {
		return
	}
	part := fmt.Sprintf("The project's instructions in %s:\n\n%s", filepath.Join(r.dir, name), text)
	r.seen, r.parts, r.room = append(r.seen, name), append(r.parts, part), r.room-len(part)
	for word := range strings.FieldsSeq(text) {
		// Only Markdown is imported: `@.env` must not get round a deny rule.
		if target, ok := strings.CutPrefix(strings.TrimRight(word, ".,;:)"), "@"); ok && strings.HasSuffix(target, ".md") {
			r.read(path.Join(path.Dir(name), target), depth+1)
		}
	}
}

// readSettings follows links, as people keep these files elsewhere. Nothing of the text reaches the model.
func readSettings(path string) (string, error) { return readFile(filepath.Split(paths.Real(path))) }

// readFile reads a small ordinary file below dir, without its byte order mark. It follows no link out of dir.
func readFile(dir, name string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	info, err := root.Stat(name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxProjectFile {
		return "", fmt.Errorf("it is not an ordinary file of at most %d MiB", maxProjectFile>>20)
	}
	data, err := root.ReadFile(name)
	return strings.TrimPrefix(string(data), "\uFEFF"), err
}
