package server

import (
	"context"
	"slices"

	"linco-tray/lsp/protocol"
)

// Outline returns a document's symbols in the order of the text, or nothing if the server cannot list them.
func (s *Server) Outline(ctx context.Context, doc *Doc) (symbols protocol.Symbols, err error) {
	if s.Conn.Can("documentSymbolProvider") {
		err = s.Conn.Call(ctx, "textDocument/documentSymbol", protocol.Object{"textDocument": doc.ID()}, &symbols)
	}
	slices.SortStableFunc(symbols, func(a, b protocol.Symbol) int { return a.At.Compare(b.At) })
	return symbols, err
}
