package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// symbol is a declaration as results show it.
type symbol struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Detail      string `json:"detail,omitempty"`
	Container   string `json:"container,omitempty"`
	Path        string `json:"path,omitempty"`
	PackagePath string `json:"packagePath,omitempty"`
	Line        int    `json:"line"`
	Character   int    `json:"character"`
	EndLine     int    `json:"endLine"`
	Body        string `json:"body,omitempty"`
}

// A match is a declaration that a server reported.
type match struct {
	protocol.Symbol
	path   string
	server *server.Server // only for its way of counting positions
}

var qualifiers = strings.NewReplacer("(", "", ")", "", "*", "", "::", ".", "impl ", "", "/", ".") // Go says (*T).m, and Rust impl T

// named reports whether a symbol has a name, such as run or Server.run.
func named(s protocol.Symbol, name string) bool {
	return strings.HasSuffix("."+qualifiers.Replace(s.Container+"."+s.Name), "."+qualifiers.Replace(name))
}

// resembles reports whether a symbol has the name, or a name with the query in it.
func resembles(s protocol.Symbol, query string) bool {
	return named(s, query) || strings.Contains(strings.ToLower(s.Name), strings.ToLower(query))
}

func outlineOf(ctx context.Context, s *server.Server, path string) (protocol.Symbols, error) {
	doc, err := s.Docs.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return s.Outline(ctx, doc)
}

func symbols(ctx context.Context, c *call) (any, error) {
	var matches []match
	var err error
	find, other := finder{c.Project, c.Query}, protocol.Object{}
	switch {
	case c.FilePath == "" && (strings.TrimSpace(lastPart(c.Query)) == "" || c.Scope == "document"):
		return nil, fault.New(fault.InvalidInput, "Give query to find a name, or filePath for a file's outline.")
	case c.FilePath == "":
		matches, err = find.everywhere(ctx, other)
		find.rank(matches)
	case c.Scope == "workspace":
		err = c.withFile(ctx, catalog.Semantic, "workspaceSymbolProvider", func(s *server.Server, doc *server.Doc) (err error) {
			matches, err = indexed(ctx, s, doc, c.Query)
			return err
		})
		find.rank(matches)
	default:
		err = c.withFile(ctx, catalog.Semantic, "documentSymbolProvider", func(s *server.Server, doc *server.Doc) (err error) {
			matches, err = find.inFile(ctx, s, doc.Path)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return page("symbols", showSymbols(c, first(matches, c.Limit)), len(matches), other), nil
}

func (f finder) inFile(ctx context.Context, s *server.Server, path string) (matches []match, err error) {
	outline, err := outlineOf(ctx, s, path)
	for _, symbol := range outline {
		if resembles(symbol, f.query) {
			matches = append(matches, match{symbol, path, s})
		}
	}
	return matches, err
}

// indexed searches a server's own index, which matches loosely.
func indexed(ctx context.Context, s *server.Server, doc *server.Doc, query string) (matches []match, err error) {
	if err := s.Load(ctx, doc, query); err != nil {
		return nil, err
	}
	var found protocol.Symbols
	err = s.Conn.Call(ctx, "workspace/symbol", protocol.Object{"query": query}, &found)
	for _, symbol := range found {
		path, _ := protocol.Path(symbol.URI)
		matches = append(matches, match{symbol, path, s})
	}
	return matches, err
}

// rank puts the project's own symbols first, and among them those with the very name. Otherwise it keeps the servers' order.
func (f finder) rank(matches []match) {
	foreign := map[string]int{}
	for _, m := range matches {
		if name := f.Name(m.path); name == "<external>" || packageFolders().MatchString("/"+name) {
			foreign[m.path] = 1
		}
	}
	likeness := func(m match) int {
		switch {
		case !named(m.Symbol, f.query):
			return 2
		case m.Kind == protocol.Variable: // most are locals or imports
			return 1
		}
		return 0
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(foreign[a.path]-foreign[b.path], likeness(a)-likeness(b)) })
}

func showSymbols(c *call, matches []match) (shown []symbol) {
	var text protocol.Text
	var inPackage string
	for i, m := range matches {
		if i == 0 || m.path != matches[i-1].path {
			text, inPackage = c.view().readable(m.server, m.path)
		}
		s := symbol{
			Name: c.Scrub.Line(m.Name, 200), Kind: m.Kind.String(), Detail: c.Scrub.Line(m.Detail, 200), Container: c.Scrub.Line(m.Container, 200),
			Line: m.At.Line + 1, Character: text.Plain(m.At).Character, EndLine: m.Range.End.Line + 1,
		}
		if c.FilePath == "" || c.Scope == "workspace" {
			s.Path, s.PackagePath = c.Name(m.path), inPackage
		}
		// Most indexes give only the range of the name.
		if c.IncludeBody && m.Range.Start.Line == m.Range.End.Line {
			s.Body = fault.Cut(declarationText(text, m.At.Line), maxBody)
		} else if c.IncludeBody {
			s.Body = fault.Cut(lines(text, m.Range.Start.Line, m.Range.End.Line), maxBody)
		}
		shown = append(shown, s)
	}
	return shown
}
