// Package sweep checks a server's references or rename against the text of the repository. Every place where the
// name occurs and that the server did not find is in doubt, until its definition shows that it means the same symbol
// or another. Those that mean the same complete the answer.
//
// A sweep lists the places while the server that answered is at hand. Then it asks about each, decides which mean the
// same and which stay in doubt, and for a rename edits the first kind and looks for what the new name could break.
// language.go has these steps and their usual form. Each language's own form is in a file of its name.
package sweep

import (
	"cmp"
	"context"
	"slices"

	"linco-tray/lsp/catalog"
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

// A Sweep is the check of one answer. It is not safe for concurrent use.
type Sweep struct {
	*occurrences
	servers  servers
	language language

	plan    *edit.Plan // nil unless the answer is a rename
	newName string
	doubts  []Doubt
	methods []Use // declarations that the server's references leave out
}

func newSweep(p *project.Project, at Spot) *Sweep {
	files := &repository{
		root: at.Sources.Repository(), exclude: at.Exclude, buildsAnywhere: at.IsTypeScript(), files: map[string]*file{}, built: map[string]bool{},
	}
	w := &Sweep{
		occurrences: &occurrences{repository: files, word: at.Word, byPlace: map[Location]*place{}, answer: map[Location]bool{}},
		servers:     servers{repository: files, project: p, target: pool.Target{Spec: at.Spec, Watch: at.Sources.Repository()}, otherBuild: map[string]bool{}},
	}
	w.language = newLanguage(w, at)
	return w
}

// ForReferences begins the check of a server's references. withDeclarations says whether they include those.
func ForReferences(ctx context.Context, p *project.Project, at Spot, found []protocol.Location, withDeclarations bool) (*Sweep, error) {
	w := newSweep(p, at)
	if g, isGo := w.language.(*golang); isGo && withDeclarations {
		if err := g.findMethods(ctx, at); err != nil {
			return w, err
		}
	}
	var answered []string
	for i, l := range found {
		if i == 0 || l.URI != found[i-1].URI {
			path, _ := protocol.Path(l.URI)
			answered = append(answered, path)
		}
	}
	if err := w.findSources(ctx, at, answered); err != nil || at.Route.Dialect == catalog.Gopls && !slices.ContainsFunc(w.sources, w.servers.unsearched) {
		return w, err
	}
	w.listPlaces()
	w.accept(w.locate(at.Server, found))
	// The definition is most often all that is missing, and costs far less than a second search.
	for _, feature := range []string{"definition", "references"} {
		if withDeclarations || !slices.ContainsFunc(w.places, func(p *place) bool { return !p.found && !p.Prose }) {
			break
		}
		more, err := w.servers.lookUp(ctx, at.Server, at.Doc, feature, at.Offset)
		if err != nil {
			return w, err
		}
		w.accept(more)
	}
	if !slices.ContainsFunc(w.places, func(p *place) bool { return !p.found && (!p.Prose || w.language.couldMean(p)) }) {
		for _, p := range w.places {
			p.unrelated = !p.found
		}
		return w, nil
	}
	return w, w.begin(ctx, at)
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

// findSources finds the files that hold the name, given those in the server's answer.
func (w *Sweep) findSources(ctx context.Context, at Spot, answered []string) error {
	if w.word == "" {
		return nil
	}
	answered = slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(answered, w.isInstalled))))
	others, err := w.language.otherSources(ctx, at, answered)
	w.sources = slices.Sorted(slices.Values(append(others, answered...)))
	return err
}

// begin finds the symbol's declaration, and rules out the places that cannot reach it.
func (w *Sweep) begin(ctx context.Context, at Spot) error {
	defs, err := w.servers.lookUp(ctx, at.Server, at.Doc, "definition", at.Offset)
	if err != nil {
		return err
	}
	if err := w.language.findOrigin(ctx, at, defs); err != nil {
		return err
	}
	for _, p := range w.places {
		p.unrelated = !p.found && !w.language.couldMean(p)
	}
	return nil
}

// Run finishes the sweep. It may need any server, so the caller must no longer be using one.
// What it has no time for stays in doubt.
func (w *Sweep) Run(caller context.Context) error {
	ctx, cancel := context.WithTimeout(caller, w.servers.target.Route.Timing.Request)
	defer cancel()
	w.language.findDefinitions(ctx)
	w.language.findSame(ctx)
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

// Uses returns what the sweep adds to the server's references.
func (w *Sweep) Uses() (uses []Use) {
	for _, p := range w.places {
		if p.same && !p.found {
			uses = append(uses, p.use())
		}
	}
	return append(uses, w.methods...)
}

// Calls returns the calls that a server's own list of callers can lack: those that the sweep added, and in
// JavaScript those through a CommonJS export, which the server has among its references only.
func (w *Sweep) Calls() (calls []Use) {
	_, isScript := w.language.(*scripts)
	for _, p := range w.places {
		missed := p.same && !p.use().Declares || p.found && isScript && !declaresFunction(p.file.code(), p.Offset, len(w.word))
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
