package web

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	extast "github.com/yuin/goldmark/v2/extension/ast"

	"linco-tray/bridge/render/highlight"
)

// maxDepth bounds the nesting of elements. Whatever lies deeper keeps only its text.
const maxDepth = 24

// colourTime bounds the colouring of one piece of news, which other news waits for. The rest of its code stays plain.
const colourTime = time.Second

// node is Markdown as data. The page builds elements from it, so no HTML is ever parsed, and an agent's HTML is text.
type node struct {
	Tag       string `json:"tag,omitempty"` // empty for plain text
	Text      string `json:"text,omitempty"`
	Value     string `json:"value,omitempty"` // a link's target, a list's start, a cell's alignment, a task's state or code's language
	Children  []node `json:"children,omitempty"`
	Continues bool   `json:"continues,omitempty"` // it is the rest of a block that the last window cut
	// Spans stand in for the Text of code that is coloured.
	Spans []highlight.Span `json:"spans,omitempty"`
}

func colourCode(ctx context.Context, nodes []node) {
	for i := range nodes {
		if n := &nodes[i]; n.Tag == "pre" {
			n.Text, n.Spans = "", highlight.Code(ctx, n.Value, n.Text)
		}
		colourCode(ctx, nodes[i].Children)
	}
}

func children(parent ast.Node, source []byte, depth int) []node {
	var nodes []node
	var run strings.Builder // the parser cuts text at every mark that it tried
	endRun := func() {
		if run.Len() > 0 {
			nodes = append(nodes, node{Text: run.String()})
			run.Reset()
		}
	}
	for child := range parent.Children() {
		n := leaf(child, source)
		if child.HasChildren() && depth >= maxDepth {
			n = node{Text: flatten(child, source)}
		} else if child.HasChildren() {
			n.Children = children(child, source, depth+1)
		}
		if n.Tag == "" {
			run.WriteString(n.Text)
			continue
		}
		endRun()
		nodes = append(nodes, n)
	}
	endRun()
	return nodes
}

func flatten(root ast.Node, source []byte) string {
	var text strings.Builder
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			text.WriteString(leaf(n, source).Text)
		}
		return ast.WalkContinue, nil
	})
	return text.String()
}

// leaf converts a node without its children.
func leaf(n ast.Node, source []byte) node {
	switch n := n.(type) {
	case *ast.Text:
		if n.SoftLineBreak() || n.HardLineBreak() {
			return node{Text: n.Value.Value(source) + "\n"}
		}
		return node{Text: n.Value.Value(source)}
	case *ast.RawHTML:
		return node{Text: n.Value.Str(source)}
	case *ast.HTMLBlock:
		return node{Tag: "p", Text: strings.TrimSuffix(n.Value.Str(source), "\n")}
	case *ast.LinkReferenceDefinition: // shown, because its links may lie in another window
		return node{Tag: "p", Text: "[" + n.Label.Value(source) + "]: " + n.Destination.Value(source)}
	case *ast.CodeSpan:
		return node{Tag: "code", Text: n.Value.Value(source)}
	case *ast.CodeBlock:
		language, _ := n.Language(source)
		return node{Tag: "pre", Text: n.Value.Str(source), Value: language}
	case *ast.Link:
		return node{Tag: "a", Value: n.Destination.Value(source)}
	case *ast.Image: // a link, so that nothing is loaded
		return node{Tag: "a", Text: "Image: ", Value: n.Destination.Value(source)}
	case *ast.AutoLink:
		return node{Tag: "a", Text: n.Label.Value(source), Value: n.Destination.Value(source)}
	case *ast.Heading: // the page's own headings take the first two levels
		return node{Tag: "h" + strconv.Itoa(min(n.Level+2, 6))}
	case *ast.List:
		if n.IsOrdered() {
			return node{Tag: "ol", Value: strconv.Itoa(n.Start)}
		}
		return node{Tag: "ul"}
	case *ast.ListItem:
		task, _ := extension.TaskStatusOf(n)
		return node{Tag: "li", Value: string(task)}
	case *extast.TableCell:
		if n.Parent().Kind() == extast.KindTableHeader {
			return node{Tag: "th", Value: n.Alignment.String()}
		}
		return node{Tag: "td", Value: n.Alignment.String()}
	case *ast.Paragraph:
		return node{Tag: "p"}
	case *ast.Blockquote:
		return node{Tag: "blockquote"}
	case *ast.ThematicBreak:
		return node{Tag: "hr"}
	case *ast.Emphasis:
		return node{Tag: "em"}
	case *ast.Strong:
		return node{Tag: "strong"}
	case *extast.Strikethrough:
		return node{Tag: "del"}
	case *extast.Table:
		return node{Tag: "table"}
	case *extast.TableHeader:
		return node{Tag: "thead"}
	case *extast.TableBody:
		return node{Tag: "tbody"}
	case *extast.TableRow:
		return node{Tag: "tr"}
	default:
		return node{Tag: "span"}
	}
}
