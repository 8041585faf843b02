package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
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
	Text      string `json:"text,omitempty"`
	Caller    string `json:"caller,omitempty"`

	file string
	at   protocol.Position
}

func (c *call) place(uri string, at protocol.Position) place {
	file, _ := protocol.Path(uri)
	return place{Path: c.Name(file), Line: at.Line + 1, Character: at.Character, file: file, at: at}
}

// list sorts places, and returns the page that the call asks for, each with its line of source.
func (c *call) list(s *server.Server, key string, places []place, other protocol.Object) json.RawMessage {
	external := func(p place) int { return strings.Count(p.Path, "<external>") }
	sort.Slice(places, func(i, j int) bool {
		a, b := places[i], places[j]
		return cmp.Or(external(a)-external(b), cmp.Compare(a.file, b.file), a.at.Compare(b.at)) < 0
	})
	places = slices.Compact(places)
	shown := first(places[min(c.Offset, len(places)):], c.Limit)
	var text protocol.Text
	inside := map[string]bool{}
	for i := range shown {
		p := &shown[i]
		if i == 0 || p.file != shown[i-1].file {
			text = s.Text("")
			dir := filepath.Dir(p.file)
			if _, known := inside[dir]; !known {
				inside[dir] = disk.Within(c.Workspace, disk.Real(dir))
			}
			if inside[dir] { // Read refuses a file that is itself a link
				text, _ = s.Read(p.file)
			}
		}
		p.Character = text.Plain(p.at).Character
		p.Text = fault.Cut(strings.TrimSpace(strings.TrimPrefix(text.Line(p.at.Line), protocol.BOM)), maxSourceLine)
	}
	if c.Offset > 0 {
		other["offset"] = c.Offset
	}
	return page(key, shown, len(places), other)
}

// gaps returns the fields that say where a search of the whole project could not look.
func (c *call) gaps(ctx context.Context, at spot, places []place) (protocol.Object, error) {
	var files []string
	for _, p := range places {
		files = append(files, p.file)
	}
	_, unreached, err := at.Leftovers(ctx, at.doc, at.word, files)
	if len(unreached) == 0 {
		return protocol.Object{}, err
	}
	return protocol.Object{"unconfirmed": "The name also occurs in another module, package or platform's build, which the server did not search. " +
		"Look at: " + someOf(slices.Compact(c.names(unreached)), 5)}, nil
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

// find asks for locations. If all, the answer must cover the whole project.
func (c *call) find(ctx context.Context, key, feature string, all bool, extra protocol.Object) (result any, err error) {
	err = c.withSpot(ctx, catalog.Semantic, feature+"Provider", func(at spot) error {
		other := protocol.Object{}
		if all {
			err = at.loadAll(ctx)
		} else {
			other, err = at.loadSome(ctx)
		}
		if err != nil {
			return err
		}
		params := at.doc.At(at.at)
		if extra != nil {
			params["context"] = extra
		}
		var found protocol.Locations
		if err := at.Call(ctx, "textDocument/"+feature, params, &found); err != nil {
			return err
		}
		var places []place
		for _, l := range found {
			places = append(places, c.place(l.URI, l.Range.Start))
		}
		if all {
			other, err = c.gaps(ctx, at, places)
		}
		result = c.list(at.Server, key, places, other)
		return err
	})
	return result, err
}

func (c *call) definition(ctx context.Context) (any, error) {
	return c.find(ctx, "definitions", "definition", false, nil)
}

func (c *call) references(ctx context.Context) (any, error) {
	return c.find(ctx, "references", "references", true, protocol.Object{"includeDeclaration": c.IncludeDeclaration})
}

func (c *call) implementations(ctx context.Context) (any, error) {
	return c.find(ctx, "implementations", "implementation", true, nil)
}

func (c *call) callers(ctx context.Context) (result any, err error) {
	err = c.withSpot(ctx, catalog.Semantic, "callHierarchyProvider", func(at spot) error {
		if err := at.loadAll(ctx); err != nil {
			return err
		}
		var functions []json.RawMessage
		if err := at.Call(ctx, "textDocument/prepareCallHierarchy", at.doc.At(at.at), &functions); err != nil {
			return err
		}
		if len(functions) == 0 {
			return fault.New(fault.InvalidFile, "There is no function at that place.")
		}
		var places []place
		for _, function := range first(functions, 8) {
			var calls []struct {
				From       struct{ Name, URI string }
				FromRanges []protocol.Range
			}
			if err := at.Call(ctx, "callHierarchy/incomingCalls", protocol.Object{"item": function}, &calls); err != nil {
				return err
			}
			for _, call := range calls {
				for _, r := range call.FromRanges {
					p := c.place(call.From.URI, r.Start)
					p.Caller = c.Scrub.Line(call.From.Name, 120)
					places = append(places, p)
				}
			}
		}
		other, err := c.gaps(ctx, at, places)
		result = c.list(at.Server, "callers", places, other)
		return err
	})
	return result, err
}

func (c *call) hover(ctx context.Context) (any, error) {
	var result protocol.Object
	err := c.withSpot(ctx, catalog.Semantic, "hoverProvider", func(at spot) (err error) {
		if result, err = at.loadSome(ctx); err != nil {
			return err
		}
		var reply struct{ Contents any }
		err = at.Call(ctx, "textDocument/hover", at.doc.At(at.at), &reply)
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
