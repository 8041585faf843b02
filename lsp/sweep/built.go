package sweep

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/edit"
	"linco-tray/lsp/server"
)

// A package that imports a sibling by name sees its built files, and not its source. So a built declaration is matched
// with the one in the source: by its package, its file's name, and the top-level declaration that holds it.

// A relation is what is known of whether two declarations are one symbol.
type relation int

const (
	apart relation = iota
	related
	unsure
)

var topLevelHead = pattern(`^(?:(?:export|default|declare|abstract|async|const)\s+)*(?:class|interface|type|enum|namespace|function\*?|const|let|var)\s+([\w$]+)`)

func isDeclarationFile(path string) bool {
	return strings.HasSuffix(strings.TrimSuffix(path, filepath.Ext(path)), ".d")
}

func (p *place) declaresInDeclarationFile() bool {
	return isDeclarationFile(p.file.path) && slices.Contains(p.defs, p.location())
}

// twins matches built declarations with their sources.
type twins struct {
	*occurrences
	known map[Location][]*place
}

// holder returns the name of the top-level declaration that holds an offset, or is declared there.
func holder(code string, offset int) string {
	for end := offset; end > 0; end = strings.LastIndexByte(code[:end], '\n') {
		line := code[strings.LastIndexByte(code[:end], '\n')+1:]
		if head := topLevelHead().FindStringSubmatch(line[:min(len(line), 300)]); head != nil {
			return head[1]
		}
	}
	return ""
}

// sourcesOf returns the places in a package's source that may declare what one of its built or declaration files does.
func (t twins) sourcesOf(d Location) []*place {
	if _, known := t.known[d]; !known {
		t.known[d] = t.matchSources(d)
	}
	return t.known[d]
}

func (t twins) matchSources(d Location) (sources []*place) {
	name, pkg := holder(t.file(d.Path).code(), d.Offset), t.packageOf(d.Path)
	for _, p := range t.places {
		if !p.Prose && disk.Within(pkg, p.file.path) && !isDeclarationFile(p.file.path) && !t.isBuilt(p.file.path) && !dotted(p.before()) &&
			holder(p.file.code(), p.Offset) == name && !inImport(p.file.code(), p.Offset) && t.packageOf(p.file.path) == pkg {
			sources = append(sources, p)
		}
	}
	stem := func(path string) string { name, _, _ := strings.Cut(filepath.Base(path), "."); return name }
	if alike := slices.DeleteFunc(slices.Clone(sources), func(p *place) bool { return stem(p.file.path) != stem(d.Path) }); len(alike) > 0 {
		return alike
	}
	return sources // a bundler has put them into one file
}

// twinOf says whether a declaration in a built or declaration file describes the symbol. Any other is apart.
func (t twins) twinOf(d Location) relation {
	if !isDeclarationFile(d.Path) && !t.isBuilt(d.Path) || t.isInstalled(d.Path) || !t.holdsWord(d) || t.isOurs(d) {
		return apart
	}
	ours, others := 0, 0
	for _, p := range t.sourcesOf(d) {
		if p.ours() {
			ours++
		} else if !p.found && slices.Contains(p.defs, p.location()) {
			others++
		}
	}
	switch {
	case ours > 0 && others == 0:
		return related
	case ours > 0 || others == 0 && t.packageOf(d.Path) == t.packageOf(t.origin.Path) && t.isBuilt(d.Path):
		return unsure
	}
	return apart
}

// rebuild adds the declaration files to the content of a rename's files, as the next build will write them.
func (j *scripts) rebuild(ctx context.Context, s *server.Server, content map[string]string) error {
	built, err := disk.NewWords(s.Sources.Files(isDeclarationFile)).Find(ctx, j.word, func(path string) bool { return !s.Route.Reads(path) || !j.isBuilt(path) })
	for _, path := range built {
		f, renamed := j.file(path), edit.File{}
		// A top-level name is also imported and exported again, where there is no declaration to match.
		whole := j.origin.reach == topLevel && slices.ContainsFunc(j.plan.Paths(), func(changed string) bool { return j.packageOf(changed) == j.packageOf(path) })
		for _, m := range server.Mentioned(path, f.text.Raw, j.word) {
			if whole || j.twins.twinOf(Location{path, m.Offset}) == related {
				renamed.Edits = append(renamed.Edits, udiff.Edit{Start: m.Offset, End: m.Offset + len(j.word), New: j.newName})
			}
		}
		if len(renamed.Edits) > 0 {
			content[path] = renamed.Apply(f.text.Raw)
		}
	}
	return err
}
