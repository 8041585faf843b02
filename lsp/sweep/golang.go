package sweep

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// isGoTwin reports whether a place declares the symbol again, for another platform or build tag.
func (w *Sweep) isGoTwin(p *place) bool {
	own, _, _ := w.describe(p.file.outline, p.file.text.Position(p.Offset))
	ours := w.origin.symbol
	return own.Name != "" && own.Name == ours.Name && own.Container == ours.Container && filepath.Dir(p.file.path) == filepath.Dir(w.origin.Path) &&
		server.GoPackage(p.file.text.Raw) == server.GoPackage(w.file(w.origin.Path).text.Raw)
}

// doubtInGo judges a declaration that a place in another build leads to.
func (w *Sweep) doubtInGo(declaration *place) Reason {
	if !w.unsearched(declaration.file.path) {
		return ""
	}
	own, _, inFunction := w.describe(declaration.file.outline, declaration.file.text.Position(declaration.Offset))
	switch ours := w.origin.symbol; {
	case own.Kind == protocol.Method && ours.Kind == protocol.Method && own.Container+ours.Container != "":
		return Kindred // one may implement the other's interface
	case own.Name == "" && !inFunction:
		return Unknown
	}
	return ""
}

// goHazards finds the interfaces that a renamed method would stop satisfying. gopls sees only those to which a value is
// assigned, and not those that a type assertion tests for, as fmt does for String.
func (w *Sweep) goHazards(ctx context.Context, origin *place) {
	inInterface := func(p *place) bool {
		lead, bracket := enclosing(p.file.code(), p.Offset)
		return !p.Prose && bracket == '{' && strings.HasSuffix(lead, "interface") && isCall(w.after(p))
	}
	isMethod := func(p *place) bool {
		return !p.Prose && strings.HasPrefix(lastLine(p.before()), "func (") && strings.HasSuffix(p.before(), ") ") && isCall(w.after(p))
	}
	if !inInterface(origin) && !isMethod(origin) {
		return
	}
	renamesInterface := slices.ContainsFunc(w.places, func(p *place) bool { return p.ours() && inInterface(p) })
	for _, p := range w.places {
		if !p.ours() && (inInterface(p) || renamesInterface && isMethod(p)) {
			w.doubt(p, Kindred)
		}
	}
	others, err := w.ask(ctx, "implementation", origin.location())
	if err != nil {
		w.doubt(origin, Unchecked)
	} else if slices.ContainsFunc(others, func(l Location) bool { return w.isInstalled(l.Path) }) {
		w.doubt(origin, Outside)
	}
}
