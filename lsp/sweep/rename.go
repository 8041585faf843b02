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

// complete adds the places that mean the symbol to the plan.
func (w *Sweep) complete() error {
	edits := map[*file][]udiff.Edit{}
	for _, p := range w.places {
		if !p.same {
			continue
		}
		if text := w.language.replacement(p); text == "" || !disk.Within(w.plan.Workspace, p.file.path) {
			w.doubt(p, NotEdited)
		} else {
			edits[p.file] = append(edits[p.file], udiff.Edit{Start: p.Offset, End: p.Offset + len(w.word), New: text})
		}
	}
	for f, some := range edits {
		if err := w.plan.Amend(f.path, f.text.Raw, some); err != nil {
			return err
		}
	}
	return nil
}

func (w *Sweep) findHazards(ctx context.Context) {
	origin := w.byPlace[w.origin.Location]
	if origin == nil { // the name is no plain word, or its declaration is a dependency's
		w.findClashes(func(string) bool { return true })
		return
	}
	w.language.findHazards(ctx, origin)
}

// findClashes doubts each use of the new name that the renamed symbol could hide, or be hidden by, in the changed files that pass a test.
func (w *Sweep) findClashes(in func(path string) bool) {
	// After a value or a module, a name is looked up there.
	exposed := func(p *place) bool { return (p.found || p.same) && (!dotted(p.before()) || onThis(p.before())) }
	for _, changed := range w.plan.Files {
		f := w.file(changed.Path)
		if !in(f.path) || !slices.ContainsFunc(f.places, exposed) {
			continue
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
}

func onThis(before string) bool {
	return onSelf(before) || strings.HasSuffix(before, "this.") || strings.HasSuffix(before, "this->")
}

// doubtMain doubts the rename of the function in which a compiled program starts.
func (w *Sweep) doubtMain(origin *place) {
	if w.word == "main" && isCall(w.after(origin)) {
		w.doubt(origin, Outside)
	}
}

// NeedsRebuild reports whether the plan changes a package that sees the symbol through another's built files.
func (w *Sweep) NeedsRebuild() bool {
	return w.buildsAnywhere && slices.ContainsFunc(w.places, func(p *place) bool {
		return p.same && slices.ContainsFunc(p.defs, func(d Location) bool { return w.isBuilt(d.Path) })
	})
}
