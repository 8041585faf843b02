package server

import (
	"context"
	"path/filepath"
	"slices"

	"linco-tray/lsp/protocol"
)

// place is a position as tsserver counts it, both from 1.
type place struct{ Line, Offset int }

func span(start, end place) protocol.Range {
	return protocol.Range{
		Start: protocol.Position{Line: start.Line - 1, Character: start.Offset - 1},
		End:   protocol.Position{Line: end.Line - 1, Character: end.Offset - 1},
	}
}

// FileFixes returns the wanted code actions that the server does not offer when asked. typescript-language-server
// builds its whole-file fixes from its own publications, which are off, so they come straight from tsserver.
func (s *Server) FileFixes(ctx context.Context, doc *Doc, wanted func(kind string) bool) (actions []protocol.Object, err error) {
	if _, ok := s.dialect.(*typescript); !ok {
		return nil, nil
	}
	for _, action := range []struct {
		kind, title string
		fixes       []string
	}{
		{"source.fixAll.ts", "Fix all that can be fixed safely", []string{"fixClassIncorrectlyImplementsInterface", "fixAwaitInSyncFunction", "fixUnreachableCode"}},
		{"source.addMissingImports.ts", "Add all missing imports", []string{"fixMissingImport"}},
		{"source.removeUnused.ts", "Remove all unused code", []string{"unusedIdentifier_delete"}},
	} {
		if !wanted(action.kind) {
			continue
		}
		changes := map[string][]protocol.TextEdit{}
		for _, id := range action.fixes {
			if err := combinedFix(ctx, s, doc, id, changes); err != nil {
				return nil, err
			}
		}
		actions = append(actions, protocol.Object{"kind": action.kind, "title": action.title, "edit": protocol.WorkspaceEdit{Changes: changes}})
	}
	return actions, nil
}

func combinedFix(ctx context.Context, s *Server, doc *Doc, id string, changes map[string][]protocol.TextEdit) error {
	var body struct {
		Changes []struct {
			FileName    string
			TextChanges []struct {
				Start, End place
				NewText    string
			}
		}
	}
	scope := protocol.Object{"type": "file", "args": protocol.Object{"file": doc.Path}}
	err := tsserver(ctx, s, "getCombinedCodeFix", protocol.Object{"scope": scope, "fixId": id}, &body)
	for _, file := range body.Changes {
		uri := protocol.URI(filepath.FromSlash(file.FileName))
		for _, c := range file.TextChanges {
			edit := protocol.TextEdit{Range: span(c.Start, c.End), NewText: c.NewText}
			// Insertions at one place, such as several imports, are meant in order.
			if i := slices.IndexFunc(changes[uri], func(e protocol.TextEdit) bool { return c.Start == c.End && e.Range == edit.Range }); i >= 0 {
				changes[uri][i].NewText += c.NewText
			} else {
				changes[uri] = append(changes[uri], edit)
			}
		}
	}
	return err
}
