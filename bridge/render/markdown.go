package render

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	extast "github.com/yuin/goldmark/v2/extension/ast"
)

const (
	// MaxMarkdown is the most Markdown that is parsed, in bytes. It bounds the inputs on which the parser is quadratic.
	MaxMarkdown = 32 << 10
	// maxIndent and maxColumn keep deep lists and wide cells from filling a phone with spaces.
	maxIndent = 6
	maxColumn = 30
)

type renderer struct {
	Builder
	source []byte
	depth  int // of lists
}

// Markdown formats the first MaxMarkdown bytes of a text. HTML stays text.
func Markdown(source string) Text {
	r := renderer{source: []byte(Head(source, MaxMarkdown))}
	r.children(Parse(r.source))
	return r.Text()
}

// Plain is the start of a text in Markdown as a message reads, without its formatting.
func Plain(source string) string { return Markdown(source).Plain }

func (r *renderer) children(parent ast.Node) {
	for n := range parent.Children() {
		r.node(n)
	}
}

// begin separates a block from the one before it. The first in a list item or a quote needs nothing.
func (r *renderer) begin(n ast.Node) {
	switch {
	case n.PreviousSibling() == nil:
	case r.depth > 0, n.Kind() == ast.KindList && n.PreviousSibling().Kind() == ast.KindList:
		r.Gap(1)
	default:
		r.Gap(2)
	}
}

func (r *renderer) node(n ast.Node) {
	inner := func() { r.children(n) }
	switch n := n.(type) {
	case *ast.Text:
		r.Write(n.Value.Value(r.source))
		if n.SoftLineBreak() || n.HardLineBreak() {
			r.Write("\n")
		}
	case *ast.RawHTML:
		r.Write(n.Value.Str(r.source))
	case *ast.CodeSpan:
		r.enclose(Span{Style: Code}, func() { r.Write(n.Value.Value(r.source)) })
	case *ast.Emphasis:
		r.Styled(Italic, inner)
	case *ast.Strong:
		r.Styled(Bold, inner)
	case *extast.Strikethrough:
		r.Styled(Struck, inner)
	case *ast.AutoLink: // chat apps find these themselves
		r.Write(n.Label.Value(r.source))
	case *ast.Link:
		r.link(n.Destination.Value(r.source), n)
	case *ast.Image:
		r.link(n.Destination.Value(r.source), n)
	case *ast.Paragraph:
		r.begin(n)
		inner()
	case *ast.Heading:
		r.begin(n)
		r.Styled(Bold, inner)
	case *ast.HTMLBlock:
		r.begin(n)
		r.Write(n.Value.Str(r.source))
	case *ast.ThematicBreak:
		r.begin(n)
		r.Write("———")
	case *ast.CodeBlock:
		r.begin(n)
		language, _ := n.Language(r.source)
		r.Block(n.Value.Str(r.source), Head(language, 32))
	case *ast.Blockquote:
		r.begin(n)
		r.enclose(Span{Style: Quote}, inner)
	case *ast.List:
		r.begin(n)
		r.list(n)
	case *extast.Table:
		r.begin(n)
		r.table(n)
	default:
		inner()
	}
}

// link makes a link only of an address on the web. A linked file gets a button instead.
func (r *renderer) link(target string, n ast.Node) {
	start := len(r.plain)
	label := func() {
		if r.children(n); len(r.plain) == start {
			r.Write(target)
		}
	}
	u, err := url.Parse(target)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https":
		label()
	case strings.Contains(u.Hostname(), ".") && !r.inside:
		r.enclose(Span{Style: Link, URL: target}, label)
	default: // not every chat app links to a bare host, such as localhost
		if label(); string(r.plain[start:]) != target {
			r.Write(" (" + target + ")")
		}
	}
}

func (r *renderer) list(list *ast.List) {
	indent, number := strings.Repeat("   ", min(r.depth, maxIndent)), list.Start
	r.depth++
	for item := range list.Children() {
		r.begin(item)
		mark := "•"
		if list.IsOrdered() {
			mark = strconv.Itoa(number) + "."
			number++
		}
		if status, isTask := extension.TaskStatusOf(item); isTask {
			mark = "☐"
			if status == extension.TaskStatusCompleted {
				mark = "☑"
			}
		}
		r.Write(indent + mark + " ")
		r.children(item)
	}
	r.depth--
}

// table lines its cells up in a block of code, the only place where every chat app keeps columns.
func (r *renderer) table(table ast.Node) {
	var rows [][]string
	var widths []int
	_ = ast.Walk(table, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if _, isCell := n.(*extast.TableCell); !isCell || !entering {
			return ast.WalkContinue, nil
		}
		if n.PreviousSibling() == nil {
			rows = append(rows, nil)
		}
		cell := renderer{source: r.source, Builder: Builder{inside: true}}
		cell.children(n)
		row := &rows[len(rows)-1]
		if len(*row) == len(widths) {
			widths = append(widths, 0)
		}
		widths[len(*row)] = max(widths[len(*row)], min(Units(string(cell.plain)), maxColumn))
		*row = append(*row, string(cell.plain))
		return ast.WalkSkipChildren, nil
	})
	var lines []string
	for _, row := range rows {
		for len(row) > 1 && row[len(row)-1] == "" {
			row = row[:len(row)-1]
		}
		for i := range row[:len(row)-1] {
			row[i] += strings.Repeat(" ", max(0, widths[i]-Units(row[i])))
		}
		lines = append(lines, strings.Join(row, " | "))
	}
	if len(lines) > 0 {
		lines = slices.Insert(lines, 1, strings.Repeat("-", cmp.Or(Units(lines[0]), 1)))
	}
	r.Block(strings.Join(lines, "\n"), "")
}
