package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/edit"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// A sweep goes over the places that still hold the old name after a server's rename. Each is shown to mean
// something else, or is renamed too, or is left over.
type sweep struct {
	*call
	route     catalog.Entry
	word      string
	plan      *edit.Plan
	origin    declaration
	unreached map[string]bool // files that the server did not search
	files     map[string]*remains
}

// remains are a file's places that the server's rename does not change.
type remains struct {
	raw    string
	places []*remain
}

type remain struct {
	server.Mention
	verdict verdict
}

type verdict int

const (
	unknown verdict = iota
	unrelated
	same
)

// A declaration is where a name gets its meaning.
type declaration struct {
	symbol    // zero if the file's outline does not list it
	path      string
	offset    int
	local     bool // to a function
	generated bool
}

// The protocol's kinds of symbol.
const (
	class       = 5
	method      = 6
	constructor = 9
	function    = 12
)

func (d *declaration) topLevel() bool {
	return d.Container == "" && (d.Kind == function || d.Kind == class)
}

// declarationOf returns nil if the server does not know what stands at a position. It reads the outline only of a file that matters.
func declarationOf(ctx context.Context, at spot, matters func(path string) bool) (*declaration, error) {
	var found protocol.Locations
	if err := at.Call(ctx, "textDocument/definition", at.doc.At(at.at), &found); err != nil || len(found) == 0 {
		return nil, err
	}
	path, _ := protocol.Path(found[0].URI)
	d := &declaration{path: path, generated: at.Generated(path)}
	text, err := at.Read(path)
	if d.offset, _ = text.Offset(found[0].Range.Start); err != nil || !matters(path) || !at.Route.Reads(path) || !at.Can("documentSymbolProvider") {
		return d, nil //nolint:nilerr // where it is says enough
	}
	doc, err := at.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	outline, err := documentSymbols(ctx, at.Server, doc)
	start := found[0].Range.Start
	for _, s := range outline {
		if s.at == start {
			d.symbol = s
		} else if (s.Kind == function || s.Kind == method || s.Kind == constructor) && s.at.Line <= start.Line && start.Line < s.EndLine {
			d.local = true
		}
	}
	return d, err
}

// newSweep lists the places, while the server that made the plan is still at hand.
func (c *call) newSweep(ctx context.Context, at spot, plan *edit.Plan) (w *sweep, untouched []string, err error) {
	w = &sweep{call: c, route: at.Route.Entry, word: at.word, plan: plan, unreached: map[string]bool{}, files: map[string]*remains{}}
	untouched, unreached, err := at.Leftovers(ctx, at.doc, at.word, plan.Paths())
	if err != nil {
		return nil, nil, err
	}
	strangers, err := at.Strangers(ctx, at.word)
	if err != nil {
		return nil, nil, err
	}
	untouched = append(untouched, strangers...)
	for _, path := range append(unreached, strangers...) {
		w.unreached[path] = true
		w.list(path)
	}
	if at.Overlooks() {
		for _, path := range append(plan.Paths(), untouched...) {
			if !w.unreached[path] {
				w.list(path)
			}
		}
	}
	if len(w.files) == 0 || !at.Can("definitionProvider") {
		return w, untouched, nil
	}
	origin, err := declarationOf(ctx, at, func(string) bool { return true })
	if origin == nil || err != nil {
		return w, untouched, ignoreRefusal(err)
	}
	// A member can be declared inside a function too: by self.name, or as a key of an object.
	if w.origin = *origin; origin.local && len(plan.Files) == 1 && !w.dotted(at.doc) {
		maps.DeleteFunc(w.files, func(path string, _ *remains) bool { return path != at.doc.Path })
	}
	return w, untouched, nil
}

func ignoreRefusal(err error) error {
	if isRefusal(err) {
		return nil
	}
	return err
}

func (w *sweep) dotted(doc *server.Doc) bool {
	return slices.ContainsFunc(server.Mentioned(doc.Path, doc.Text.Raw, w.word), func(m server.Mention) bool {
		return w.renamed(doc.Path, m.Offset) && strings.HasSuffix(doc.Text.Raw[:m.Offset], ".")
	})
}

func (w *sweep) renamed(path string, offset int) bool {
	return w.plan.Changes(path, offset, offset+len(w.word))
}

// list takes in a file's places. In a file that was searched, the server has dealt with prose as it sees fit.
func (w *sweep) list(path string) {
	file := &remains{}
	file.raw, _ = disk.Read(path)
	for _, m := range server.Mentioned(path, file.raw, w.word) {
		if !w.renamed(path, m.Offset) && (!m.Prose || w.unreached[path] && w.route.Dialect == catalog.Pyright) { // Python quotes some types
			file.places = append(file.places, &remain{Mention: m})
		}
	}
	if len(file.places) > 0 {
		w.files[path] = file
	}
}

// run adds to the plan what it can, and returns the rest as PATH:LINE. What it has no time for is left over.
func (w *sweep) run(caller context.Context) (left []string, err error) {
	ctx, cancel := context.WithTimeout(caller, w.Policy.Route(w.route.ID).Timing.Request)
	defer cancel()
	paths := slices.Sorted(maps.Keys(w.files))
	for _, path := range paths {
		if ctx.Err() == nil {
			_ = w.ask(ctx, path) // a place without an answer is left over
		}
	}
	if err := cmp.Or(caller.Err(), w.complete(paths)); err != nil {
		return nil, err
	}
	for _, path := range paths {
		for _, p := range w.files[path].places {
			if p.verdict != unrelated && (p.verdict == same || !p.Prose) && !w.renamed(path, p.Offset) {
				left = append(left, fmt.Sprintf("%s:%d", w.names([]string{path})[0], p.Line))
			}
		}
	}
	return slices.Compact(left), nil
}

// ask puts a file's places to the server that builds it: one in its own module, or with its own build tags.
func (w *sweep) ask(ctx context.Context, path string) error {
	route, file := w.Policy.Route(w.route.ID), w.files[path]
	if !disk.Within(w.Workspace, path) || !route.Reads(path) {
		return nil
	}
	target, err := w.Target(ctx, route, filepath.Dir(path))
	if err != nil {
		return err
	}
	if route.Dialect == catalog.Gopls {
		target.Tags = server.TagsFor(path)
	}
	return w.Pool.Use(ctx, target, func(s *server.Server) error {
		doc, err := s.Open(ctx, path)
		if err != nil || doc.Text.Raw != file.raw {
			return err
		}
		if !w.unreached[path] {
			return w.askSearched(ctx, s, doc)
		}
		defer s.Release(path)
		if err := s.Load(ctx, doc, ""); err != nil {
			return err
		}
		for _, p := range file.places {
			d, err := declarationOf(ctx, spot{s, doc, doc.Text.Position(p.Offset), w.word}, func(path string) bool { return w.unreached[path] })
			if ignoreRefusal(err) != nil {
				return err
			}
			if d != nil && err == nil {
				if p.verdict = w.judge(d); d.path != path && w.unreached[d.path] {
					s.Release(d.path)
				}
			}
		}
		return nil
	})
}

// askSearched takes the server's word for every place that it understands and did not rename.
func (w *sweep) askSearched(ctx context.Context, s *server.Server, doc *server.Doc) error {
	understood := map[int]bool{}
	// A function or class of a module follows a dot only where that module is at hand.
	module := strings.TrimSuffix(filepath.Base(w.origin.path), filepath.Ext(w.origin.path))
	if module == "index" || module == "__init__" {
		module = filepath.Base(filepath.Dir(w.origin.path))
	}
	noMember := w.origin.topLevel() && protocol.FindWord(doc.Text.Raw, module) < 0
	for _, p := range w.files[doc.Path].places {
		if before := doc.Text.Raw[:p.Offset]; noMember && strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "..") {
			understood[p.Offset] = true
		}
		if !understood[p.Offset] {
			offsets, err := s.Understood(ctx, doc, p.Offset)
			if ignoreRefusal(err) != nil {
				return err
			}
			for _, offset := range offsets {
				understood[offset] = true
			}
		}
		if understood[p.Offset] {
			p.verdict = unrelated
		}
	}
	return nil
}

// judge says whether a declaration is the one that is renamed.
func (w *sweep) judge(d *declaration) verdict {
	switch ours := w.origin; {
	case w.renamed(d.path, d.offset):
		return same
	case d.generated: // it may be a built or installed copy of ours
		return unknown
	case !w.unreached[d.path]:
		return unrelated
	case ours.path == "":
		return unknown
	case w.route.Dialect != catalog.Gopls: // an import that leads nowhere counts as its own declaration
		if d.topLevel() {
			return unrelated
		}
		return unknown
	case d.Name != "" && d.Name == ours.Name && d.Container == ours.Container && samePackage(d.path, ours.path):
		return same // its twin for another platform or tag
	case d.Kind == method && ours.Kind == method && d.Container+ours.Container != "": // one may implement the other's interface
		return unknown
	case d.Name == "" && !d.local:
		return unknown
	}
	return unrelated
}

func samePackage(a, b string) bool {
	textA, _ := disk.Read(a)
	textB, _ := disk.Read(b)
	return filepath.Dir(a) == filepath.Dir(b) && server.GoPackage(textA) == server.GoPackage(textB)
}

// complete renames the places that mean the same, in the languages where a name never stands for two things at once.
func (w *sweep) complete(paths []string) error {
	if w.route.Dialect != catalog.Gopls && w.route.Dialect != catalog.Pyright {
		return nil
	}
	changes := map[string][]protocol.TextEdit{}
	for _, path := range paths {
		file := w.files[path]
		text := protocol.NewText(file.raw, true)
		// No server has looked for a clash with the new name here.
		if slices.ContainsFunc(server.Mentioned(path, file.raw, w.NewName), func(m server.Mention) bool { return !m.Prose }) {
			continue
		}
		for _, p := range file.places {
			if p.verdict == same {
				span := protocol.Range{Start: text.Position(p.Offset), End: text.Position(p.Offset + len(w.word))}
				changes[protocol.URI(path)] = append(changes[protocol.URI(path)], protocol.TextEdit{Range: span, NewText: w.NewName})
			}
		}
	}
	more, err := edit.NewPlan(w.Workspace, protocol.WorkspaceEdit{Changes: changes}, w, w.word)
	if err != nil {
		return err
	}
	return w.plan.Join(more)
}

// Read and Version make a sweep the source of its own edits.
func (w *sweep) Read(path string) (protocol.Text, error) {
	return protocol.NewText(w.files[path].raw, true), nil
}
func (*sweep) Version(string) int { return 0 }
