// Package sweep checks a server's references or rename against the text of the repository. Every place where the
// name occurs and that the server did not find is in doubt, until its definition shows that it means the same symbol
// or another. Those that mean the same complete the answer.
//
// A sweep lists the places while the server that answered is at hand, and then asks about each (ask.go), decides
// which mean the same (same.go) and which stay in doubt (doubt.go). For a rename it then edits the first kind
// (rename.go) and has the server check the result (trial.go). Each language's own rules are in a file of its name.
package sweep

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/edit"
	"linco-tray/lsp/pool"
	"linco-tray/lsp/project"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// A Spot is the place that a question is about, in a server that the caller is using.
type Spot struct {
	*server.Server
	Doc    *server.Doc
	Offset int
	Word   string // the identifier there, if any
}

// Params returns the parameters of a request about the spot.
func (at Spot) Params() protocol.Object { return at.Doc.At(at.Doc.Text.Position(at.Offset)) }

// A Location is where a name starts. Its offset is -1 if the file cannot be read.
type Location struct {
	Path   string
	Offset int
}

// A Doubt is a line at which an answer may be wrong.
type Doubt struct {
	Path   string
	Line   int
	Reason Reason
}

// A place is one occurrence of the name.
type place struct {
	server.Mention
	file *file

	found     bool // it is in the server's own answer
	keepsName bool // its edit leaves the old name beside the new, as in {old: new}
	same      bool // it was shown to mean the symbol
	unrelated bool // it was shown to mean another, in some way other than by its definitions
	shorthand bool // it stands for a key and a value at once
	settled   bool // the server has shown how it would edit it
	defs      []Location
}

func (p *place) location() Location { return Location{p.file.path, p.Offset} }

// ours reports whether a name that is declared here is the symbol.
func (p *place) ours() bool { return (p.found || p.same) && !p.keepsName }

type file struct {
	path    string
	text    protocol.Text
	places  []*place
	outline protocol.Symbols // only of a Go file in another build
	blanked string
}

// code is the text without its comments and strings.
func (f *file) code() string {
	if f.blanked == "" {
		f.blanked = server.Code(f.path, f.text.Raw)
	}
	return f.blanked
}

// A Sweep is the check of one answer. It is not safe for concurrent use.
type Sweep struct {
	project    *project.Project
	target     pool.Target // the server that answered
	repository string
	language   language
	word       string
	origin     origin

	plan    *edit.Plan // nil unless the answer is a rename
	newName string
	answer  map[Location]bool // the references that the server found

	sources    []string // all that hold the word
	files      map[string]*file
	places     []*place // in order
	byPlace    map[Location]*place
	read       map[Location]bool // the declarations that another place leads to
	otherBuild map[string]bool
	doubts     []Doubt

	// These remember answers that are costly to work out.
	classes   map[Location]*class   // Python's
	built     map[string]bool       // by folder
	twins     map[Location][]*place // see sourcesOf
	modules   map[string]bool       // see namesOurModule
	importers map[*file]bool
}

type language int

const (
	other language = iota
	golang
	python
	scripts // TypeScript and JavaScript
	cFamily
	rust
)

func languageOf(s *server.Server, path string) language {
	switch {
	case s.IsTypeScript():
		return scripts
	case catalog.Language(path) == "python":
		return python
	}
	return map[catalog.Dialect]language{catalog.Gopls: golang, catalog.Clangd: cFamily, catalog.Rust: rust}[s.Route.Dialect]
}

func newSweep(p *project.Project, at Spot) *Sweep {
	return &Sweep{
		project: p, target: pool.Target{Spec: at.Spec, Watch: at.Repository()}, repository: at.Repository(),
		language: languageOf(at.Server, at.Doc.Path), word: at.Word,
		files: map[string]*file{}, byPlace: map[Location]*place{}, answer: map[Location]bool{}, read: map[Location]bool{},
		otherBuild: map[string]bool{}, classes: map[Location]*class{}, built: map[string]bool{}, twins: map[Location][]*place{},
	}
}

// ForReferences begins the check of a server's references. withDeclarations says whether they include those.
func ForReferences(ctx context.Context, p *project.Project, at Spot, found []protocol.Location, withDeclarations bool) (*Sweep, error) {
	w := newSweep(p, at)
	var answered []string
	for i, l := range found {
		if i == 0 || l.URI != found[i-1].URI {
			path, _ := protocol.Path(l.URI)
			answered = append(answered, path)
		}
	}
	if err := w.findSources(ctx, at, answered); err != nil || w.language == golang && !slices.ContainsFunc(w.sources, w.unsearched) {
		return w, err
	}
	w.listPlaces()
	w.accept(w.locate(at.Server, found))
	// The definition is most often all that is missing, and costs far less than a second search.
	for _, feature := range []string{"definition", "references"} {
		if withDeclarations || !slices.ContainsFunc(w.places, func(p *place) bool { return !p.found && !p.Prose }) {
			break
		}
		more, err := w.lookUp(ctx, at.Server, at.Doc, feature, at.Offset)
		if err != nil {
			return w, err
		}
		w.accept(more)
	}
	if !slices.ContainsFunc(w.places, func(p *place) bool { return !p.found && (!p.Prose || w.couldMean(p)) }) {
		for _, p := range w.places {
			p.unrelated = !p.found
		}
		return w, nil
	}
	return w, w.begin(ctx, at)
}

// accept takes locations as part of the server's answer.
func (w *Sweep) accept(found []Location) {
	for _, l := range found {
		if w.answer[l] = true; w.byPlace[l] != nil {
			w.byPlace[l].found = true
		}
	}
}

// ForRename begins the check of a server's rename. Run adds to the plan.
func ForRename(ctx context.Context, p *project.Project, at Spot, plan *edit.Plan, newName string) (*Sweep, error) {
	w := newSweep(p, at)
	w.plan, w.newName = plan, newName
	if err := w.findSources(ctx, at, plan.Paths()); err != nil || w.word == "" {
		return w, err
	}
	w.listPlaces()
	for _, p := range w.places {
		p.found, p.keepsName = w.edited(p)
	}
	return w, w.begin(ctx, at)
}

// file returns a file as it was when the sweep first read it.
func (w *Sweep) file(path string) *file {
	if w.files[path] == nil {
		raw, _ := disk.Read(path) // what cannot be read mentions nothing
		w.files[path] = &file{path: path, text: protocol.NewText(raw, true)}
	}
	return w.files[path]
}

// locate converts a server's positions.
func (w *Sweep) locate(s *server.Server, found []protocol.Location) (all []Location) {
	countsBOM := s.Text(protocol.BOM).Body() != ""
	for _, l := range found {
		path, _ := protocol.Path(l.URI)
		text, at := w.file(path).text, l.Range.Start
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

// findSources finds the files that hold the name, given those in the server's answer.
func (w *Sweep) findSources(ctx context.Context, at Spot, answered []string) error {
	if w.word == "" {
		return nil
	}
	answered = slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(answered, w.isInstalled))))
	isAnswered := func(path string) bool { _, found := slices.BinarySearch(answered, path); return found }
	others, err := at.SourcesWith(ctx, w.word, isAnswered)
	others = slices.DeleteFunc(others, w.isBuilt)
	if w.language == golang {
		searched := at.GoSearched(at.Doc, w.word, answered)
		for _, path := range others {
			w.otherBuild[path] = path != at.Doc.Path && !searched(path)
		}
	}
	w.sources = slices.Sorted(slices.Values(append(others, answered...)))
	return err
}

// unsearched reports whether a Go file belongs to a build that the server did not search.
func (w *Sweep) unsearched(path string) bool { return w.otherBuild[path] }

func (w *Sweep) listPlaces() {
	for _, path := range w.sources {
		f := w.file(path)
		for _, m := range server.Mentioned(path, f.text.Raw, w.word) {
			p := &place{Mention: m, file: f}
			f.places, w.places, w.byPlace[p.location()] = append(f.places, p), append(w.places, p), p
		}
	}
}

// begin finds the symbol's declaration, and rules out the places that cannot reach it.
func (w *Sweep) begin(ctx context.Context, at Spot) error {
	if err := w.findOrigin(ctx, at); err != nil {
		return err
	}
	for _, p := range w.places {
		p.unrelated = !p.found && !w.couldMean(p)
	}
	return nil
}

// Run finishes the sweep. It may need any server, so the caller must no longer be using one.
// What it has no time for stays in doubt.
func (w *Sweep) Run(caller context.Context) error {
	ctx, cancel := context.WithTimeout(caller, w.target.Route.Timing.Request)
	defer cancel()
	w.askAll(ctx)
	w.findSame(ctx)
	w.findDoubts(ctx)
	if w.plan != nil {
		if err := w.complete(); err != nil {
			return err
		}
		w.findHazards(ctx)
	}
	return caller.Err()
}

// Doubts returns the lines in doubt, in order.
func (w *Sweep) Doubts() []Doubt {
	slices.SortStableFunc(w.doubts, func(a, b Doubt) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line)) })
	w.doubts = slices.CompactFunc(w.doubts, func(a, b Doubt) bool { return a.Path == b.Path && a.Line == b.Line })
	return w.doubts
}

// A Use is a place that means the symbol.
type Use struct {
	Path     string
	At       protocol.Position // a byte order mark takes no column
	Declares bool
}

func (p *place) use() Use {
	return Use{p.file.path, p.file.text.Plain(p.file.text.Position(p.Offset)), slices.Contains(p.defs, p.location())}
}

// Uses returns what the sweep adds to the server's references.
func (w *Sweep) Uses() (uses []Use) {
	for _, p := range w.places {
		if p.same && !p.found {
			uses = append(uses, p.use())
		}
	}
	return uses
}

// Calls returns the calls that a server's own list of callers can lack: those that the sweep added, and in
// JavaScript those through a CommonJS export, which the server has among its references only.
func (w *Sweep) Calls() (calls []Use) {
	for _, p := range w.places {
		missed := p.same && !p.use().Declares || p.found && w.language == scripts && !declaresFunction(p.file.code(), p.Offset, len(w.word))
		if missed && !p.Prose && isCall(w.after(p)) {
			calls = append(calls, p.use())
		}
	}
	return calls
}

// Sources returns the files that hold the name.
func (w *Sweep) Sources() []string { return w.sources }

func (w *Sweep) doubt(p *place, why Reason) {
	w.doubts = append(w.doubts, Doubt{p.file.path, p.Line, why})
}

func (p *place) before() string        { return p.file.text.Raw[:p.Offset] }
func (w *Sweep) after(p *place) string { return p.file.text.Raw[p.Offset+len(w.word):] }

// isInstalled reports whether a file belongs to a dependency.
func (w *Sweep) isInstalled(path string) bool {
	rel, inside := disk.Rel(w.repository, path)
	return !inside || slices.ContainsFunc(strings.Split(rel, "/"), func(name string) bool { return name == "node_modules" || name == "site-packages" })
}
