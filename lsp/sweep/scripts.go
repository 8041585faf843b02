package sweep

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

var (
	propertyHover = pattern(`\((?:property|method|getter|setter|accessor|enum member)\)`)
	variableList  = pattern(`\b(?:const|let|var)$`)
	exportsObject = pattern(`\bmodule\.exports\s*=$`)
)

// scripts is TypeScript and JavaScript.
type scripts struct {
	*common
	twins twins
	read  map[Location]bool // the declarations that another place leads to
}

func (j *scripts) findOrigin(ctx context.Context, at Spot, defs []Location) error {
	j.placeOrigin(at, defs, j.plan == nil)
	// Definitions lead through an export's alias, such as `export { a as name }`, to what it stands for.
	if len(defs) > 0 && !j.holdsWord(defs[0]) && !j.isInstalled(defs[0].Path) {
		j.answer[defs[0]] = j.anyPlace(func(p *place) bool { return p.found && namesExport(p.file.code(), p.Offset) })
	}
	// An arrow function is listed as what it is assigned to.
	at, inFunction, err := j.outlineOrigin(ctx, at, slices.Concat(functionKinds, []protocol.Kind{protocol.Variable, protocol.Constant, protocol.Property}))
	if err != nil {
		return err
	}
	isMember, err := isProperty(ctx, at)
	if !namesExport(j.file(j.origin.Path).code(), j.origin.Offset) {
		j.setReach(isMember, inFunction)
	}
	return err
}

// isProperty goes by the hover, because an outline leaves most keys of objects out.
func isProperty(ctx context.Context, at Spot) (bool, error) {
	var hover json.RawMessage
	err := at.Conn.Call(ctx, "textDocument/hover", at.Params(), &hover)
	signature, _, _ := strings.Cut(gjson.GetBytes(hover, "contents.value").Str, at.Word)
	return propertyHover().MatchString(signature), ignoreRefusal(err)
}

func (j *scripts) couldMean(p *place) bool {
	if !p.Prose && j.origin.reach == member && j.plan != nil {
		return !j.usesDestructured(p)
	}
	return j.common.couldMean(p)
}

func (j *scripts) findDefinitions(ctx context.Context) {
	wanted := func(p *place) bool { return p.open() || p.keepsName }
	j.servers.byFile(ctx, j.places, wanted, func(s *server.Server, doc *server.Doc, _ *file) error { return j.servers.define(ctx, s, doc, wanted) })
	for _, p := range j.places {
		if len(p.defs) > 1 && j.holdsWord(p.defs[0]) { // a call also leads to a signature of another name
			p.defs = slices.DeleteFunc(p.defs, func(d Location) bool { return !j.holdsWord(d) })
		}
		for _, d := range p.defs {
			j.read[d] = j.read[d] || d != p.location()
		}
	}
}

func (j *scripts) findSame(ctx context.Context) {
	j.markSame(func(p *place) bool {
		same := j.means(p)
		if same && j.plan != nil {
			j.settleEdit(ctx, p)
		}
		return same
	})
}

// means reports whether a place's definitions show that it is the symbol.
func (j *scripts) means(p *place) bool {
	isOurs := func(d Location) bool { return j.isOurs(d) || j.twins.twinOf(d) == related }
	switch {
	case p.settled && !p.found: // it is the same local name as one that is renamed
		return true
	case p.declaresInDeclarationFile() && j.twins.twinOf(p.location()) == related:
		return true
	case p.found && j.origin.reach == topLevel && isExported(p.file.code(), p.Offset):
		return true
	case p.found && j.origin.reach == member: // after a require, the server writes {old: new} where it means {new: old}
		return j.destructures(p)
	case len(p.defs) == 0:
		return false
	case p.found && !j.passesOn(p):
		return false
	case j.plan == nil || looksShorthand(p.file.code(), p.Offset, len(j.word)):
		return slices.ContainsFunc(p.defs, isOurs)
	case j.origin.reach == member: // on a value of several types, every one of them must be renamed
		return !slices.ContainsFunc(p.defs, func(d Location) bool { return !isOurs(d) })
	}
	// After the name's own definition, a call also lists the function that it ends up in.
	return isOurs(p.defs[0])
}

// passesOn reports whether a place hands a module's name on under the same name, in an import or an export.
// There the server's rename stops, with an alias such as `new as old`, and ours goes through.
func (j *scripts) passesOn(p *place) bool {
	code := p.file.code()
	return inImport(code, p.Offset) || j.origin.reach == topLevel && (inBracesAfter(variableList(), code, p.Offset) || isExported(code, p.Offset))
}

// settleEdit works out how to rename a place that means the symbol, by asking what the server would write there.
// Only a parser can tell the shorthand {name} from JSX's, or find the import that a use goes by.
func (j *scripts) settleEdit(ctx context.Context, p *place) {
	shorthand := looksShorthand(p.file.code(), p.Offset, len(j.word))
	if !p.found && !p.settled && (shorthand || j.origin.reach != member && !dotted(p.before())) {
		err := j.servers.use(ctx, p.file.path, func(s *server.Server, doc *server.Doc) error {
			proposal, err := s.Rename(ctx, doc, doc.Text.Position(p.Offset), j.word, j.newName)
			for _, e := range proposal.Edits(doc.Path) {
				offset, _ := doc.Text.Offset(e.Range.Start)
				if q := j.byPlace[Location{doc.Path, offset}]; q == p || q != nil && j.origin.reach != member {
					q.settled, q.shorthand = true, strings.Contains(e.NewText, ":") && !j.passesOn(q)
				}
			}
			return err
		})
		if err != nil {
			j.doubt(p, NotEdited)
		}
	}
	p.shorthand = p.shorthand || p.found && j.origin.reach == member && j.destructures(p)
	p.keepsName = p.shorthand
}

func (j *scripts) doubtAbout(_ context.Context, p *place) Reason {
	return j.judge(p, func(d Location) Reason { return j.doubtAboutDefinition(p, d) })
}

// doubtAboutDefinition judges one of the definitions of a place that was not shown to be the symbol.
func (j *scripts) doubtAboutDefinition(p *place, d Location) Reason {
	declaration := j.byPlace[d]
	switch twin := j.twins.twinOf(d); {
	case twin == unsure:
		return Unknown
	case j.origin.reach == member && (twin == related || j.isOurs(d)):
		return Kindred // a value of several types, of which only some are renamed
	case declaration == nil:
		// A map from built declarations that is out of date leads to the wrong place in the source.
		if d.Offset != 0 && !j.holdsWord(d) && len(j.file(d.Path).places) > 0 && j.packageOf(d.Path) != j.packageOf(p.file.path) {
			return Unknown
		}
		return ""
	case declaration.found || declaration.same:
		return ""
	case j.origin.reach == topLevel && j.passesOn(declaration) && slices.Contains(declaration.defs, d) && !isExported(declaration.file.code(), d.Offset):
		return Unknown // an import that leads nowhere counts as its own declaration
	case declaration != p:
		return ""
	case isDeclarationFile(j.origin.Path) && moduleName(j.origin.Path) == moduleName(d.Path):
		return Kindred // the code that the renamed declaration describes
	case j.origin.reach == member && j.mayStandIn(p):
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
func (j *scripts) mayStandIn(p *place) bool {
	if strings.HasSuffix(p.before(), ".prototype.") || j.destructures(p) { // the second, from a value of unknown type
		return true
	}
	// A member that nothing reads by its type is read by its name, as the expected value in a test is.
	code := p.file.code()
	unchecked := strings.HasPrefix(catalog.Language(p.file.path), "javascript") && (dotted(p.before()) || isMethodHead(code, p.Offset, len(j.word)))
	return !j.read[p.location()] && (unchecked || isKey(code, p.Offset, len(j.word)))
}

// destructures reports whether a place is the name in const {name} = value.
func (j *scripts) destructures(p *place) bool {
	return looksShorthand(p.file.code(), p.Offset, len(j.word)) && inBracesAfter(variableList(), p.file.code(), p.Offset)
}

// usesDestructured reports whether a place is a variable that was taken from a member. That keeps its name, as in
// {new: old}, although after a require its definition is the member's.
func (j *scripts) usesDestructured(p *place) bool {
	return !dotted(p.before()) && !isAssigned(j.after(p)) && !startsEntry(p.file.code(), p.Offset) &&
		!declaresFunction(p.file.code(), p.Offset, len(j.word)) && slices.ContainsFunc(p.file.places, j.destructures)
}

func (j *scripts) replacement(p *place) string {
	switch {
	case !p.shorthand:
		return j.newName
	case j.origin.reach == member:
		return j.newName + ": " + j.word
	}
	return j.word + ": " + j.newName
}

func (j *scripts) findHazards(ctx context.Context, origin *place) {
	j.findClashes(func(string) bool { return true })
	// A key that no other place uses is there for code that reads it by name.
	if j.origin.reach == member && j.plan.EditCount() == 1 && isKey(origin.file.code(), origin.Offset, len(j.word)) {
		j.doubt(origin, Outside)
	}
	// Where another declaration has the name, a file that imports both may use one in place of the other.
	var modules []string
	for _, p := range j.places {
		if p.open() && slices.Contains(p.defs, p.location()) {
			modules = append(modules, moduleName(p.file.path), moduleName(j.origin.Path))
		}
	}
	trial{j.Sweep, slices.Compact(slices.Sorted(slices.Values(modules))), j.rebuild}.run(ctx, origin)
}
