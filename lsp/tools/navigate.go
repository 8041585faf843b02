package tools

import (
	"context"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/protocol"
)

func definition(ctx context.Context, c *call) (result any, err error) {
	err = c.withSpot(ctx, catalog.Semantic, "definitionProvider", func(at spot) error {
		other, err := loadSome(ctx, at)
		if err != nil {
			return err
		}
		var found protocol.Locations
		err = at.Conn.Call(ctx, "textDocument/definition", at.Params(), &found)
		result = c.view().list(at.Server, "definitions", c.view().places(found), other)
		return err
	})
	return result, err
}

func hover(ctx context.Context, c *call) (any, error) {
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
