package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	extast "github.com/yuin/goldmark/v2/extension/ast"

	md "linco-tray/bridge/render"
)

// window is the most Markdown that is parsed at once. It keeps the work for a streamed answer in step with
// its length, and bounds the inputs on which the parser is quadratic.
const window = 16 << 10

// block is a top-level node, already encoded: the nodes of a long answer would take several times the memory.
type block = json.RawMessage

// markdown follows a text that grows at its end.
type markdown struct {
	window  int     // in place of the usual; only the fuzz test sets it
	done    int     // the bytes whose blocks are final
	final   int     // how many blocks those are
	opening string  // reopens the code block or table that the last window cut
	tail    []block // the blocks after those, as last sent
}

// edit tells the page to keep its first blocks, and to replace the others.
type edit struct {
	Keep   int     `json:"keep,omitempty"`
	Blocks []block `json:"blocks,omitempty"`
}

func (m *markdown) advance(text string) edit {
	keep, sent := m.final, m.tail
	var blocks []block
	for size := cmp.Or(m.window, window); len(text)-m.done > size; {
		source := m.opening + wholeLines(text[m.done:], size)
		cut, opening := split(source, len(m.opening))
		if len(opening) > size/4 {
			opening = ""
		}
		closed := m.convert(source[:cut])
		blocks = append(blocks, closed...)
		m.done, m.final, m.opening = m.done+cut-len(m.opening), m.final+len(closed), opening
	}
	m.tail = m.convert(m.opening + text[m.done:])
	blocks = append(blocks, m.tail...)
	for len(sent) > 0 && len(blocks) > 0 && bytes.Equal(sent[0], blocks[0]) {
		keep, sent, blocks = keep+1, sent[1:], blocks[1:]
	}
	return edit{keep, blocks}
}

func (m *markdown) convert(text string) (blocks []block) {
	source := []byte(text)
	for i, n := range children(md.Parse(source), source, 0) {
		n.Continues = i == 0 && m.opening != ""
		encoded, _ := json.Marshal(n) // a node holds only strings
		blocks = append(blocks, encoded)
	}
	return blocks
}

// wholeLines returns a start of a text that is longer than limit. It ends at a line or, failing that, a word or a character.
func wholeLines(text string, limit int) string {
	for _, gap := range []byte{'\n', ' '} {
		if i := strings.LastIndexByte(text[:limit], gap); i >= 0 {
			return text[:i+1]
		}
	}
	for i := limit; i > limit-utf8.UTFMax; i-- {
		if utf8.RuneStart(text[i]) {
			return text[:i]
		}
	}
	return text[:limit]
}

// split cuts a window before its last block, which may be unfinished. If that block fills the window from
// the offset on, it cuts at the end instead, and returns the lines that reopen the block.
func split(source string, from int) (cut int, opening string) {
	last := md.Parse([]byte(source)).LastChild()
	if last == nil {
		return len(source), ""
	}
	start := strings.LastIndexByte(source[:max(last.Pos(), 0)], '\n') + 1
	if start > from {
		return start, ""
	}
	lines := strings.SplitAfterN(source[start:], "\n", 3)
	switch last := last.(type) {
	case *ast.CodeBlock:
		if last.CodeBlockKind == ast.CodeBlockKindFenced && unclosed(source) {
			opening = lines[0]
		}
	case *extast.Table:
		if len(lines) == 3 && unclosed(source) {
			opening = lines[0] + lines[1]
		}
	}
	return len(source), opening
}

// unclosed reports whether a further line would join the source's last block.
func unclosed(source string) bool {
	count := func(s string) int { return md.Parse([]byte(s)).ChildCount() }
	return count(source+"x\n") == count(source)
}
