package tools

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

const maxNesting = 8

type symbol struct {
	Name      string `json:"name"`
	Kind      int    `json:"kind"`
	Detail    string `json:"detail,omitempty"`
	Container string `json:"container,omitempty"`
	Path      string `json:"path,omitempty"`
	Line      int    `json:"line"`
	Character int    `json:"character"`
	EndLine   int    `json:"endLine"`

	uri string
	at  protocol.Position
}

// reported is a symbol in either of the protocol's two forms: nested, or flat with a location.
type reported struct {
	Name, Detail, ContainerName string
	Kind                        int
	Range, SelectionRange       protocol.Range
	Location                    *protocol.Location
	Children                    []reported
}

func flatten(items []reported, container string, depth int) (symbols []symbol) {
	for _, item := range items {
		s := symbol{Name: item.Name, Kind: item.Kind, Detail: item.Detail, Container: cmp.Or(container, item.ContainerName),
			at: item.SelectionRange.Start, EndLine: item.Range.End.Line + 1}
		if l := item.Location; l != nil {
			s.uri, s.at, s.EndLine = l.URI, l.Range.Start, l.Range.End.Line+1
		}
		s.Line, s.Character = s.at.Line+1, s.at.Character
		if symbols = append(symbols, s); depth < maxNesting {
			symbols = append(symbols, flatten(item.Children, strings.TrimPrefix(container+"."+item.Name, "."), depth+1)...)
		}
	}
	return symbols
}

func documentSymbols(ctx context.Context, s *server.Server, doc *server.Doc) ([]symbol, error) {
	var items []reported
	err := s.Call(ctx, "textDocument/documentSymbol", protocol.Object{"textDocument": doc.ID()}, &items)
	symbols := flatten(items, "", 1)
	sort.SliceStable(symbols, func(i, j int) bool { return symbols[i].at.Compare(symbols[j].at) < 0 })
	return symbols, err
}

func (c *call) symbols(ctx context.Context) (any, error) {
	var symbols []symbol
	capability, search := "documentSymbolProvider", c.outline
	if c.Scope == "workspace" {
		capability, search = "workspaceSymbolProvider", c.search
	}
	err := c.withFile(ctx, catalog.Semantic, capability, func(s *server.Server, doc *server.Doc) (err error) {
		symbols, err = search(ctx, s, doc)
		return err
	})
	shown := first(symbols, c.Limit)
	for i := range shown {
		s := &shown[i]
		s.Name, s.Detail, s.Container = c.Scrub.Line(s.Name, 200), c.Scrub.Line(s.Detail, 200), c.Scrub.Line(s.Container, 200)
	}
	return page("symbols", shown, len(symbols), nil), err
}

func (c *call) outline(ctx context.Context, s *server.Server, doc *server.Doc) ([]symbol, error) {
	symbols, err := documentSymbols(ctx, s, doc)
	for i := range symbols {
		symbols[i].Character = doc.Text.Plain(symbols[i].at).Character
	}
	return slices.DeleteFunc(symbols, func(s symbol) bool { return !strings.Contains(strings.ToLower(s.Name), strings.ToLower(c.Query)) }), err
}

// search keeps the server's order, which is by likeness to the query, but puts the project's own symbols first.
func (c *call) search(ctx context.Context, s *server.Server, doc *server.Doc) ([]symbol, error) {
	if err := s.Load(ctx, doc, c.Query); err != nil {
		return nil, err
	}
	var items []reported
	err := s.Call(ctx, "workspace/symbol", protocol.Object{"query": c.Query}, &items)
	symbols := flatten(items, "", 1)
	for i := range symbols {
		symbols[i].Path = c.place(symbols[i].uri, symbols[i].at).Path
	}
	sort.SliceStable(symbols, func(i, j int) bool {
		a, b := symbols[i], symbols[j]
		return strings.Count(a.Path, "<external>") < strings.Count(b.Path, "<external>")
	})
	return symbols, err
}
