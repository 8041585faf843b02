package sweep

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/edit"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

var errNoServer = errors.New("no server may open the file")

// use runs do with a file open in the server that builds it: one in its own project, or with its own build tags.
func (w *Sweep) use(ctx context.Context, path string, do func(*server.Server, *server.Doc) error) (err error) {
	target := w.target
	if !target.Route.Reads(path) || !disk.Within(w.project.Workspace, path) && !w.isInstalled(path) {
		return errNoServer
	}
	if !w.isInstalled(path) {
		if target, err = w.project.Target(ctx, w.project.Policy.Route(target.Route.ID), filepath.Dir(path)); err != nil {
			return err
		}
	}
	if w.language == golang {
		target.Tags = server.TagsFor(path)
	}
	return w.project.Pool.Use(ctx, target, func(s *server.Server) error {
		doc, err := s.Open(ctx, path)
		if err != nil {
			return err
		}
		if doc.Text.Raw != w.file(path).text.Raw {
			return edit.Stale(w.project.Name(path))
		}
		if w.unsearched(path) {
			defer s.Release(path)
		}
		if err := s.Load(ctx, doc, ""); err != nil {
			return err
		}
		return do(s, doc)
	})
}

// lookUp asks for the definitions, implementations or references of a name. A refusal is an empty answer.
func (w *Sweep) lookUp(ctx context.Context, s *server.Server, doc *server.Doc, feature string, offset int) ([]Location, error) {
	if !s.Can(feature + "Provider") {
		return nil, nil
	}
	params := doc.At(doc.Text.Position(offset))
	if feature == "references" {
		params["context"] = protocol.Object{"includeDeclaration": true}
	}
	var found protocol.Locations
	err := s.Call(ctx, "textDocument/"+feature, params, &found)
	return w.locate(s, found), ignoreRefusal(err)
}

// ask is lookUp for a caller that is not using a server.
func (w *Sweep) ask(ctx context.Context, feature string, at Location) (found []Location, err error) {
	err = w.use(ctx, at.Path, func(s *server.Server, doc *server.Doc) error {
		found, err = w.lookUp(ctx, s, doc, feature, at.Offset)
		return err
	})
	return found, err
}

// open reports whether a place's meaning has yet to be settled.
func (p *place) open() bool { return !p.found && !p.same && !p.unrelated }

// askAll finds the definitions of the places. One that gets no answer stays without, and so in doubt.
func (w *Sweep) askAll(ctx context.Context) {
	wanted := func(p *place) bool {
		switch {
		case p.open():
			return !p.Prose || w.language == python || w.language == scripts && w.isLookup(p)
		case w.language == scripts:
			return p.keepsName
		}
		// A use on a value of several types joins members that are otherwise apart.
		return w.language == python && w.plan != nil && w.origin.reach == member && p.found && dotted(p.before())
	}
	var done *file
	for _, first := range w.places {
		if first.file == done || !wanted(first) || ctx.Err() != nil {
			continue
		}
		done = first.file
		_ = w.use(ctx, done.path, func(s *server.Server, doc *server.Doc) (err error) {
			// pyright knows that a string holds a type only once it has checked the file.
			if w.language == python && slices.ContainsFunc(done.places, func(p *place) bool { return p.Prose && p.open() }) {
				_, _, err = s.Diagnose(ctx, done.path)
			}
			for _, p := range done.places {
				if wanted(p) && err == nil {
					err = w.askOne(ctx, s, doc, p)
				}
			}
			if err == nil && w.language == golang {
				done.outline, err = s.Outline(ctx, doc)
			}
			return err
		})
	}
	for _, p := range w.places {
		for _, d := range p.defs {
			w.read[d] = w.read[d] || d != p.location()
		}
	}
}

func (w *Sweep) askOne(ctx context.Context, s *server.Server, doc *server.Doc, p *place) (err error) {
	if w.language == cFamily {
		return w.askClangd(ctx, s, doc, p)
	}
	p.defs, err = w.lookUp(ctx, s, doc, "definition", p.Offset)
	if w.language == scripts && len(p.defs) > 1 && w.holdsWord(p.defs[0]) { // a call also leads to a signature of another name
		p.defs = slices.DeleteFunc(p.defs, func(d Location) bool { return !w.holdsWord(d) })
	}
	return err
}

// askClangd does not ask for a definition, because where it knows none clangd guesses one from the spelling.
// It takes every place that the server highlights, and did not find before, for another symbol.
func (w *Sweep) askClangd(ctx context.Context, s *server.Server, doc *server.Doc, p *place) error {
	var highlights []protocol.Location
	err := s.Call(ctx, "textDocument/documentHighlight", doc.At(doc.Text.Position(p.Offset)), &highlights)
	for i := range highlights {
		highlights[i].URI = protocol.URI(doc.Path)
	}
	if group := w.locate(s, highlights); !slices.ContainsFunc(group, w.isOurs) {
		for _, l := range group {
			if other := w.byPlace[l]; other != nil {
				other.unrelated = true
			}
		}
	}
	return ignoreRefusal(err)
}
