package sweep

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// reach is how a name can be reached, which decides where an occurrence could mean it.
type reach int

const (
	topLevel  reach = iota // by itself, or after its module
	member                 // after any value
	parameter              // in its function, and as a keyword in a call (Python)
	local                  // in its function
)

// An origin is the declaration of the symbol.
type origin struct {
	Location
	symbol protocol.Symbol // zero if the outline does not list it
	reach  reach
	scope  protocol.Range // of the outermost function around a local or a parameter
}

func ignoreRefusal(err error) error {
	if _, refused := errors.AsType[*server.Refusal](err); refused {
		return nil
	}
	return err
}

func (w *Sweep) findOrigin(ctx context.Context, at Spot) error {
	start := at.Offset - len(protocol.Widen(at.Doc.Text.Raw[:at.Offset], at.Offset, at.Offset))
	w.origin.Location = Location{at.Doc.Path, start}
	defs, err := w.lookUp(ctx, at.Server, at.Doc, "definition", at.Offset)
	if err != nil {
		return err
	}
	// The definition is not the symbol if that is only a local name for it, as an import's alias is.
	if i := slices.IndexFunc(defs, w.isOurs); i >= 0 && w.holdsWord(defs[i]) && (w.language != scripts || w.plan == nil) {
		w.origin.Location = defs[i]
	} else if w.plan == nil && len(defs) > 0 && w.holdsWord(defs[0]) {
		w.origin.Location, w.answer[defs[0]] = defs[0], true
	}
	// Definitions lead through an export's alias, such as `export { a as name }`, to what it stands for.
	if w.language == scripts && len(defs) > 0 && !w.holdsWord(defs[0]) && !w.isInstalled(defs[0].Path) {
		w.answer[defs[0]] = slices.ContainsFunc(w.places, func(p *place) bool { return p.found && namesExport(p.file.code(), p.Offset) })
	}
	if w.language == python {
		w.origin.reach, w.origin.scope = pythonReach(w.file(w.origin.Path), w.origin.Offset)
		return nil
	}
	doc := at.Doc
	if w.origin.Path != doc.Path && !w.isInstalled(w.origin.Path) && at.Route.Reads(w.origin.Path) {
		if doc, err = at.Open(ctx, w.origin.Path); err != nil {
			return err
		}
	}
	inFunction := false
	if doc.Path == w.origin.Path {
		outline, err := at.Outline(ctx, doc)
		if ignoreRefusal(err) != nil {
			return err
		}
		w.origin.symbol, w.origin.scope, inFunction = w.describe(outline, doc.Text.Position(w.origin.Offset))
		at = Spot{at.Server, doc, w.origin.Offset, w.word}
	}
	isMember := slices.Contains([]protocol.Kind{protocol.Method, protocol.Property, protocol.Field}, w.origin.symbol.Kind)
	if w.language == scripts {
		if isMember, err = isProperty(ctx, at); err != nil {
			return err
		}
	} else if w.origin.symbol.Container != "" || w.origin.symbol.Name == "" {
		isMember = isMember || slices.ContainsFunc(w.places, func(p *place) bool { return p.found && dotted(p.before()) })
	}
	switch {
	case w.language == scripts && namesExport(w.file(w.origin.Path).code(), w.origin.Offset):
	case isMember:
		w.origin.reach = member
	case inFunction && !slices.ContainsFunc(w.places, func(p *place) bool { return p.found && p.file.path != w.origin.Path }):
		w.origin.reach = local
	}
	return nil
}

// describe returns the symbol that is declared at a position, and the outermost function around it.
func (w *Sweep) describe(outline protocol.Symbols, at protocol.Position) (own protocol.Symbol, scope protocol.Range, inFunction bool) {
	functions := []protocol.Kind{protocol.Function, protocol.Method, protocol.Constructor}
	if w.language == scripts { // an arrow function is listed as what it is assigned to
		functions = append(functions, protocol.Variable, protocol.Constant, protocol.Property)
	}
	for _, s := range outline {
		if s.At == at {
			own = s
		} else if !inFunction && slices.Contains(functions, s.Kind) && s.Range.Holds(at) {
			scope, inFunction = s.Range, true
		}
	}
	return own, scope, inFunction
}

func (w *Sweep) isOurs(l Location) bool {
	if p := w.byPlace[l]; p != nil {
		return p.ours()
	}
	return w.answer[l]
}

func (w *Sweep) holdsWord(l Location) bool {
	raw := w.file(l.Path).text.Raw
	return l.Offset >= 0 && strings.HasPrefix(raw[l.Offset:], w.word) && protocol.Widen(raw, l.Offset, l.Offset) == w.word
}

// inScope reports whether an offset lies in the function that declares a local or a parameter.
func (w *Sweep) inScope(f *file, offset int) bool {
	return f.path == w.origin.Path && w.origin.scope.Holds(f.text.Position(offset))
}

// couldMean reports whether the text around a place lets it mean the symbol. Only such places are asked about.
func (w *Sweep) couldMean(p *place) bool {
	switch before := p.before(); {
	case w.language == golang: // within one build, gopls misses nothing
		return !p.Prose && w.unsearched(p.file.path)
	case w.origin.reach == local:
		return !p.Prose && !dotted(before) && w.inScope(p.file, p.Offset)
	case p.Prose:
		return w.isLookup(p) || w.isExample(p) && w.origin.reach != parameter || w.language == python && mayQuoteType(p.file.text.Raw[p.Start:p.End])
	case w.origin.reach == member && w.language == scripts && w.plan != nil:
		return !w.usesDestructured(p)
	case w.origin.reach == parameter:
		return !dotted(before) && (w.isKeyword(p) || w.inNamesake(p))
	}
	return true
}

// moduleName is the name under which other files import a file.
func moduleName(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	if name == "index" || name == "__init__" || name == "mod" {
		return filepath.Base(filepath.Dir(path))
	}
	return name
}
