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
	inexact  bool // one of its bases is a variable, which may hold a subclass of the class in bases
	// subclasses are those in the repository, once searched is set.
	subclasses []*class
	searched   bool
}

// A hierarchy holds the classes that a sweep has met.
type hierarchy struct {
	servers
	classes map[Location]*class
}

// classAt returns the class whose name stands at a location, with all its ancestors.
func (h hierarchy) classAt(ctx context.Context, at Location) *class {
	if c := h.classes[at]; c != nil {
		return c
	}
	code := h.file(at.Path).code()
	c := &class{at: at, name: protocol.Widen(code, at.Offset, at.Offset)}
	h.classes[at] = c
	for _, offset := range baseNames(code, at.Offset) {
		name := protocol.Widen(code, offset, offset)
		if c.protocol = c.protocol || name == "Protocol"; name == "Protocol" || name == "Generic" {
			continue
		}
		defs, _ := h.ask(ctx, "definition", Location{at.Path, offset})
		known := false
		for _, d := range defs {
			if h.declaresClass(d) {
				c.bases, known = append(c.bases, h.classAt(ctx, d)), true
			}
			known = known || h.isInstalled(d.Path) // such as TypedDict, which is declared as a variable
		}
		if after := next(code[offset+len(name):]); !known && (strings.HasPrefix(after, ",") || strings.HasPrefix(after, ")")) {
			types, _ := h.ask(ctx, "typeDefinition", Location{at.Path, offset})
			if known = len(types) == 1 && h.declaresClass(types[0]) && !h.isInstalled(types[0].Path); known {
				c.bases, c.inexact = append(c.bases, h.classAt(ctx, types[0])), true
			}
		}
		c.partial = c.partial || !known
	}
	return c
}

func (h hierarchy) declaresClass(d Location) bool {
	return d.Offset >= 0 && strings.HasSuffix(strings.TrimRight(h.file(d.Path).code()[:d.Offset], " \t"), "class")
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
func (h hierarchy) descendants(ctx context.Context, c *class) []*class {
	all := []*class{c}
	for i := 0; i < len(all); i++ {
		for _, sub := range h.subclasses(ctx, all[i]) {
			if !slices.Contains(all, sub) {
				all = append(all, sub)
			}
		}
	}
	return all
}

func (h hierarchy) subclasses(ctx context.Context, c *class) []*class {
	if c.searched {
		return c.subclasses
	}
	c.searched = true
	var paths []string
	err := h.project.Pool.Use(ctx, h.target, func(s *server.Server) (err error) {
		paths, err = s.Sources.Holding(ctx, c.name, nil)
		return err
	})
	c.partial = c.partial || err != nil
	for _, path := range paths {
		code := h.file(path).code()
		for _, head := range classHead().FindAllStringSubmatchIndex(code, -1) {
			namesIt := slices.ContainsFunc(baseNames(code, head[2]), func(offset int) bool { return protocol.Widen(code, offset, offset) == c.name })
			if namesIt && slices.Contains(h.classAt(ctx, Location{path, head[2]}).bases, c) {
				c.subclasses = append(c.subclasses, h.classes[Location{path, head[2]}])
			}
		}
	}
	return c.subclasses
}

// declaration returns the line on which a class has a member of this name, or 0.
func (h hierarchy) declaration(c *class, name string) int {
	f := h.file(c.at.Path)
	for _, m := range server.Mentioned(f.path, f.text.Raw, name) {
		if offset, _ := owner(f, m.Offset, member); !m.Prose && offset == c.at.Offset {
			return m.Line
		}
	}
	return 0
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
