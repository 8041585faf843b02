package highlight

import (
	"context"
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"
)

// Line is one line of a diff. Its spans hold all of it, from the sign to the line end.
type Line struct {
	// Kind is "added", "removed", "hunk" for a line that is not the file's own, or empty for an unchanged one.
	Kind  string `json:"kind,omitempty"`
	Spans []Span `json:"spans"`
}

// Diff colours a unified diff of any number of files, each in the language that its name suggests.
// The lines add up to the diff exactly. Give ctx a deadline, as for Code.
func Diff(ctx context.Context, diff string) []Line {
	text := slices.Collect(strings.Lines(diff))
	lines := make([]Line, 0, len(text))
	var lexer chroma.Lexer
	for i := 0; i < len(text); {
		end := i
		for end < len(text) && strings.IndexByte("+- ", text[end][0]) >= 0 && !namesFile(text, end) {
			end++
		}
		if end > i {
			lines, i = append(lines, hunk(ctx, lexer, text[i:end])...), end
			continue
		}
		if end++; namesFile(text, i) {
			lexer, end = lexerFor(ctx, text[i], text[i+1]), i+2
		}
		for ; i < end; i++ {
			lines = append(lines, Line{"hunk", []Span{{Text: text[i]}}})
		}
	}
	return lines
}

// namesFile tells a file's heading from a removed line that begins with two dashes.
func namesFile(text []string, i int) bool {
	return i+2 < len(text) && strings.HasPrefix(text[i], "--- ") && strings.HasPrefix(text[i+1], "+++ ") && strings.HasPrefix(text[i+2], "@@")
}

func lexerFor(ctx context.Context, before, after string) chroma.Lexer {
	if ctx.Err() != nil {
		return nil
	}
	if strings.HasPrefix(after, "+++ /dev/null") {
		after = before
	}
	name, _, _ := strings.Cut(after[len("+++ "):], "\t")
	return lexers.Match(strings.Trim(name, "\"\r\n"))
}

// hunk colours the text before the change and the text after it apart, since neither is code when mixed with the other.
func hunk(ctx context.Context, lexer chroma.Lexer, text []string) []Line {
	lines := make([]Line, len(text))
	kinds := map[byte]string{'+': "added", '-': "removed"}
	for _, other := range []byte("+-") {
		var side strings.Builder
		var rows []int
		for i, line := range text {
			if line[0] != other {
				side.WriteString(line[1:])
				rows, lines[i] = append(rows, i), Line{kinds[line[0]], []Span{{Text: line[:1]}}}
			}
		}
		for _, span := range colour(ctx, lexer, side.String()) {
			for piece := range strings.Lines(span.Text) {
				lines[rows[0]].Spans = append(lines[rows[0]].Spans, Span{span.Class, piece})
				if strings.HasSuffix(piece, "\n") {
					rows = rows[1:]
				}
			}
		}
	}
	return lines
}
