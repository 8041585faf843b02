package protocol

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// BOM is the byte order mark that some editors put at the start of a file.
const BOM = "\uFEFF"

// Text is a file's content, and the one place where positions and byte offsets meet.
type Text struct {
	Raw    string // every byte of the file
	starts []int  // the offset of each line
}

// NewText indexes a file's content. Servers differ on whether a byte order mark takes a column.
func NewText(raw string, countBOM bool) Text {
	starts := make([]int, 1, strings.Count(raw, "\n")+1)
	if !countBOM && strings.HasPrefix(raw, BOM) {
		starts[0] = len(BOM)
	}
	for i := range len(raw) {
		if raw[i] == '\n' || raw[i] == '\r' && !strings.HasPrefix(raw[i+1:], "\n") {
			starts = append(starts, i+1)
		}
	}
	return Text{raw, starts}
}

// Body is the content that positions refer to.
func (t Text) Body() string { return t.Raw[t.starts[0]:] }

// Lines counts the lines, the empty one after a final line end included.
func (t Text) Lines() int { return len(t.starts) }

// Line returns a line without its end, or nothing if there is no such line.
func (t Text) Line(n int) string {
	if n < 0 || n >= len(t.starts) {
		return ""
	}
	end := len(t.Raw)
	if n+1 < len(t.starts) {
		end = t.starts[n+1]
	}
	return strings.TrimRight(t.Raw[t.starts[n]:end], "\r\n")
}

// Offset converts a position. It refuses one past a line's end or inside a surrogate pair.
func (t Text) Offset(p Position) (int, bool) {
	if p.Line == len(t.starts) && p.Character == 0 {
		return len(t.Raw), true
	}
	if p.Line < 0 || p.Line >= len(t.starts) {
		return 0, false
	}
	line, units := t.Line(p.Line), 0
	for i, r := range line {
		if units >= p.Character {
			return t.starts[p.Line] + i, units == p.Character
		}
		units += utf16.RuneLen(r)
	}
	return t.starts[p.Line] + len(line), units == p.Character
}

// Slice returns the text in a range, or nothing if there is no such range.
func (t Text) Slice(r Range) string {
	start, startOK := t.Offset(r.Start)
	end, endOK := t.Offset(r.End)
	if !startOK || !endOK || end < start {
		return ""
	}
	return t.Raw[start:end]
}

// Position converts a byte offset.
func (t Text) Position(offset int) Position {
	offset = max(offset, t.starts[0])
	p := Position{Line: sort.SearchInts(t.starts, offset+1) - 1}
	for _, r := range t.Raw[t.starts[p.Line]:offset] {
		p.Character += utf16.RuneLen(r)
	}
	return p
}

// Plain converts a server's position to a person's, for whom a byte order mark takes no column.
func (t Text) Plain(p Position) Position {
	if p.Line == 0 && p.Character > 0 && strings.HasPrefix(t.Body(), BOM) {
		p.Character--
	}
	return p
}

func inWord(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// Widen extends a span of text over the identifiers that its ends touch.
func Widen(text string, start, end int) string {
	start = len(strings.TrimRightFunc(text[:start], inWord))
	end = len(text) - len(strings.TrimLeftFunc(text[end:], inWord))
	return text[start:end]
}

// FindWord returns the offset at which word first stands as a whole identifier, or -1.
func FindWord(text, word string) int {
	for from := 0; word != ""; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		i += from
		before, _ := utf8.DecodeLastRuneInString(text[:i])
		after, _ := utf8.DecodeRuneInString(text[i+len(word):])
		if !inWord(before) && !inWord(after) {
			return i
		}
		from = i + 1
	}
	return -1
}
