package server

import (
	"context"
	"slices"
	"sort"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

// A Mention is one place where a word stands.
type Mention struct {
	Offset, Line int
	Prose        bool // it is in a comment or a string
	Start, End   int  // of that comment or string
}

// Mentioned lists the places of a word in a file's content.
func Mentioned(path, text, word string) (all []Mention) {
	spans, lines := proseSpans(path, text), protocol.NewText(text, true)
	for from := 0; ; {
		i := protocol.FindWord(text[from:], word)
		if i < 0 {
			return all
		}
		m := Mention{Offset: from + i, Line: lines.Position(from+i).Line + 1}
		if n := sort.Search(len(spans), func(n int) bool { return spans[n][1] > m.Offset }); n < len(spans) && spans[n][0] <= m.Offset {
			m.Start, m.End = spans[n][0], spans[n][1]
			m.Prose = !interpolated(catalog.Language(path), text, m.Start, m.Offset)
		}
		all, from = append(all, m), m.Offset+len(word)
	}
}

// SourcesWith returns the sources that hold a word, less those to skip, in the whole repository and not only under the server's root.
// For TypeScript they include the components that the server cannot read.
func (s *Server) SourcesWith(ctx context.Context, word string, skip func(path string) bool) ([]string, error) {
	sources, err := s.index().Find(ctx, word, func(path string) bool { return skip != nil && skip(path) })
	if err != nil || !s.IsTypeScript() {
		return sources, err
	}
	components, err := disk.NewWords(s.feed.Files(func(name string) bool {
		return slices.Contains([]string{".vue", ".svelte", ".astro"}, catalog.Extension(name)) && !s.Route.Reads(name)
	})).Find(ctx, word, s.skipped)
	return append(sources, components...), err
}

// Files lists the repository's files by their names, generated ones too. Installed packages are left out.
func (s *Server) Files(keep func(name string) bool) []string { return s.feed.Files(keep) }

// Repository is the folder whose changes the server hears of.
func (s *Server) Repository() string { return s.feed.Root() }

// Release closes a document. While gopls has a file of another platform open, it keeps that whole build loaded.
func (s *Server) Release(path string) {
	if doc := s.docs[path]; doc != nil {
		s.close(doc)
	}
}
