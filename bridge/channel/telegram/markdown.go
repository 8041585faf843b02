package telegram

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	extast "github.com/yuin/goldmark/v2/extension/ast"

	"linco-tray/bridge/markdown"
)

const (
	// maxSource is the most Markdown that is parsed, in bytes. It bounds the inputs on which the parser is quadratic.
	maxSource = 32 << 10
	// maxIndent and maxColumn keep deep lists and wide cells from filling a phone with spaces.
	maxIndent = 6
	maxColumn = 30
)

type renderer struct {
	document
	source []byte
	depth  int // of lists
}

// render turns Markdown into what Telegram can show. HTML stays text.
func render(text string) document {
	r := renderer{source: []byte(text)}
	r.children(markdown.Parse(r.source))
	return r.document
}

// Plain is the start of a text in Markdown as a message reads, without its formatting.
func Plain(text string) string {
	d := render(clip(text, maxSource))
	return d.page(0, len(d.units)).text
}

func (r *renderer) children(parent ast.Node) {
	for n := range parent.Children() {
		r.node(n)
	}
}

// begin separates a block from the one before it. The first in a list item or a quote needs nothing.
func (r *renderer) begin(n ast.Node) {
	switch {
	case n.PreviousSibling() == nil:
	case r.depth > 0:
		r.gap(1)
	default:
		r.gap(2)
	}
}

func (r *renderer) node(n ast.Node) {
	inner := func() { r.children(n) }
	switch n := n.(type) {
	case *ast.Text:
		r.write(n.Value.Value(r.source))
		if n.SoftLineBreak() || n.HardLineBreak() {
			r.write("\n")
		}
	case *ast.RawHTML:
		r.write(n.Value.Str(r.source))
	case *ast.CodeSpan:
		r.enclose(entity{Type: code}, func() { r.write(n.Value.Value(r.source)) })
	case *ast.Emphasis:
		r.styled(italic, inner)
	case *ast.Strong:
		r.styled(bold, inner)
	case *extast.Strikethrough:
		r.styled(struck, inner)
	case *ast.AutoLink: // Telegram finds these itself
		r.write(n.Label.Value(r.source))
	case *ast.Link:
		r.link(n.Destination.Value(r.source), n)
	case *ast.Image:
		r.link(n.Destination.Value(r.source), n)
	case *ast.Paragraph:
		r.begin(n)
		inner()
	case *ast.Heading:
		r.begin(n)
		r.styled(bold, inner)
	case *ast.HTMLBlock:
		r.begin(n)
		r.write(n.Value.Str(r.source))
	case *ast.ThematicBreak:
		r.begin(n)
		r.write("———")
	case *ast.CodeBlock:
		r.begin(n)
		language, _ := n.Language(r.source)
		r.block(n.Value.Str(r.source), clip(language, 32))
	case *ast.Blockquote:
		r.begin(n)
		r.enclose(entity{Type: quote}, inner)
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
	start := len(r.units)
	label := func() {
		if r.children(n); len(r.units) == start {
			r.write(target)
		}
	}
	u, err := url.Parse(target)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https":
		label()
	case strings.Contains(u.Hostname(), ".") && !r.inside:
		r.enclose(entity{Type: link, URL: target}, label)
	default: // Telegram links to no bare host, such as localhost
		if label(); string(utf16.Decode(r.units[start:])) != target {
			r.write(" (" + target + ")")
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
		r.write(indent + mark + " ")
		r.children(item)
	}
	r.depth--
}

// table lines its cells up in a block of code, the only place where Telegram keeps columns.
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
		cell := renderer{source: r.source, document: document{inside: true}}
		cell.children(n)
		row := &rows[len(rows)-1]
		if len(*row) == len(widths) {
			widths = append(widths, 0)
		}
		widths[len(*row)] = max(widths[len(*row)], min(len(cell.units), maxColumn))
		*row = append(*row, string(utf16.Decode(cell.units)))
		return ast.WalkSkipChildren, nil
	})
	var lines []string
	for _, row := range rows {
		for len(row) > 1 && row[len(row)-1] == "" {
			row = row[:len(row)-1]
		}
		for i := range row[:len(row)-1] {
			row[i] += strings.Repeat(" ", max(0, widths[i]-width(row[i])))
		}
		lines = append(lines, strings.Join(row, " | "))
	}
	if len(lines) > 0 {
		lines = slices.Insert(lines, 1, strings.Repeat("-", cmp.Or(width(lines[0]), 1)))
	}
	r.block(strings.Join(lines, "\n"), "")
}
