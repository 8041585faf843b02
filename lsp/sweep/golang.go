package sweep

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// golang looks only at the builds that gopls did not search. Within one build, it misses nothing.
type golang struct {
	*common
	outlines map[*file]protocol.Symbols
}

func (g *golang) otherSources(ctx context.Context, at Spot, answered []string) ([]string, error) {
	others, err := g.common.otherSources(ctx, at, answered)
	searched := at.Sources.GoSearched(at.Doc, g.word, answered)
	for _, path := range others {
		g.servers.otherBuild[path] = path != at.Doc.Path && !searched(path)
	}
	return others, err
}

// findMethods finds the project's methods that implement this one, or that it implements.
// Among the references, gopls lists their uses but not their declarations.
func (g *golang) findMethods(ctx context.Context, at Spot) error {
	found, err := g.servers.lookUp(ctx, at.Server, at.Doc, "implementation", at.Offset)
	for _, l := range found {
		if g.isInstalled(l.Path) || !g.holdsWord(l) {
			continue
		}
		// A type can share the name of an interface that it implements.
		if text := g.file(l.Path).text; isCall(text.Raw[l.Offset+len(g.word):]) {
			g.methods = append(g.methods, Use{l.Path, text.Plain(text.Position(l.Offset)), true})
		}
	}
	return err
}

func (g *golang) couldMean(p *place) bool { return !p.Prose && g.servers.unsearched(p.file.path) }

func (g *golang) findDefinitions(ctx context.Context) {
	g.servers.byFile(ctx, g.places, openCode, func(s *server.Server, doc *server.Doc, f *file) (err error) {
		if err = g.servers.define(ctx, s, doc, openCode); err == nil {
			g.outlines[f], err = s.Outline(ctx, doc)
		}
		return err
	})
}

func (g *golang) findSame(context.Context) {
	g.markSame(func(p *place) bool { return g.leadsToOurs(p) || g.isTwin(p) })
}

func (g *golang) declaredAt(p *place) (own protocol.Symbol, inFunction bool) {
	own, _, inFunction = describe(g.outlines[p.file], p.file.text.Position(p.Offset), functionKinds)
	return own, inFunction
}

// isTwin reports whether a place declares the symbol again, for another platform or build tag.
func (g *golang) isTwin(p *place) bool {
	own, _ := g.declaredAt(p)
	ours := g.origin.symbol
	return own.Name != "" && own.Name == ours.Name && own.Container == ours.Container && filepath.Dir(p.file.path) == filepath.Dir(g.origin.Path) &&
		server.GoPackage(p.file.text.Raw) == server.GoPackage(g.file(g.origin.Path).text.Raw)
}

func (g *golang) doubtAbout(_ context.Context, p *place) Reason {
	if len(p.defs) == 0 {
		return Unknown
	}
	return g.judge(p, g.doubtAboutDeclaration)
}

// doubtAboutDeclaration judges a declaration that a place in another build leads to.
func (g *golang) doubtAboutDeclaration(d Location) Reason {
	declaration := g.byPlace[d]
	if declaration == nil || !g.servers.unsearched(d.Path) {
		return ""
	}
	own, inFunction := g.declaredAt(declaration)
	switch ours := g.origin.symbol; {
	case own.Kind == protocol.Method && ours.Kind == protocol.Method && own.Container+ours.Container != "":
		return Kindred // one may implement the other's interface
	case own.Name == "" && !inFunction:
		return Unknown
	}
	return ""
}

func (g *golang) replacement(*place) string { return g.newName }

func (g *golang) findHazards(ctx context.Context, origin *place) {
	g.findClashes(g.servers.unsearched) // gopls refuses a clash in its own build
	g.doubtMain(origin)
	g.findInterfaces(ctx, origin)
}

// findInterfaces finds the interfaces that a renamed method would stop satisfying. gopls sees only those to which a value is
// assigned, and not those that a type assertion tests for, as fmt does for String.
func (g *golang) findInterfaces(ctx context.Context, origin *place) {
	inInterface := func(p *place) bool {
		lead, bracket := enclosing(p.file.code(), p.Offset)
		return !p.Prose && bracket == '{' && strings.HasSuffix(lead, "interface") && isCall(g.after(p))
	}
	isMethod := func(p *place) bool {
		return !p.Prose && strings.HasPrefix(lastLine(p.before()), "func (") && strings.HasSuffix(p.before(), ") ") && isCall(g.after(p))
	}
	if !inInterface(origin) && !isMethod(origin) {
		return
	}
	renamesInterface := slices.ContainsFunc(g.places, func(p *place) bool { return p.ours() && inInterface(p) })
	for _, p := range g.places {
		if !p.ours() && (inInterface(p) || renamesInterface && isMethod(p)) {
			g.doubt(p, Kindred)
		}
	}
	others, err := g.servers.ask(ctx, "implementation", origin.location())
	if err != nil {
		g.doubt(origin, Unchecked)
	} else if slices.ContainsFunc(others, func(l Location) bool { return g.isInstalled(l.Path) }) {
		g.doubt(origin, Outside)
	}
}
