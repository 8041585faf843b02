package sweep

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/lsp/disk"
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
func (w *Sweep) sourcesOf(d Location) []*place {
	if _, known := w.twins[d]; !known {
		w.twins[d] = w.matchSources(d)
	}
	return w.twins[d]
}

func (w *Sweep) matchSources(d Location) (sources []*place) {
	name, pkg := holder(w.file(d.Path).code(), d.Offset), w.packageOf(d.Path)
	for _, p := range w.places {
		if !p.Prose && disk.Within(pkg, p.file.path) && !isDeclarationFile(p.file.path) && !w.isBuilt(p.file.path) && !dotted(p.before()) &&
			holder(p.file.code(), p.Offset) == name && !inImport(p.file.code(), p.Offset) && w.packageOf(p.file.path) == pkg {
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
