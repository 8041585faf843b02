package sweep

import (
	"context"
	"slices"

	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// cFamily is C, C++ and Objective-C.
type cFamily struct{ *common }

func (c cFamily) findDefinitions(ctx context.Context) {
	c.servers.byFile(ctx, c.places, openCode, func(s *server.Server, doc *server.Doc, f *file) (err error) {
		for _, p := range f.places {
			if openCode(p) && err == nil {
				err = c.highlight(ctx, s, doc, p)
			}
		}
		return err
	})
}

// highlight does not ask for a definition, because where it knows none clangd guesses one from the spelling.
// It takes every place that the server highlights, and did not find before, for another symbol.
func (c cFamily) highlight(ctx context.Context, s *server.Server, doc *server.Doc, p *place) error {
	var highlights []protocol.Location
	err := s.Conn.Call(ctx, "textDocument/documentHighlight", doc.At(doc.Text.Position(p.Offset)), &highlights)
	for i := range highlights {
		highlights[i].URI = protocol.URI(doc.Path)
	}
	if group := c.locate(s, highlights); !slices.ContainsFunc(group, c.isOurs) {
		for _, l := range group {
			if other := c.byPlace[l]; other != nil {
				other.unrelated = true
			}
		}
	}
	return ignoreRefusal(err)
}

func (c cFamily) replacement(*place) string { return c.newName }
