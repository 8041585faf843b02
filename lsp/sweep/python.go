package sweep

import (
	"context"
	"slices"

	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

type python struct {
	*common
	classes hierarchy
}

func (y *python) findOrigin(_ context.Context, at Spot, defs []Location) error {
	y.placeOrigin(at, defs, true)
	y.origin.reach, y.origin.scope = pythonReach(y.file(y.origin.Path), y.origin.Offset)
	return nil
}

func (y *python) couldMean(p *place) bool {
	switch {
	case y.origin.reach == local:
		return y.common.couldMean(p)
	case p.Prose:
		return y.isLookup(p) || y.isExample(p) || mayQuoteType(p.file.text.Raw[p.Start:p.End])
	case y.origin.reach == parameter:
		return !dotted(p.before()) && (y.isKeyword(p) || y.inNamesake(p))
	}
	return true
}

// isExample reports whether a place is in a documentation test that can reach the symbol.
func (y *python) isExample(p *place) bool {
	return inPythonExample(p.before()) && (y.origin.reach != parameter || isAssigned(y.after(p)))
}

func (y *python) findDefinitions(ctx context.Context) {
	// A use on a value of several types joins members that are otherwise apart.
	wanted := func(p *place) bool {
		return p.open() || y.plan != nil && y.origin.reach == member && p.found && dotted(p.before())
	}
	y.servers.byFile(ctx, y.places, wanted, func(s *server.Server, doc *server.Doc, f *file) error {
		// pyright knows that a string holds a type only once it has checked the file.
		if slices.ContainsFunc(f.places, func(p *place) bool { return p.Prose && p.open() }) {
			if _, _, err := s.Diagnose(ctx, f.path); err != nil {
				return err
			}
		}
		return y.servers.define(ctx, s, doc, wanted)
	})
}

func (y *python) findSame(ctx context.Context) {
	for added := true; added; added = y.joinAlternatives() {
		y.markSame(func(p *place) bool { return y.leadsToOurs(p) || y.repeatsName(p) || y.kinship(ctx, p) == related })
	}
}

// ourClasses returns the classes that declare the symbol, as far as it is known yet.
func (y *python) ourClasses(ctx context.Context) (classes []*class, method string) {
	_, method = owner(y.file(y.origin.Path), y.origin.Offset, y.origin.reach)
	if y.origin.reach == parameter && (method == "__init__" || method == "__new__") {
		return nil, method // a constructor is called by its own class's name
	}
	for _, p := range y.places {
		if !p.ours() || p.Prose || dotted(p.before()) && !isAssigned(y.after(p)) {
			continue
		}
		if offset, name := owner(p.file, p.Offset, y.origin.reach); offset >= 0 && name == method {
			if c := y.classes.classAt(ctx, Location{p.file.path, offset}); !slices.Contains(classes, c) {
				classes = append(classes, c)
			}
		}
	}
	return classes, method
}

// kinship says whether a place declares the symbol in a class that is related to ours: as a base, a subclass,
// or a mixin beside it. For a parameter, it must be that of the same method.
func (y *python) kinship(ctx context.Context, p *place) relation {
	if y.origin.reach != member && y.origin.reach != parameter || !slices.Contains(p.defs, p.location()) {
		return apart
	}
	offset, method := owner(p.file, p.Offset, y.origin.reach)
	if offset < 0 {
		return apart
	}
	ours, ourMethod := y.ourClasses(ctx)
	if method != ourMethod {
		return apart
	}
	theirs, verdict := y.classes.classAt(ctx, Location{p.file.path, offset}), apart
	for _, c := range ours {
		if slices.Contains(theirs.lineage(), c) ||
			slices.ContainsFunc(y.classes.descendants(ctx, c), func(sub *class) bool { return slices.Contains(sub.lineage(), theirs) }) {
			return related
		}
		if slices.ContainsFunc(append(c.lineage(), theirs.lineage()...), func(c *class) bool { return c.partial || c.inexact }) || c.protocol || theirs.protocol {
			verdict = unsure
		}
	}
	return verdict
}

// joinAlternatives adds the other declarations that a use of the symbol can lead to, since one spelling must serve them all.
// It reports whether there were any.
func (y *python) joinAlternatives() (added bool) {
	for _, p := range y.places {
		for _, d := range p.defs {
			if other := y.byPlace[d]; y.plan != nil && p.ours() && other != nil && !other.found && !other.same {
				other.same, other.unrelated, added = true, false, true
			}
		}
	}
	return added
}

func (y *python) doubtAbout(ctx context.Context, p *place) Reason {
	switch {
	case y.origin.reach == topLevel && inImport(y.file(y.origin.Path).code(), y.origin.Offset) && takenFrom(p.file.code(), p.Offset, moduleName(y.origin.Path)):
		return Unknown // its definition leads through the renamed alias, to what that stands for
	case len(p.defs) > 0:
	case p.Prose && !y.isLookup(p) && y.isExample(p):
		return Example
	case !p.Prose && y.origin.reach == topLevel && y.isKeyword(p):
		return ""
	}
	return y.judge(p, func(d Location) Reason {
		switch declaration := y.byPlace[d]; {
		case declaration != nil && y.origin.reach == topLevel && inImport(declaration.file.code(), d.Offset):
			return Unknown // an import that leads nowhere counts as its own declaration
		case declaration == p && y.kinship(ctx, p) == unsure:
			return Kindred
		}
		return y.doubtAboutBuilt(d)
	})
}

func (y *python) replacement(*place) string { return y.newName }

func (y *python) findHazards(ctx context.Context, origin *place) {
	y.findClashes(func(string) bool { return true })
	y.findCallsByName(ctx, origin)
	trial{Sweep: y.Sweep}.run(ctx, origin)
}

// findCallsByName finds where the language, a base class or a test runner knows the symbol by its name.
func (y *python) findCallsByName(ctx context.Context, origin *place) {
	if y.origin.reach != local && calledByName(origin.file.code(), origin.Offset, y.origin.reach) {
		y.doubt(origin, Outside)
	}
	if y.origin.reach != member {
		return
	}
	for _, p := range y.places {
		if p.ours() && slices.ContainsFunc(p.defs, func(d Location) bool { return y.isInstalled(d.Path) }) {
			y.doubt(p, Outside)
		}
	}
	ours, _ := y.ourClasses(ctx)
	for _, c := range ours {
		for _, sub := range y.classes.descendants(ctx, c) {
			for _, kin := range sub.lineage() {
				if kin.partial || y.isInstalled(kin.at.Path) && y.classes.declaration(kin, y.word) > 0 {
					y.doubt(origin, Outside)
				}
				if line := y.classes.declaration(kin, y.newName); line > 0 && y.isInstalled(kin.at.Path) {
					y.doubt(origin, Taken)
				} else if line > 0 {
					y.doubts = append(y.doubts, Doubt{kin.at.Path, line, Taken})
				}
			}
		}
	}
}

// isKeyword reports whether a place is written as a keyword argument is.
func (y *python) isKeyword(p *place) bool {
	return isAssigned(y.after(p)) && inParentheses(p.file.code(), p.Offset)
}

// inNamesake reports whether a place lies in a function of the same name as the parameter's own, which may override it.
func (y *python) inNamesake(p *place) bool {
	name := func(f *file, b block) string { return protocol.Widen(f.code(), b.name, b.name) }
	home := y.file(y.origin.Path)
	ours := name(home, blocksAround(home.code(), y.origin.Offset)[0])
	return slices.ContainsFunc(blocksAround(p.file.code(), p.Offset), func(b block) bool { return name(p.file, b) == ours })
}

var namedType = pattern(`^\s*([\pL\pN_]+) = (?:\w+\.)?(?:TypeVar|TypeVarTuple|ParamSpec|NewType|NamedTuple|TypedDict)\(["']$`)

// repeatsName reports whether a place is the string in T = TypeVar("T"), which must match the symbol's name.
func (y *python) repeatsName(p *place) bool {
	line := lastLine(p.before())
	return p.Prose && namedType().MatchString(line) && y.isOurs(Location{p.file.path, p.Offset - len(line) + indentation(line)})
}
