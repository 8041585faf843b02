package sweep

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

type file struct {
	path    string
	text    protocol.Text
	places  []*place
	blanked string
}

// code is the text without its comments and strings.
func (f *file) code() string {
	if f.blanked == "" {
		f.blanked = server.Code(f.path, f.text.Raw)
	}
	return f.blanked
}

// A repository holds the files that a sweep has read, and knows which of them are the project's source.
type repository struct {
	root    string
	exclude []string
	// buildsAnywhere is set for a language whose builds write into folders of any name, which only git's ignore rules give away.
	buildsAnywhere bool

	files map[string]*file
	built map[string]bool // by folder
}

// file returns a file as it was when the sweep first read it.
func (r *repository) file(path string) *file {
	if r.files[path] == nil {
		raw, _ := disk.Read(path) // what cannot be read mentions nothing
		r.files[path] = &file{path: path, text: protocol.NewText(raw, true)}
	}
	return r.files[path]
}

// locate converts a server's positions.
func (r *repository) locate(s *server.Server, found []protocol.Location) (all []Location) {
	countsBOM := s.Text(protocol.BOM).Body() != ""
	for _, l := range found {
		path, _ := protocol.Path(l.URI)
		text, at := r.file(path).text, l.Range.Start
		if at.Line == 0 && !countsBOM && strings.HasPrefix(text.Raw, protocol.BOM) {
			at.Character++
		}
		offset, ok := text.Offset(at)
		if !ok {
			offset = -1
		}
		all = append(all, Location{path, offset})
	}
	return all
}

// isInstalled reports whether a file belongs to a dependency.
func (r *repository) isInstalled(path string) bool {
	rel, inside := disk.Rel(r.root, path)
	return !inside || slices.ContainsFunc(strings.Split(rel, "/"), func(name string) bool { return name == "node_modules" || name == "site-packages" })
}

// isBuilt reports whether a build wrote a file of the repository.
func (r *repository) isBuilt(path string) bool {
	dir := filepath.Dir(path)
	if _, known := r.built[dir]; !known {
		r.built[dir] = !r.isInstalled(path) && (disk.NewSkipper(r.exclude).Below(r.root, path) || r.buildsAnywhere && disk.Ignored(dir))
	}
	return r.built[dir]
}

func (r *repository) packageOf(path string) string {
	dir, _ := disk.Nearest(r.root, filepath.Dir(path), "package.json")
	return dir
}

func (r *repository) packageName(path string) string {
	return gjson.Get(r.file(filepath.Join(r.packageOf(path), "package.json")).text.Raw, "name").Str
}
