package server

import (
	"context"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/protocol"
)

// Rename asks for the edit that renames the word at a position.
func (s *Server) Rename(ctx context.Context, doc *Doc, at protocol.Position, word, to string) (edit protocol.WorkspaceEdit, err error) {
	params := doc.At(at)
	params["newName"] = to
	if err := s.Conn.Call(ctx, "textDocument/rename", params, &edit); err != nil || s.Route.Dialect != catalog.Pyright || len(edit.DocumentChanges) == 0 {
		return edit, err
	}
	// pyright finds the uses in files that it has not listed, and then leaves them out of a rename.
	edited := map[string]bool{}
	for _, change := range edit.DocumentChanges {
		file, _ := protocol.Path(change.TextDocument.URI)
		edited[file] = true
	}
	params = doc.At(at)
	params["context"] = protocol.Object{"includeDeclaration": true}
	var uses []protocol.Location
	err = s.Conn.Call(ctx, "textDocument/references", params, &uses)
	more := map[string][]protocol.TextEdit{}
	for _, use := range uses {
		file, _ := protocol.Path(use.URI)
		if edited[file] || !s.Sources.isOwn(file) {
			continue
		}
		if text, _ := s.Docs.Read(file); text.Slice(use.Range) == word {
			more[use.URI] = append(more[use.URI], protocol.TextEdit{Range: use.Range, NewText: to})
		}
	}
	for uri, edits := range more {
		change := protocol.DocumentChange{Edits: edits}
		change.TextDocument.URI = uri
		edit.DocumentChanges = append(edit.DocumentChanges, change)
	}
	return edit, err
}
