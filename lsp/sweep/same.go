package sweep

import (
	"context"
	"slices"

	"linco-tray/lsp/protocol"
)

// findSame marks the places that mean the symbol. Each one can be the declaration of more, so it goes on until none is added.
func (w *Sweep) findSame(ctx context.Context) {
	if w.language == cFamily || w.language == other {
		w.joinOverrides(ctx)
	}
	for added := true; added; {
		added = false
		for _, p := range w.places {
			if !p.same && (p.open() || p.keepsName) && w.means(ctx, p) {
				p.same, added = true, true
				if w.language == scripts && w.plan != nil {
					w.settleEdit(ctx, p)
				}
			}
		}
		if w.language == python {
			added = w.joinAlternatives() || added
		}
	}
}

func (w *Sweep) means(ctx context.Context, p *place) bool {
	switch w.language {
	case scripts:
		return w.meansInScript(p)
	case golang:
		return slices.ContainsFunc(p.defs, w.isOurs) || w.isGoTwin(p)
	case python:
		return slices.ContainsFunc(p.defs, w.isOurs) || w.repeatsName(p) || w.kinship(ctx, p) == related
	default:
		return slices.ContainsFunc(p.defs, w.isOurs)
	}
}

// joinOverrides adds the methods that override ours or that ours overrides, with their uses. Asked about an override,
// clangd leaves its base alone, and the program then calls the wrong one.
func (w *Sweep) joinOverrides(ctx context.Context) {
	if w.origin.symbol.Kind != protocol.Method {
		return
	}
	var join func(Location)
	join = func(method Location) {
		uses, err := w.ask(ctx, "references", method)
		overrides, overridesErr := w.ask(ctx, "implementation", method)
		if p := w.byPlace[method]; p != nil && (err != nil || overridesErr != nil) {
			w.doubt(p, Unknown)
		}
		for _, l := range slices.Concat(overrides, []Location{method}, uses) {
			if p := w.byPlace[l]; p != nil && !p.ours() {
				if p.same, p.unrelated = true, false; slices.Contains(overrides, l) {
					join(l)
				}
			}
		}
	}
	for _, p := range w.places {
		if p.ours() || p.Prose || dotted(p.before()) || !isCall(w.after(p)) || !followsType(p.file.code()[:p.Offset]) {
			continue
		}
		overrides, err := w.ask(ctx, "implementation", p.location())
		if err != nil {
			w.doubt(p, Unknown)
		} else if slices.ContainsFunc(overrides, w.isOurs) {
			join(p.location())
		}
	}
}
