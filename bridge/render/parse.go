// Package render words things for people, once for every surface: Markdown as formatted text, its splitting and
// shortening, and requests and tool steps.
package render

import (
	"bytes"
	"cmp"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

const (
	// maxNesting is how deep a list may begin. A quote counts one, and a list with its item two.
	maxNesting = 32
	// maxCells and maxTargets are per byte of source: a table's cells, and the bytes of all links' targets.
	maxCells   = 2
	maxTargets = 16
)

var markdownParser = sync.OnceValue(func() parser.Parser {
	const beforeLists, beforeTables, beforeLinks = 250, 150, 150
	return parser.New(
		parser.WithExtensions(extension.NewGFMParser()),
		parser.WithBlockParsers(util.Prioritized[parser.BlockParser](deepLists{parser.NewParagraphParser()}, beforeLists)),
		parser.WithInlineParsers(util.Prioritized[parser.InlineParser](marks{}, beforeLinks)),
		parser.WithParagraphTransformers(util.Prioritized[parser.ParagraphTransformer](brokenTables{}, beforeTables)),
	)
})

// Parse reads GitHub's Markdown. It refuses the shapes in which a few bytes cost the parser, or whoever walks its tree,
// thousands of times their size, and keeps their words. Callers bound the source's size.
func Parse(source []byte) ast.Node {
	root, budget := markdownParser().Parse(source), maxTargets*len(source)
	restore(root, source, false)
	// Each use of a reference repeats its target.
	spend := func(target *text.SingleLineValue) {
		if budget >= 0 {
			budget -= len(target.Bytes(source))
		}
		if budget < 0 {
			*target = text.SingleLineValue{}
		}
	}
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if link, ok := n.(*ast.Link); ok && entering {
			spend(&link.Destination)
		} else if image, ok := n.(*ast.Image); ok && entering {
			spend(&image.Destination)
		}
		return ast.WalkContinue, nil
	})
	return root
}

// deepLists reads a list that lies too deep as a paragraph, since every blank line visits every open list.
type deepLists struct{ parser.BlockParser }

func (deepLists) Trigger() []byte { return []byte("-+*0123456789") }

func (d deepLists) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	above := parent
	for depth := 0; above != nil && depth < maxNesting; depth++ {
		above = above.Parent()
	}
	if above == nil || parent.Kind() == ast.KindList {
		return nil, parser.NoChildren
	}
	return d.BlockParser.Open(parent, reader, pc)
}

// brokenTables turns a table into code if a row has cells beyond its width, which would be dropped, or if its rows would
// be little but the empty cells that pad them.
type brokenTables struct{}

func (brokenTables) Transform(p *ast.Paragraph, reader text.Reader, _ parser.Context) {
	lines, size, cells, width, tooWide := p.Source(), 0, 0, 0, false
	for i, segment := range lines {
		line := segment.Bytes(reader.Source())
		if size += len(line); bytes.IndexByte(line, '-') >= 0 && len(bytes.Trim(line, "|-: \t\r\n\v\f")) == 0 {
			cells = max(cells, bytes.Count(line, []byte("|"))*(len(lines)-i))
			width = cmp.Or(width, countCells(line))
		}
		tooWide = tooWide || width > 0 && countCells(line) > width
	}
	if tooWide || cells > maxCells*size {
		code := ast.NewCodeBlock(ast.CodeBlockKindIndented, text.NewLinesFromSegments(lines))
		code.SetPos(p.Pos())
		p.Parent().InsertAfter(p, code)
		p.Parent().RemoveChild(p)
	}
}

func countCells(row []byte) int {
	row = bytes.TrimSuffix(bytes.TrimPrefix(bytes.TrimSpace(row), []byte("|")), []byte("|"))
	return 1 + bytes.Count(row, []byte("|")) - bytes.Count(row, []byte(`\|`))
}
