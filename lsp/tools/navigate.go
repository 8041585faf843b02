package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

const maxSourceLine = 160

// place is a location as results show it.
type place struct {
	Path      string `json:"path"`
	Line      int    `json:"line"`
	Character int    `json:"character"`
	// PackagePath names a dependency's file from its package on, where Path can only say that it is external.
	PackagePath string `json:"packagePath,omitempty"`
	Body        string `json:"body,omitempty"`
	Text        string `json:"text,omitempty"`
	Caller      string `json:"caller,omitempty"`

	file  string
	at    protocol.Position
	plain bool // its position already gives a byte order mark no column
}

func (c *call) place(uri string, at protocol.Position) place {
	file, _ := protocol.Path(uri)
	return place{Path: c.Name(file), Line: at.Line + 1, Character: at.Character, file: file, at: at}
}

func (p place) external() int { return strings.Count(p.Path, "<external>") }

// list sorts places, and returns the page that the call asks for, each with its line of source.
func (c *call) list(s *server.Server, key string, places []place, other protocol.Object) json.RawMessage {
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(a.external()-b.external(), cmp.Compare(a.file, b.file), a.at.Compare(b.at))
	})
	places = slices.CompactFunc(places, func(a, b place) bool { return a.file == b.file && a.at == b.at })
	shown := first(places[min(c.Offset, len(places)):], c.Limit)
	var text protocol.Text
	var packagePath string
	for i := range shown {
		p := &shown[i]
		if i == 0 || p.file != shown[i-1].file {
			text, packagePath = c.readable(s, p.file)
		}
		if !p.plain {
			p.Character = text.Plain(p.at).Character
		}
		p.Text = fault.Cut(strings.TrimSpace(strings.TrimPrefix(text.Line(p.at.Line), protocol.BOM)), maxSourceLine)
		if p.PackagePath = packagePath; packagePath != "" && key == "definitions" {
			p.Body = fault.Cut(declarationText(text, p.at.Line), maxBody/len(shown))
		}
	}
	if c.Offset > 0 {
		other["offset"] = c.Offset
	}
	return page(key, shown, len(places), other)
}

// someOf lists the first items, and counts the rest.
func someOf(items []string, n int) string {
	list := strings.Join(first(items, n), ", ")
	if len(items) > n {
		list += fmt.Sprintf(" and %d more", len(items)-n)
	}
	return list
}

func (c *call) names(paths []string) (names []string) {
	for _, path := range paths {
		names = append(names, fault.Cut(c.Name(path), 160))
	}
	return names
}

func (c *call) places(found []protocol.Location) (places []place) {
	for _, l := range found {
		places = append(places, c.place(l.URI, l.Range.Start))
	}
	return places
}

func (c *call) definition(ctx context.Context) (result any, err error) {
	err = c.withSpot(ctx, catalog.Semantic, "definitionProvider", func(at spot) error {
		other, err := loadSome(ctx, at)
		if err != nil {
			return err
		}
		var found protocol.Locations
		err = at.Conn.Call(ctx, "textDocument/definition", at.Params(), &found)
		result = c.list(at.Server, "definitions", c.places(found), other)
		return err
	})
	return result, err
}

func (c *call) hover(ctx context.Context) (any, error) {
	var result protocol.Object
	err := c.withSpot(ctx, catalog.Semantic, "hoverProvider", func(at spot) (err error) {
		if result, err = loadSome(ctx, at); err != nil {
			return err
		}
		var reply struct{ Contents any }
		err = at.Conn.Call(ctx, "textDocument/hover", at.Params(), &reply)
		result["hover"] = strings.TrimSpace(c.Scrub.Text(markup(reply.Contents), 4000))
		return err
	})
	return result, err
}

// markup flattens a hover's content: a text, an object that holds one, or a list of either.
func markup(contents any) string {
	switch v := contents.(type) {
	case string:
		return v
	case protocol.Object:
		return markup(v["value"])
	case []any:
		var parts []string
		for _, part := range v {
			parts = append(parts, markup(part))
		}
		return strings.Join(parts, "\n")
	}
	return ""
}
