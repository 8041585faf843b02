// Package jsonedit changes a JSON file and leaves the rest of it as its owner wrote it: unknown keys, their order,
// spacing and comments. It imports nothing of ours.
package jsonedit

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

const (
	// BOM is the byte order mark with which some editors begin a file.
	BOM   = "\uFEFF"
	space = " \t\r\n"
)

// source is a text in three forms, in all of which a value has the same offsets.
type source struct {
	text        string
	uncommented string // with spaces in place of comments; read only for its commas
	strict      string // with spaces in place of a BOM, comments and trailing commas
}

// Parse reads a file that holds one object. Its error begins with the line, and lacks a full stop.
func Parse(text string) (*Value, error) {
	strict := blankBOM(text)
	return source{text, strict, strict}.parse(". Correct it: JSON needs double quotes, and has no comments or trailing commas")
}

// ParseLoose is Parse for a file that may have comments and trailing commas.
func ParseLoose(text string) (*Value, error) {
	body := blankBOM(text)
	// With no closing bracket to follow it, no comma is taken for a trailing one.
	unclosed := strings.NewReplacer("}", "0", "]", "0").Replace(body)
	return source{text, string(pretty.Spec([]byte(unclosed))), string(pretty.Spec([]byte(body)))}.parse("")
}

// New returns a file with an empty object.
func New() *Value {
	root, _ := Parse("{}\n")
	return root
}

func blankBOM(text string) string {
	if body, found := strings.CutPrefix(text, BOM); found {
		return strings.Repeat(" ", len(BOM)) + body
	}
	return text
}

func (s source) parse(syntaxAdvice string) (*Value, error) {
	if offset, problem := s.check(syntaxAdvice); problem != "" {
		return nil, fmt.Errorf("line %d: %s", s.lineAt(offset), problem)
	}
	start, end := len(s.strict)-len(strings.TrimLeft(s.strict, space)), len(strings.TrimRight(s.strict, space))
	root := &Value{Line: s.lineAt(start), source: &s, start: start, end: end, before: s.text[:start], after: s.text[end:]}
	if !root.IsObject() {
		return nil, fmt.Errorf("line %d: the settings must be a JSON object, in { and }", root.Line)
	}
	root.layout = &layout{newline: "\n", step: "  "}
	if strings.Contains(s.text, "\r\n") {
		root.layout.newline = "\r\n"
	}
	if members := root.Children(); len(members) > 0 && members[0].indent() != "" {
		root.layout.step = members[0].indent()
	}
	return root, nil
}

// check finds what cannot be changed safely.
func (s source) check(syntaxAdvice string) (offset int, problem string) {
	for i, c := range s.text {
		if c == utf8.RuneError && !strings.HasPrefix(s.text[i:], string(utf8.RuneError)) {
			return i, "the text is not UTF-8. Save the file as UTF-8"
		}
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(s.strict), new(json.RawMessage))); ok {
		return int(syntax.Offset) - 1, syntax.Error() + syntaxAdvice
	}
	if len(s.strict) != len(s.text) || len(s.uncommented) != len(s.text) {
		return len(s.text), "a comment is not closed"
	}
	// The comma of {,} was blanked like a trailing one.
	for i := range len(s.text) {
		if s.uncommented[i] == ',' && s.strict[i] != ',' {
			if before := strings.TrimRight(s.strict[:i], space); strings.HasSuffix(before, "{") || strings.HasSuffix(before, "[") {
				return i, "a comma follows nothing"
			}
		}
	}
	return 0, ""
}

func (s source) lineAt(offset int) int {
	return 1 + strings.Count(s.text[:min(max(offset, 0), len(s.text))], "\n")
}

// open splits an object or a list into its children, and gives each the text around it.
func (v *Value) open() {
	s := v.source
	v.opened = true
	next, line, counted := v.start+1, v.Line, v.start
	// gap hands out the text from the end of the latest child up to an offset.
	gap := func(end int) string {
		if comma := strings.IndexByte(s.uncommented[next:end], ','); comma >= 0 {
			last := v.children[len(v.children)-1]
			last.after, last.comma, next = s.text[next:next+comma], true, next+comma+1
		}
		return s.text[next:end]
	}
	gjson.Parse(s.strict[v.start:v.end]).ForEach(func(key, value gjson.Result) bool {
		child := &Value{source: s, layout: v.layout, start: v.start + value.Index, end: v.start + value.Index + len(value.Raw)}
		if v.IsObject() {
			child.Key, child.label = key.Str, s.text[v.start+key.Index:child.start]
		}
		line, counted = line+strings.Count(s.text[counted:child.start], "\n"), child.start
		child.Line, child.before = line, gap(child.start-len(child.label))
		v.children, next = append(v.children, child), child.end
		return true
	})
	v.closing = gap(v.end - 1)
}
