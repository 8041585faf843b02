package sweep

import (
	"context"
	"slices"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// A language holds the steps of a sweep that differ between languages, in the order in which they run.
type language interface {
	// otherSources returns the files that hold the name, beside those in the server's answer, which are sorted.
	otherSources(ctx context.Context, at Spot, answered []string) ([]string, error)
	// findOrigin finds the symbol's declaration and how that can be reached, given the spot's definitions.
	findOrigin(ctx context.Context, at Spot, defs []Location) error
	// couldMean reports whether the text around a place lets it mean the symbol. Only such places are asked about.
	couldMean(*place) bool
	findDefinitions(context.Context)
	// findSame marks the places that mean the symbol.
	findSame(context.Context)
	// doubtAbout judges a place that is still open. It returns nothing if that is shown to mean another symbol.
	doubtAbout(context.Context, *place) Reason
	// replacement returns what a rename writes at a place that means the symbol, or nothing if that is not known.
	replacement(*place) string
	// findHazards looks for what a rename can break in places that do not hold the old name.
	findHazards(ctx context.Context, origin *place)
}

func newLanguage(w *Sweep, at Spot) language {
	base, name := &common{Sweep: w}, catalog.Language(at.Doc.Path)
	base.dynamic = at.IsTypeScript() || name == "python" || name == "ruby" || name == "php"
	switch {
	case at.IsTypeScript():
		return &scripts{common: base, twins: twins{w.occurrences, map[Location][]*place{}}, read: map[Location]bool{}}
	case name == "python":
		return &python{base, hierarchy{w.servers, map[Location]*class{}}}
	case at.Route.Dialect == catalog.Gopls:
		return &golang{base, map[*file]protocol.Symbols{}}
	case at.Route.Dialect == catalog.Clangd:
		return cFamily{base}
	case at.Route.Dialect == catalog.Rust:
		return &rust{base, map[string]string{}, map[*file]*examples{}}
	}
	return base
}

// common is the language of a server that gets no special treatment. The others embed it.
type common struct {
	*Sweep
	dynamic   bool // a string can name a symbol at run time
	modules   map[string]bool
	importers map[*file]bool
}

func (c *common) otherSources(ctx context.Context, at Spot, answered []string) ([]string, error) {
	others, err := at.Sources.Holding(ctx, c.word, func(path string) bool { _, found := slices.BinarySearch(answered, path); return found })
	return slices.DeleteFunc(others, c.isBuilt), err
}

func (c *common) couldMean(p *place) bool {
	if c.origin.reach == local {
		return !p.Prose && !dotted(p.before()) && c.inScope(p.file, p.Offset)
	}
	return !p.Prose || c.isLookup(p)
}

// isLookup reports whether a place is in a string that can name a symbol at run time, as in getattr(x, "name").
func (c *common) isLookup(p *place) bool {
	return c.dynamic && namesSymbols(p.file.text.Raw, p.Start, p.End)
}

func openCode(p *place) bool { return p.open() && !p.Prose }

func (c *common) findDefinitions(ctx context.Context) {
	c.servers.byFile(ctx, c.places, openCode, func(s *server.Server, doc *server.Doc, _ *file) error {
		return c.servers.define(ctx, s, doc, openCode)
	})
}

func (c *common) findSame(ctx context.Context) {
	c.joinOverrides(ctx)
	c.markSame(c.leadsToOurs)
}

func (c *common) leadsToOurs(p *place) bool { return slices.ContainsFunc(p.defs, c.isOurs) }

// markSame marks the places that pass a test. Each one can be the declaration of more, so it goes on until none is added.
func (c *common) markSame(means func(*place) bool) {
	for added := true; added; {
		added = false
		for _, p := range c.places {
			if !p.same && (p.open() || p.keepsName) && means(p) {
				p.same, added = true, true
			}
		}
	}
}

// joinOverrides adds the methods that override ours or that ours overrides, with their uses. Asked about an override,
// clangd leaves its base alone, and the program then calls the wrong one.
func (c *common) joinOverrides(ctx context.Context) {
	if c.origin.symbol.Kind != protocol.Method {
		return
	}
	var join func(Location)
	join = func(method Location) {
		uses, err := c.servers.ask(ctx, "references", method)
		overrides, overridesErr := c.servers.ask(ctx, "implementation", method)
		if p := c.byPlace[method]; p != nil && (err != nil || overridesErr != nil) {
			c.doubt(p, Unknown)
		}
		for _, l := range slices.Concat(overrides, []Location{method}, uses) {
			if p := c.byPlace[l]; p != nil && !p.ours() {
				if p.same, p.unrelated = true, false; slices.Contains(overrides, l) {
					join(l)
				}
			}
		}
	}
	for _, p := range c.places {
		if p.ours() || p.Prose || dotted(p.before()) || !isCall(c.after(p)) || !followsType(p.file.code()[:p.Offset]) {
			continue
		}
		overrides, err := c.servers.ask(ctx, "implementation", p.location())
		if err != nil {
			c.doubt(p, Unknown)
		} else if slices.ContainsFunc(overrides, c.isOurs) {
			join(p.location())
		}
	}
}

// replacement gives none, since the language may have shorthands that are not known here.
func (*common) replacement(*place) string { return "" }

func (c *common) findHazards(ctx context.Context, origin *place) {
	c.findClashes(func(string) bool { return true })
	c.doubtMain(origin)
	trial{Sweep: c.Sweep}.run(ctx, origin)
}
