package sweep

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/project"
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

// isBuilt reports whether a build wrote a file of the repository.
func (w *Sweep) isBuilt(path string) bool {
	dir := filepath.Dir(path)
	if _, known := w.built[dir]; !known {
		w.built[dir] = !w.isInstalled(path) && (disk.NewSkipper(w.target.Exclude).Below(w.repository, path) || w.language == scripts && disk.Ignored(dir))
	}
	return w.built[dir]
}

func (w *Sweep) packageOf(path string) string {
	dir, _ := disk.Nearest(w.repository, filepath.Dir(path), "package.json")
	return dir
}

func (w *Sweep) packageName(path string) string {
	return gjson.Get(w.file(filepath.Join(w.packageOf(path), "package.json")).text.Raw, "name").Str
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
func (w *Sweep) sourcesOf(d Location) (sources []*place) {
	name, pkg := holder(w.file(d.Path).code(), d.Offset), w.packageOf(d.Path)
	for _, p := range w.places {
		code := p.file.code()
		if !p.Prose && disk.Within(pkg, p.file.path) && !isDeclarationFile(p.file.path) && !w.isBuilt(p.file.path) && !dotted(p.before()) &&
			holder(code, p.Offset) == name && !inImport(code, p.Offset) && w.packageOf(p.file.path) == pkg {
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
func (w *Sweep) twinOf(d Location) relation {
	if !isDeclarationFile(d.Path) && !w.isBuilt(d.Path) || w.isInstalled(d.Path) || !w.holdsWord(d) || w.isOurs(d) {
		return apart
	}
	ours, others := 0, 0
	for _, p := range w.sourcesOf(d) {
		if p.ours() {
			ours++
		} else if !p.found && slices.Contains(p.defs, p.location()) {
			others++
		}
	}
	switch {
	case ours > 0 && others == 0:
		return related
	case ours > 0 || others == 0 && w.packageOf(d.Path) == w.packageOf(w.origin.Path) && w.isBuilt(d.Path):
		return unsure
	}
	return apart
}

// Declaration moves a spot in TypeScript or JavaScript to where the project's source declares its name. At a use of an
// imported name, the server would only give the import an alias, and it would search or edit a sibling's built files.
func Declaration(ctx context.Context, p *project.Project, at Spot) (Spot, error) {
	if !at.IsTypeScript() || at.Word == "" {
		return at, nil
	}
	w := newSweep(p, at)
	// A few steps lead from a use to an export, from there to a built file, and from there to the source.
	for range 4 {
		defs, err := w.lookUp(ctx, at.Server, at.Doc, "definition", at.Offset)
		if err != nil || len(defs) == 0 || !w.holdsWord(defs[0]) || w.isInstalled(defs[0].Path) {
			return at, err
		}
		d, f := defs[0], w.file(defs[0].Path)
		if w.isBuilt(d.Path) || isDeclarationFile(d.Path) {
			if len(w.places) == 0 {
				if err := w.findSources(ctx, at, nil); err != nil {
					return at, err
				}
				w.listPlaces()
			}
			if sources := w.sourcesOf(d); len(sources) > 0 {
				at = w.moved(ctx, at, sources[0].location())
				continue
			}
		}
		// Asked at {name}, the server takes the value and not the key. Only in an export are the two one symbol.
		if d == (Location{at.Doc.Path, at.Offset}) || looksShorthand(f.code(), d.Offset, len(w.word)) && !isExported(f.code(), d.Offset) {
			break
		}
		at = w.moved(ctx, at, d)
	}
	return at, nil
}

// moved returns the spot at another location, if the server can open that.
func (w *Sweep) moved(ctx context.Context, at Spot, to Location) Spot {
	if disk.Within(w.project.Workspace, to.Path) && at.Route.Reads(to.Path) {
		if doc, err := at.Open(ctx, to.Path); err == nil {
			at.Doc, at.Offset = doc, to.Offset
		}
	}
	return at
}
