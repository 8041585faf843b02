package sweep

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/server"
)

var (
	propertyHover = pattern(`\((?:property|method|getter|setter|accessor|enum member)\)`)
	variableList  = pattern(`\b(?:const|let|var)$`)
	exportsObject = pattern(`\bmodule\.exports\s*=$`)
)

// isProperty goes by the hover, because an outline leaves most keys of objects out.
func isProperty(ctx context.Context, at Spot) (bool, error) {
	var hover json.RawMessage
	err := at.Call(ctx, "textDocument/hover", at.Params(), &hover)
	signature, _, _ := strings.Cut(gjson.GetBytes(hover, "contents.value").Str, at.Word)
	return propertyHover().MatchString(signature), ignoreRefusal(err)
}

// meansInScript reports whether a place's definitions show that it is the symbol.
func (w *Sweep) meansInScript(p *place) bool {
	isOurs := func(d Location) bool { return w.isOurs(d) || w.twinOf(d) == related }
	switch {
	case p.settled && !p.found: // it is the same local name as one that is renamed
		return true
	case p.declaresInDeclarationFile() && w.twinOf(p.location()) == related:
		return true
	case p.found && w.origin.reach == topLevel && isExported(p.file.code(), p.Offset):
		return true
	case p.found && w.origin.reach == member: // after a require, the server writes {old: new} where it means {new: old}
		return w.destructures(p)
	case len(p.defs) == 0:
		return false
	case p.found && !w.passesOn(p):
		return false
	case w.plan == nil || looksShorthand(p.file.code(), p.Offset, len(w.word)):
		return slices.ContainsFunc(p.defs, isOurs)
	case w.origin.reach == member: // on a value of several types, every one of them must be renamed
		return !slices.ContainsFunc(p.defs, func(d Location) bool { return !isOurs(d) })
	}
	// After the name's own definition, a call also lists the function that it ends up in.
	return isOurs(p.defs[0])
}

// passesOn reports whether a place hands a module's name on under the same name, in an import or an export.
// There the server's rename stops, with an alias such as `new as old`, and ours goes through.
func (w *Sweep) passesOn(p *place) bool {
	code := p.file.code()
	return inImport(code, p.Offset) || w.origin.reach == topLevel && (inBracesAfter(variableList(), code, p.Offset) || isExported(code, p.Offset))
}

// settleEdit works out how to rename a place that means the symbol, by asking what the server would write there.
// Only a parser can tell the shorthand {name} from JSX's, or find the import that a use goes by.
func (w *Sweep) settleEdit(ctx context.Context, p *place) {
	shorthand := looksShorthand(p.file.code(), p.Offset, len(w.word))
	if !p.found && !p.settled && (shorthand || w.origin.reach != member && !dotted(p.before())) {
		err := w.use(ctx, p.file.path, func(s *server.Server, doc *server.Doc) error {
			proposal, err := s.Rename(ctx, doc, doc.Text.Position(p.Offset), w.word, w.newName)
			for _, e := range proposal.Edits(doc.Path) {
				offset, _ := doc.Text.Offset(e.Range.Start)
				if q := w.byPlace[Location{doc.Path, offset}]; q == p || q != nil && w.origin.reach != member {
					q.settled, q.shorthand = true, strings.Contains(e.NewText, ":") && !w.passesOn(q)
				}
			}
			return err
		})
		if err != nil {
			w.doubt(p, NotEdited)
		}
	}
	p.shorthand = p.shorthand || p.found && w.origin.reach == member && w.destructures(p)
	p.keepsName = p.shorthand
}

// doubtInScript judges one of the definitions of a place that was not shown to be the symbol.
func (w *Sweep) doubtInScript(p *place, d Location) Reason {
	declaration := w.byPlace[d]
	switch twin := w.twinOf(d); {
	case twin == unsure:
		return Unknown
	case w.origin.reach == member && (twin == related || w.isOurs(d)):
		return Kindred // a value of several types, of which only some are renamed
	case declaration == nil:
		// A map from built declarations that is out of date leads to the wrong place in the source.
		if d.Offset != 0 && !w.holdsWord(d) && len(w.file(d.Path).places) > 0 && w.packageOf(d.Path) != w.packageOf(p.file.path) {
			return Unknown
		}
		return ""
	case declaration.found || declaration.same:
		return ""
	case w.origin.reach == topLevel && w.passesOn(declaration) && slices.Contains(declaration.defs, d) && !isExported(declaration.file.code(), d.Offset):
		return Unknown // an import that leads nowhere counts as its own declaration
	case declaration != p:
		return ""
	case isDeclarationFile(w.origin.Path) && moduleName(w.origin.Path) == moduleName(d.Path):
		return Kindred // the code that the renamed declaration describes
	case w.origin.reach == member && w.mayStandIn(p):
		return Kindred
	}
	return ""
}

// isExported reports whether a name stands in module.exports = { }.
func isExported(code string, offset int) bool { return inBracesAfter(exportsObject(), code, offset) }

// namesExport reports whether a name is the one under which a module exports something.
func namesExport(code string, offset int) bool {
	lead, _ := enclosing(code, offset)
	return strings.HasSuffix(lead, "export") || strings.HasSuffix(code[:offset], "exports.") || isExported(code, offset)
}

// mayStandIn reports whether another declaration of a member may take the place of ours where no type checker would notice.
func (w *Sweep) mayStandIn(p *place) bool {
	if strings.HasSuffix(p.before(), ".prototype.") || w.destructures(p) { // the second, from a value of unknown type
		return true
	}
	// A member that nothing reads by its type is read by its name, as the expected value in a test is.
	code := p.file.code()
	unchecked := strings.HasPrefix(catalog.Language(p.file.path), "javascript") && (dotted(p.before()) || isMethodHead(code, p.Offset, len(w.word)))
	return !w.read[p.location()] && (unchecked || isKey(code, p.Offset, len(w.word)))
}

// destructures reports whether a place is the name in const {name} = value.
func (w *Sweep) destructures(p *place) bool {
	return looksShorthand(p.file.code(), p.Offset, len(w.word)) && inBracesAfter(variableList(), p.file.code(), p.Offset)
}

// usesDestructured reports whether a place is a variable that was taken from a member. That keeps its name, as in
// {new: old}, although after a require its definition is the member's.
func (w *Sweep) usesDestructured(p *place) bool {
	return !dotted(p.before()) && !isAssigned(w.after(p)) && !startsEntry(p.file.code(), p.Offset) &&
		!declaresFunction(p.file.code(), p.Offset, len(w.word)) && slices.ContainsFunc(p.file.places, w.destructures)
}
