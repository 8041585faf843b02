package sweep

import (
	"context"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// edited reports whether the plan changes a place, and whether the old name then still stands there.
func (w *Sweep) edited(p *place) (changed, keepsName bool) {
	start, end, raw := p.Offset, p.Offset+len(w.word), p.file.text.Raw
	e, changed := w.plan.EditAt(p.file.path, start, end)
	if !changed || e.End > len(raw) {
		return false, false
	}
	return true, protocol.FindWord(raw[min(start, e.Start):e.Start]+e.New+raw[e.End:max(end, e.End)], w.word) >= 0
}

// complete adds the places that mean the symbol to the plan, in the languages whose shorthands are known here.
func (w *Sweep) complete() error {
	edits := map[*file][]udiff.Edit{}
	for _, p := range w.places {
		switch {
		case !p.same:
		case w.language == rust || w.language == other || !disk.Within(w.project.Workspace, p.file.path):
			w.doubt(p, NotEdited)
		default:
			edits[p.file] = append(edits[p.file], udiff.Edit{Start: p.Offset, End: p.Offset + len(w.word), New: w.replacement(p)})
		}
	}
	for f, some := range edits {
		if err := w.plan.Amend(f.path, f.text.Raw, some); err != nil {
			return err
		}
	}
	return nil
}

func (w *Sweep) replacement(p *place) string {
	switch {
	case !p.shorthand:
		return w.newName
	case w.origin.reach == member:
		return w.newName + ": " + w.word
	}
	return w.word + ": " + w.newName
}

// findHazards looks for what a rename can break in places that do not hold the old name.
func (w *Sweep) findHazards(ctx context.Context) {
	for _, changed := range w.plan.Files {
		if w.language != golang || w.unsearched(changed.Path) { // gopls refuses a clash in its own build
			w.findClashes(w.file(changed.Path))
		}
	}
	origin := w.byPlace[w.origin.Location]
	if origin == nil {
		return
	}
	if w.word == "main" && w.language != python && w.language != scripts && isCall(w.after(origin)) {
		w.doubt(origin, Outside) // a program starts there
	}
	switch w.language {
	case golang:
		w.goHazards(ctx, origin)
	case python:
		w.pythonHazards(ctx, origin)
	case scripts:
		// A key that no other place uses is there for code that reads it by name.
		if w.origin.reach == member && w.plan.EditCount() == 1 && isKey(origin.file.code(), origin.Offset, len(w.word)) {
			w.doubt(origin, Outside)
		}
	default:
	}
	completed := slices.ContainsFunc(w.places, func(p *place) bool { return p.same })
	if len(w.doubts) == 0 && w.language != golang && w.language != rust && (w.origin.reach == member || completed) {
		if err := w.trial(ctx); err != nil {
			w.doubt(origin, Unchecked)
		}
	}
}

// findClashes doubts each use of the new name that the renamed symbol could hide, or be hidden by.
func (w *Sweep) findClashes(f *file) {
	if !slices.ContainsFunc(f.places, func(p *place) bool { return (p.found || p.same) && (!dotted(p.before()) || onThis(p.before())) }) {
		return // after a value or a module, a name is looked up there
	}
	for _, m := range server.Mentioned(f.path, f.text.Raw, w.newName) {
		before := f.text.Raw[:m.Offset]
		clashes := !dotted(before) || w.origin.reach == member && onThis(before)
		if w.origin.reach == local || w.origin.reach == parameter {
			clashes = clashes && w.inScope(f, m.Offset)
		}
		if clashes && !m.Prose {
			w.doubts = append(w.doubts, Doubt{f.path, m.Line, Taken})
		}
	}
}

func onThis(before string) bool {
	return onSelf(before) || strings.HasSuffix(before, "this.") || strings.HasSuffix(before, "this->")
}

// NeedsRebuild reports whether the plan changes a package that sees the symbol through another's built files.
func (w *Sweep) NeedsRebuild() bool {
	return w.language == scripts && slices.ContainsFunc(w.places, func(p *place) bool {
		return p.same && slices.ContainsFunc(p.defs, func(d Location) bool { return w.isBuilt(d.Path) })
	})
}
