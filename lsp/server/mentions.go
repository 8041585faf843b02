package server

import (
	"sort"

	"linco-tray/lsp/catalog"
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
