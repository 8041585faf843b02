package sweep

import (
	"context"
	"slices"
	"strings"

	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// Python's server takes an override in another file for a symbol of its own, so the classes are compared here.

// A class is identified by the location of its name.
type class struct {
	at       Location
	name     string
	bases    []*class
	protocol bool // it is satisfied by any class with the same members
	partial  bool // one of its bases is unknown
	// subclasses are those in the repository, once searched is set.
	subclasses []*class
	searched   bool
}

// classAt returns the class whose name stands at a location, with all its ancestors.
func (w *Sweep) classAt(ctx context.Context, at Location) *class {
	if c := w.classes[at]; c != nil {
		return c
	}
	code := w.file(at.Path).code()
	c := &class{at: at, name: protocol.Widen(code, at.Offset, at.Offset)}
	w.classes[at] = c
	for _, offset := range baseNames(code, at.Offset) {
		name := protocol.Widen(code, offset, offset)
		if c.protocol = c.protocol || name == "Protocol"; name == "Protocol" || name == "Generic" {
			continue
		}
		defs, _ := w.ask(ctx, "definition", Location{at.Path, offset})
		known := false
		for _, d := range defs {
			if d.Offset >= 0 && strings.HasSuffix(strings.TrimRight(w.file(d.Path).code()[:d.Offset], " \t"), "class") {
				c.bases, known = append(c.bases, w.classAt(ctx, d)), true
			}
			known = known || w.isInstalled(d.Path) // such as TypedDict, which is declared as a variable
		}
		c.partial = c.partial || !known
	}
	return c
}

// lineage returns a class and its ancestors.
func (c *class) lineage() []*class {
	all := []*class{c}
	for i := 0; i < len(all); i++ {
		for _, base := range all[i].bases {
			if !slices.Contains(all, base) {
				all = append(all, base)
			}
		}
	}
	return all
}

// descendants returns a class and all that derive from it.
func (w *Sweep) descendants(ctx context.Context, c *class) []*class {
	all := []*class{c}
	for i := 0; i < len(all); i++ {
		for _, sub := range w.subclasses(ctx, all[i]) {
			if !slices.Contains(all, sub) {
				all = append(all, sub)
			}
		}
	}
	return all
}

func (w *Sweep) subclasses(ctx context.Context, c *class) []*class {
	if c.searched {
		return c.subclasses
	}
	c.searched = true
	var paths []string
	err := w.project.Pool.Use(ctx, w.target, func(s *server.Server) (err error) {
		paths, err = s.SourcesWith(ctx, c.name, nil)
		return err
	})
	c.partial = c.partial || err != nil
	for _, path := range paths {
		code := w.file(path).code()
		for _, head := range classHead().FindAllStringSubmatchIndex(code, -1) {
			namesIt := slices.ContainsFunc(baseNames(code, head[2]), func(offset int) bool { return protocol.Widen(code, offset, offset) == c.name })
			if namesIt && slices.Contains(w.classAt(ctx, Location{path, head[2]}).bases, c) {
				c.subclasses = append(c.subclasses, w.classes[Location{path, head[2]}])
			}
		}
	}
	return c.subclasses
}

// owner returns the class of the member, or of the method's parameter, that a name declares. It returns -1 for any other name.
func owner(f *file, offset int, want reach) (classOffset int, method string) {
	around := blocksAround(f.code(), offset)
	i := slices.IndexFunc(around, func(b block) bool { return b.class })
	if got, _ := pythonReach(f, offset); got != want || i < 0 || dotted(f.text.Raw[:offset]) && !onSelf(f.text.Raw[:offset]) {
		return -1, ""
	}
	if want == parameter {
		if method = protocol.Widen(f.code(), around[0].name, around[0].name); i != 1 {
			return -1, ""
		}
	}
	return around[i].name, method
}

// ourClasses returns the classes that declare the symbol, as far as it is known yet.
func (w *Sweep) ourClasses(ctx context.Context) (classes []*class, method string) {
	_, method = owner(w.file(w.origin.Path), w.origin.Offset, w.origin.reach)
	if w.origin.reach == parameter && (method == "__init__" || method == "__new__") {
		return nil, method // a constructor is called by its own class's name
	}
	for _, p := range w.places {
		if !p.ours() || p.Prose || dotted(p.before()) && !isAssigned(w.after(p)) {
			continue
		}
		if offset, name := owner(p.file, p.Offset, w.origin.reach); offset >= 0 && name == method {
			if c := w.classAt(ctx, Location{p.file.path, offset}); !slices.Contains(classes, c) {
				classes = append(classes, c)
			}
		}
	}
	return classes, method
}

// kinship says whether a place declares the symbol in a class that is related to ours: as a base, a subclass,
// or a mixin beside it. For a parameter, it must be that of the same method.
func (w *Sweep) kinship(ctx context.Context, p *place) relation {
	if w.origin.reach != member && w.origin.reach != parameter || !slices.Contains(p.defs, p.location()) {
		return apart
	}
	offset, method := owner(p.file, p.Offset, w.origin.reach)
	if offset < 0 {
		return apart
	}
	ours, ourMethod := w.ourClasses(ctx)
	if method != ourMethod {
		return apart
	}
	theirs, verdict := w.classAt(ctx, Location{p.file.path, offset}), apart
	for _, c := range ours {
		if slices.Contains(theirs.lineage(), c) ||
			slices.ContainsFunc(w.descendants(ctx, c), func(sub *class) bool { return slices.Contains(sub.lineage(), theirs) }) {
			return related
		}
		if slices.ContainsFunc(append(c.lineage(), theirs.lineage()...), func(c *class) bool { return c.partial }) || c.protocol || theirs.protocol {
			verdict = unsure
		}
	}
	return verdict
}

// joinAlternatives adds the other declarations that a use of the symbol can lead to, since one spelling must serve them all.
// It reports whether there were any.
func (w *Sweep) joinAlternatives() (added bool) {
	for _, p := range w.places {
		for _, d := range p.defs {
			if other := w.byPlace[d]; w.plan != nil && p.ours() && other != nil && !other.found && !other.same {
				other.same, other.unrelated, added = true, false, true
			}
		}
	}
	return added
}

// pythonHazards finds where the language, a base class or a test runner knows the symbol by its name.
func (w *Sweep) pythonHazards(ctx context.Context, origin *place) {
	if w.origin.reach != local && calledByName(origin.file.code(), origin.Offset, w.origin.reach) {
		w.doubt(origin, Outside)
	}
	if w.origin.reach != member {
		return
	}
	for _, p := range w.places {
		if p.ours() && slices.ContainsFunc(p.defs, func(d Location) bool { return w.isInstalled(d.Path) }) {
			w.doubt(p, Outside)
		}
	}
	ours, _ := w.ourClasses(ctx)
	for _, c := range ours {
		for _, sub := range w.descendants(ctx, c) {
			for _, kin := range sub.lineage() {
				if kin.partial || w.isInstalled(kin.at.Path) && w.declaration(kin, w.word) > 0 {
					w.doubt(origin, Outside)
				}
				if line := w.declaration(kin, w.newName); line > 0 && w.isInstalled(kin.at.Path) {
					w.doubt(origin, Taken)
				} else if line > 0 {
					w.doubts = append(w.doubts, Doubt{kin.at.Path, line, Taken})
				}
			}
		}
	}
}

// declaration returns the line on which a class has a member of this name, or 0.
func (w *Sweep) declaration(c *class, name string) int {
	f := w.file(c.at.Path)
	for _, m := range server.Mentioned(f.path, f.text.Raw, name) {
		if offset, _ := owner(f, m.Offset, member); !m.Prose && offset == c.at.Offset {
			return m.Line
		}
	}
	return 0
}

// isKeyword reports whether a place is written as a keyword argument is.
func (w *Sweep) isKeyword(p *place) bool {
	return isAssigned(w.after(p)) && inParentheses(p.file.code(), p.Offset)
}

// inNamesake reports whether a place lies in a function of the same name as the parameter's own, which may override it.
func (w *Sweep) inNamesake(p *place) bool {
	name := func(f *file, b block) string { return protocol.Widen(f.code(), b.name, b.name) }
	home := w.file(w.origin.Path)
	ours := name(home, blocksAround(home.code(), w.origin.Offset)[0])
	return slices.ContainsFunc(blocksAround(p.file.code(), p.Offset), func(b block) bool { return name(p.file, b) == ours })
}

var namedType = pattern(`^\s*([\pL\pN_]+) = (?:\w+\.)?(?:TypeVar|TypeVarTuple|ParamSpec|NewType|NamedTuple|TypedDict)\(["']$`)

// repeatsName reports whether a place is the string in T = TypeVar("T"), which must match the symbol's name.
func (w *Sweep) repeatsName(p *place) bool {
	line := lastLine(p.before())
	return p.Prose && namedType().MatchString(line) && w.isOurs(Location{p.file.path, p.Offset - len(line) + indentation(line)})
}
