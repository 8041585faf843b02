package web

import (
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	extast "github.com/yuin/goldmark/v2/extension/ast"

	"linco-tray/bridge/render"
)

// opening is what a window of Markdown left open, such as a code block in an item of a list.
// Its text goes in front of the next window, so that the parser is inside the same blocks when that begins.
type opening struct {
	text   string
	levels []level // the blocks that text opens, outermost first
}

type level struct {
	items  bool // it is a list
	number int  // of the list's first item after the cut
	filled bool // its first child is the filler
}

// filler gives a reopened item or quote some content, without which a blank line would close it. It is an empty heading.
const filler = "#\n"

// split cuts a source that begins with o's text before its last block, which may be unfinished. If that block is all
// that the window holds, it cuts inside it in the same way. It returns what is open at the cut.
func (o opening) split(source string) (cut int, open opening) {
	lineOf := func(n ast.Node) int { return strings.LastIndexByte(source[:max(n.Pos(), 0)], '\n') + 1 }
	var lines []string
	reopen := func(n ast.Node, text string) {
		if depth := len(open.levels); len(lines) > 0 && lineOf(n) == lineOf(container(n)) {
			// The line also opens the container, which must not be opened twice.
			lines = lines[:len(lines)-1]
			for ; depth > 0; depth-- {
				if open.levels[depth-1].filled {
					open.levels[depth-1].filled = false
					break
				}
			}
		}
		lines = append(lines, text)
	}
	cut = len(source)
	for n := render.Parse([]byte(source)).LastChild(); n != nil; n = n.LastChild() {
		start := lineOf(n)
		if start > len(o.text) {
			cut = start
			break
		}
		own := strings.SplitAfterN(source[start:], "\n", 3)
		switch n := n.(type) {
		case *ast.List:
			first := n.Start
			if depth := len(open.levels); n.Pos() <= len(o.text) && depth < len(o.levels) && o.levels[depth].items {
				first = o.levels[depth].number
			}
			open.levels = append(open.levels, level{items: true, number: first + n.ChildCount() - 1})
			continue
		case *ast.ListItem, *ast.Blockquote:
			marks := strings.TrimRight(own[0], " \r\n") + " "
			if child := n.FirstChild(); child != nil && lineOf(child) == start {
				marks = source[start:max(child.Pos(), start)]
			}
			reopen(n, marks+filler)
			open.levels = append(open.levels, level{filled: true})
			continue
		case *ast.CodeBlock:
			content := n.Value.Segments()
			unclosed := len(own[0]) == len(source)-start || len(content) > 0 && content[len(content)-1].Stop == len(source)
			if n.CodeBlockKind == ast.CodeBlockKindFenced && unclosed {
				reopen(n, own[0])
				open.levels = append(open.levels, level{})
			}
		case *extast.Table:
			if rows := n.LastChild().ChildCount(); len(own) == 3 && strings.Count(own[2], "\n") <= rows {
				reopen(n, own[0]+own[1])
				open.levels = append(open.levels, level{})
			}
		}
		break
	}
	open.text = strings.Join(lines, "")
	return cut, open
}

// container is the item or quote that holds a block.
func container(n ast.Node) ast.Node {
	if n.Kind() == ast.KindListItem {
		n = n.Parent()
	}
	return n.Parent()
}

// resume marks the nodes that an opening has reopened, and takes out what only served to reopen them.
func resume(nodes []node, levels []level) []node {
	if len(levels) == 0 || len(nodes) == 0 {
		return nodes
	}
	n, at := &nodes[0], levels[0]
	items := len(n.Children)
	if at.filled && len(n.Children) > 0 && n.Children[0].Tag == "h3" && len(n.Children[0].Children) == 0 {
		n.Children = n.Children[1:]
	}
	n.Continues, n.Children = true, resume(n.Children, levels[1:])
	if n.Tag == "ol" {
		n.Value = strconv.Itoa(at.number + items - len(n.Children))
	}
	if n.Text == "" && len(n.Children) == 0 { // it had ended with the last window
		return nodes[1:]
	}
	return nodes
}
