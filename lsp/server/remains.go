package server

import (
	"context"
	"slices"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

// A Mention is one place where a word stands.
type Mention struct {
	Offset, Line int
	Prose        bool // it is in a comment or a string
}

// Mentioned lists the places of a word in a file's content.
func Mentioned(path, text, word string) (all []Mention) {
	inProse, lines := prose(path, text), protocol.NewText(text, true)
	for from := 0; ; {
		i := protocol.FindWord(text[from:], word)
		if i < 0 {
			return all
		}
		all = append(all, Mention{from + i, lines.Position(from+i).Line + 1, inProse(from + i)})
		from += i + len(word)
	}
}

// Strangers returns the files that can use a word of the server's language, and that it cannot read.
func (s *Server) Strangers(ctx context.Context, word string) ([]string, error) {
	if !s.IsTypeScript() {
		return nil, nil
	}
	components := s.feed.Files(func(name string) bool {
		return !s.Route.Reads(name) && slices.Contains([]string{".vue", ".svelte", ".astro"}, catalog.Extension(name))
	})
	return disk.NewWords(components).Find(ctx, word, s.skipped)
}

// Overlooks reports whether the server can miss a use in a file that it searches: one that a condition
// switches off, one in a macro, or one on a value whose type is not known.
func (s *Server) Overlooks() bool { return s.overlooks }

// Understood returns places at which the server knows what a word means. If it does at this one, that is among them.
func (s *Server) Understood(ctx context.Context, doc *Doc, offset int) (offsets []int, err error) {
	at := doc.At(doc.Text.Position(offset))
	if s.Route.Dialect != catalog.Clangd {
		var found protocol.Locations
		if err := s.Call(ctx, "textDocument/definition", at, &found); err != nil || len(found) == 0 {
			return nil, err
		}
		return []int{offset}, nil
	}
	// Where it knows no definition, clangd guesses one from the spelling.
	var highlights []struct{ Range protocol.Range }
	err = s.Call(ctx, "textDocument/documentHighlight", at, &highlights)
	for _, h := range highlights {
		start, _ := doc.Text.Offset(h.Range.Start)
		offsets = append(offsets, start)
	}
	return offsets, err
}

// Generated reports whether a file lies in the repository, but in a folder that holds no source of its own.
func (s *Server) Generated(path string) bool {
	return disk.Within(s.feed.Root(), path) && s.skipped(path)
}

// Release closes a document. While gopls has a file of another platform open, it keeps that whole build loaded.
func (s *Server) Release(path string) {
	if doc := s.docs[path]; doc != nil {
		s.close(doc)
	}
}
