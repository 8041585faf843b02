package hooks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

const (
	bom   = "\uFEFF"
	space = " \t\r\n"
)

// document is a JSON file that is changed by splicing, so that all else in it stays as its owner wrote it.
type document struct {
	text string
	// plain is text as strict JSON, with spaces in place of a BOM, comments and trailing commas.
	plain string
}

// node is a value in a document.
type node struct {
	gjson.Result
	key        string
	start, end int // start is the key's, if it has one
}

func newDocument(text string) document {
	body := strings.TrimPrefix(text, bom)
	return document{text, strings.Repeat(" ", len(text)-len(body)) + string(pretty.Spec([]byte(body)))}
}

// check refuses what cannot be changed safely, and names the line.
func (d document) check() error {
	at := func(offset int, problem string) error {
		return fmt.Errorf("line %d: %s", 1+strings.Count(d.text[:min(max(offset, 0), len(d.text))], "\n"), problem)
	}
	for i, c := range d.text {
		if c == utf8.RuneError && !strings.HasPrefix(d.text[i:], string(utf8.RuneError)) {
			return at(i, "the text is not UTF-8")
		}
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(d.plain), new(json.RawMessage))); ok {
		return at(int(syntax.Offset)-1, syntax.Error())
	}
	if len(d.plain) != len(d.text) {
		return at(len(d.text), "a comment is not closed")
	}
	root := d.root()
	if !root.IsObject() {
		return at(root.start, "the settings must be an object, in { and }")
	}
	// Spec blanks the comma of {,} like a trailing one, and what we add would come after it.
	hooks, _ := root.member("hooks")
	for _, n := range append(hooks.children(), hooks, root) {
		if n.Type == gjson.JSON && len(n.children()) == 0 {
			if comma := d.commaAfter(n.Index+1, n); comma >= 0 {
				return at(comma, "a comma follows nothing")
			}
		}
	}
	return nil
}

func (d document) root() node {
	start, end := len(d.plain)-len(strings.TrimLeft(d.plain, space)), len(strings.TrimRight(d.plain, space))
	root := gjson.Parse(d.plain[start:end])
	root.Index = start
	return node{Result: root, start: start, end: end}
}

func (n node) children() (all []node) {
	if !n.IsObject() && !n.IsArray() {
		return nil
	}
	n.ForEach(func(key, value gjson.Result) bool {
		child := node{value, key.Str, value.Index, value.Index + len(value.Raw)}
		if n.IsObject() {
			child.start = key.Index
		}
		all = append(all, child)
		return true
	})
	return all
}

// member takes the last of a repeated key, as the agents do.
func (n node) member(key string) (node, bool) {
	for _, child := range slices.Backward(n.children()) {
		if child.key == key {
			return child, true
		}
	}
	return node{}, false
}

func (d document) splice(start, end int, text string) document {
	return newDocument(d.text[:start] + text + d.text[end:])
}

func (d document) newline() string {
	if strings.Contains(d.text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// indentAt is the indentation of the line that holds offset.
func (d document) indentAt(offset int) string {
	line := d.text[strings.LastIndexByte(d.text[:offset], '\n')+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// step is the file's own unit of indentation.
func (d document) step() string {
	if members := d.root().children(); len(members) > 0 {
		return cmp.Or(d.indentAt(members[0].start), "  ")
	}
	return "  "
}

func (d document) format(value any, indent string) string {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent(indent, d.step())
	_ = enc.Encode(value) // our own plain values
	return strings.ReplaceAll(strings.TrimSpace(b.String()), "\n", d.newline())
}

// replace gives an element of a list another value.
func (d document) replace(n node, value any) document {
	return d.splice(n.start, n.end, d.format(value, d.indentAt(n.start)))
}

// add appends to a list or, with a key, to an object. It comes after any comment, which stays with its own line.
func (d document) add(parent node, key string, value any) document {
	outer := d.indentAt(parent.start)
	indent := outer + d.step()
	text := d.format(value, indent)
	if key != "" {
		text = `"` + key + `": ` + text
	}
	text = d.newline() + indent + text
	end := len(strings.TrimRight(d.text[:parent.end-1], space))
	siblings := parent.children()
	if len(siblings) == 0 {
		if !strings.Contains(d.text[end:parent.end], "\n") {
			text += d.newline() + outer
		}
		return d.splice(end, end, text)
	}
	last := siblings[len(siblings)-1].end
	if d.commaAfter(last, parent) >= 0 {
		return d.splice(end, end, text+",")
	}
	return d.splice(last, end, ","+d.text[last:end]+text)
}

// commaAfter finds the comma that follows a child of parent, a trailing one too, or returns -1.
func (d document) commaAfter(end int, parent node) int {
	// Without its closing bracket, a trailing comma is not taken for one.
	gap := string(pretty.Spec([]byte(d.text[end : parent.end-1])))
	if rest := strings.TrimLeft(gap, space); strings.HasPrefix(rest, ",") {
		return end + len(gap) - len(rest)
	}
	return -1
}

// remove undoes add.
func (d document) remove(parent, child node) document {
	start := len(strings.TrimRight(d.text[:child.start], space))
	if rest := strings.TrimLeft(d.text[child.end:], ", \t"); d.plain[start-1] == ' ' && rest[0] != '\r' && rest[0] != '\n' {
		start = child.start // the line break may end a comment
	}
	if comma := d.commaAfter(child.end, parent); comma >= 0 {
		return d.splice(start, comma+1, d.text[child.end:comma])
	}
	if comma := len(strings.TrimRight(d.plain[:start], space)) - 1; d.plain[comma] == ',' {
		return d.splice(comma, child.end, d.text[comma+1:start])
	}
	return d.splice(start, child.end, "")
}

// holdsOnly reports whether there is nothing in n beside its one child, not even a comment.
func (d document) holdsOnly(n, child node) bool {
	return strings.Trim(d.text[n.Index+1:child.start]+d.text[child.end:n.end-1], space+",") == ""
}
