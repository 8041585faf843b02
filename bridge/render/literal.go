package render

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	extast "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
)

// Agents write globs, ranges, paths and code outside backticks, and Markdown would take their characters for markup.
// Formatting may be lost, but no character that carries meaning. So a mark is markup only where prose has it.

// marks takes over from the parsers of emphasis and struck text, and keeps brackets in code from starting a link.
type marks struct{}

func (marks) Trigger() []byte { return []byte("*_~[") }

func (marks) Parse(_ ast.Node, block text.Reader, pc parser.Context) ast.Node {
	line, segment := block.PeekLine()
	char, before, length := line[0], block.PrecedingCharacter(), 1
	if char != '[' {
		length = len(line) - len(bytes.TrimLeft(line, string(char)))
	} else if !endsName(before) && !startsPattern(line) {
		return nil
	}
	value := text.NewSingleLineValueFromSegment(segment.WithStop(segment.Start+length), text.IdentityDecoder)
	block.Advance(length)
	// Underscores belong to names, as in __init__, and one tilde to a range or a home folder.
	if char != '*' && char != '~' || char == '~' && length != 2 || length > 3 {
		return ast.NewText(value)
	}
	after, _ := utf8.DecodeRune(line[length:])
	if length == len(line) {
		after = '\n'
	}
	m := readMark(char, length, before, after, block.Source()[:segment.Start])
	if !m.opens && !m.closes {
		return ast.NewText(value)
	}
	d := parser.NewDelimiter(m.opens, m.closes, length, char, m)
	d.Value = value
	pc.PushDelimiter(d)
	return d
}

// inName reports whether a character can be part of a name in code. Scripts without spaces have marks inside a sentence.
func inName(c rune) bool {
	return c < 0x2E80 && (unicode.IsLetter(c) || unicode.IsDigit(c)) || c == '_'
}

func endsName(c rune) bool { return inName(c) || c == ')' || c == ']' }

// startsPattern reports whether the brackets at a line's start are followed by parentheses that hold no path or address.
func startsPattern(line []byte) bool {
	const longestLook = 500 // keeps a line full of brackets cheap
	_, rest, _ := strings.Cut(string(line[:min(len(line), longestLook)]), "]")
	target, _, closed := strings.Cut(rest, ")")
	if !closed || !strings.HasPrefix(target, "(") || strings.Contains(target, "://") {
		return false
	}
	return strings.ContainsAny(target, "|*+?^$") || !strings.ContainsAny(target, `/\.:#`) && strings.ToLower(target) == target
}

// mark is a run of asterisks or tildes, by what stands around it.
type mark struct {
	char          byte
	opens, closes bool
	// A mark beside a character of paths and patterns may be a wildcard, or a power.
	wildOpening, wildClosing bool
	capital                  bool // one follows
	afterStop                bool // it follows a full stop
	word                     int  // where the word that holds it starts
}

func readMark(char byte, length int, before, after rune, earlier []byte) mark {
	const longestWord = 200
	from := max(0, len(earlier)-longestWord)
	m := mark{
		char:        char,
		opens:       !unicode.IsSpace(after) && !endsName(before) && !strings.ContainsRune(`\)]},;:`, after),
		closes:      !unicode.IsSpace(before) && !inName(after) && !strings.ContainsRune(`\([{`, before),
		wildOpening: strings.ContainsRune(`/._-`, after), wildClosing: strings.ContainsRune(`/_-`, before) || strings.ContainsRune(`/-(`, after),
		capital: unicode.IsUpper(after), afterStop: before == '.',
		word: from + bytes.LastIndexAny(earlier[from:], " \t\n"),
	}
	if length == 1 { // also a pointer or a product, so it must stand at the very edge of a word
		edge := func(c rune, punctuation string) bool {
			return c >= utf8.RuneSelf || unicode.IsSpace(c) || strings.ContainsRune(punctuation, c)
		}
		m.opens = m.opens && !m.wildOpening && edge(before, `*~(["'`)
		m.closes = m.closes && !m.wildClosing && edge(after, `*~)]"'.,;:!?`)
	}
	return m
}

func (m mark) IsDelimiter(c byte) bool { return c == m.char }

// CanOpenCloser pairs a mark that may be a wildcard only around one word, such as **src/**, and a single one after a
// full stop only around a sentence.
func (mark) CanOpenCloser(opener, closer *parser.Delimiter) bool {
	o, _ := opener.Processor.(mark)
	c, _ := closer.Processor.(mark)
	switch {
	case o.char != c.char, o.wildOpening && c.wildClosing:
		return false
	case opener.OriginalLength+closer.OriginalLength == 3: // one against two
		return false
	case o.wildOpening || c.wildClosing:
		return o.word == c.word
	}
	return closer.OriginalLength > 1 || !c.afterStop || o.capital
}

func (m mark) OnMatch(length int) ast.Node {
	switch {
	case m.char == '~':
		return extast.NewStrikethrough()
	case length == 1:
		return ast.NewEmphasis()
	}
	return ast.NewStrong()
}

// restore puts back below a node what the parser has dropped or changed.
func restore(parent ast.Node, source []byte, inCell bool) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch node := n.(type) {
		case *ast.Text:
			// A backslash or an entity is far more often part of a path, a pattern or HTML than an escape.
			raw := node.Value.Str(source)
			if end := node.Value.Index().Stop; node.HardLineBreak() && end < len(source) && source[end] == '\\' {
				raw += `\`
			}
			if inCell {
				raw = strings.ReplaceAll(raw, `\|`, "|")
			}
			node.Value = text.NewSingleLineValueFromString(raw, text.IdentityDecoder)
		case *ast.LinkReferenceDefinition: // or a line of a log: [WARN]: deprecated
			n = ast.NewParagraph()
			n.SetPos(node.Pos())
			n.AppendChild(literal(strings.TrimSpace("[" + node.Label.Str(source) + "]: " + node.Destination.Str(source) + " " + node.Title.Str(source))))
			parent.ReplaceChild(node, n)
			continue
		case *ast.List:
			restoreList(node, source)
		}
		_, cell := n.(*extast.TableCell)
		restore(n, source, inCell || cell)
	}
}

func literal(s string) ast.Node {
	return ast.NewText(text.NewSingleLineValueFromString(s, text.IdentityDecoder))
}

// restoreList keeps the plus of a diff's line. Only a list's first number counts, so one whose numbers jump becomes a
// list for each item.
func restoreList(list *ast.List, source []byte) {
	var items []ast.Node
	var numbers []int
	jumps := false
	for item := range list.Children() {
		if first, ok := item.FirstChild().(*ast.Paragraph); ok && list.Marker == '+' && first.FirstChild() != nil {
			first.InsertBefore(first.FirstChild(), literal("+ "))
		}
		start := bytes.TrimLeft(source[max(item.Pos(), 0):], " \t")
		number, err := strconv.Atoi(string(start[:len(start)-len(bytes.TrimLeft(start, "0123456789"))]))
		if err != nil {
			number = list.Start + len(items)
		}
		jumps = jumps || list.IsOrdered() && number != list.Start+len(items) && number != list.Start
		items, numbers = append(items, item), append(numbers, number)
	}
	for i := len(items) - 1; jumps && i > 0; i-- {
		own := ast.NewList(list.Marker)
		own.Start, own.IsTight = numbers[i], list.IsTight
		own.SetPos(items[i].Pos())
		own.AppendChild(items[i])
		list.Parent().InsertAfter(list, own)
	}
}
