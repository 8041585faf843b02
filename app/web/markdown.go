package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"linco-tray/bridge/render"
)

// window is the most Markdown that is parsed at once. It keeps the work for a streamed answer in step with
// its length, and bounds the inputs on which the parser is quadratic.
const window = 16 << 10

// block is a top-level node, already encoded: the nodes of a long answer would take several times the memory.
type block = json.RawMessage

// markdown follows a text that grows at its end.
type markdown struct {
	window int     // in place of the usual; only tests set it
	done   int     // the bytes whose blocks are final
	final  int     // how many blocks those are
	open   opening // what the last window left open
	tail   []block // the blocks after those, as last sent
}

// edit tells the page to keep its first blocks, and to replace the others.
type edit struct {
	Keep   int     `json:"keep,omitempty"`
	Blocks []block `json:"blocks,omitempty"`
}

func (m *markdown) advance(text string) edit {
	ctx, cancel := context.WithTimeout(context.Background(), colourTime)
	defer cancel()
	keep, sent := m.final, m.tail
	var blocks []block
	for size := cmp.Or(m.window, window); len(text)-m.done > size; {
		source := m.open.text + wholeLines(text[m.done:], size)
		cut, open := m.open.split(source)
		if len(open.text) > size/4 {
			open = opening{}
		}
		closed := m.convert(ctx, source[:cut])
		blocks = append(blocks, closed...)
		m.done, m.final, m.open = m.done+cut-len(m.open.text), m.final+len(closed), open
	}
	m.tail = m.convert(ctx, m.open.text+text[m.done:])
	blocks = append(blocks, m.tail...)
	for len(sent) > 0 && len(blocks) > 0 && bytes.Equal(sent[0], blocks[0]) {
		keep, sent, blocks = keep+1, sent[1:], blocks[1:]
	}
	return edit{keep, blocks}
}

func (m *markdown) convert(ctx context.Context, text string) (blocks []block) {
	source := []byte(text)
	nodes := resume(children(render.Parse(source), source, 0), m.open.levels)
	colourCode(ctx, nodes)
	for _, n := range nodes {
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
	return render.Head(text, limit)
}
