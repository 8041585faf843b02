package jsonedit

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Value is a file's root object, or a value in it. A nil Value reads as a missing one.
type Value struct {
	Key  string // if it is a member of an object
	Line int    // on which it began when it was read

	source     *source
	start, end int
	layout     *layout

	// It is written as before, label, itself, after, and then any comma. The label is a member's key and colon.
	before, label, after string
	comma                bool

	opened   bool // its children and closing have taken the place of its source
	children []*Value
	closing  string // the text in front of its closing bracket
}

// layout is the file's own, which what is added follows.
type layout struct{ newline, step string }

// JSON returns the value as it was read or last replaced, without later changes to its children.
func (v *Value) JSON() gjson.Result {
	if v == nil {
		return gjson.Result{}
	}
	return gjson.Parse(v.source.strict[v.start:v.end])
}

// IsObject reports whether it is one.
func (v *Value) IsObject() bool { return v != nil && v.source.text[v.start] == '{' }

// IsList reports whether it is one.
func (v *Value) IsList() bool { return v != nil && v.source.text[v.start] == '[' }

// Children returns the members of an object or the elements of a list. Do not change the slice.
func (v *Value) Children() []*Value {
	if !v.IsObject() && !v.IsList() {
		return nil
	}
	if !v.opened {
		v.open()
	}
	return v.children
}

// Member returns nil if there is none. Of a repeated key the last counts, as in JavaScript and Go.
func (v *Value) Member(key string) *Value {
	for _, child := range slices.Backward(v.Children()) {
		if child.Key == key {
			return child
		}
	}
	return nil
}

// Set gives an object a member. One that exists keeps its place. The value must be one that can be encoded.
func (v *Value) Set(key string, value any) {
	if member := v.Member(key); member != nil {
		member.Replace(value)
		return
	}
	v.add(&Value{Key: key, label: v.layout.encode(key, "") + ": "}, value)
}

// Make returns the object at the end of a path of keys. It puts an empty one wherever there is none.
func (v *Value) Make(path ...string) *Value {
	for _, key := range path {
		if !v.Member(key).IsObject() {
			v.Set(key, struct{}{})
		}
		v = v.Member(key)
	}
	return v
}

// Append adds an element to a list.
func (v *Value) Append(value any) { v.add(&Value{}, value) }

// Replace gives it another value.
func (v *Value) Replace(value any) { v.become(value, v.indent()) }

// add puts a child last: after any comment, which so stays with its own line.
func (v *Value) add(child *Value, value any) {
	siblings, outer := v.Children(), v.indent()
	child.layout, child.Line = v.layout, v.Line
	child.become(value, outer+v.layout.step)
	comments := strings.TrimRight(v.closing, space)
	child.before, v.closing = comments+v.layout.newline+outer+v.layout.step, v.closing[len(comments):]
	if len(siblings) > 0 {
		last := siblings[len(siblings)-1]
		child.comma, last.comma = last.comma, true
	} else if !strings.Contains(v.closing, "\n") {
		v.closing = v.layout.newline + outer + v.closing
	}
	v.children = append(siblings, child)
}

func (v *Value) become(value any, indent string) {
	text := indent + v.layout.encode(value, indent)
	v.source, v.start, v.end = &source{text, text, text}, len(indent), len(text)
	v.opened, v.children = false, nil
}

func (l *layout) encode(value any, indent string) string {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent(indent, l.step)
	if err := enc.Encode(value); err != nil {
		panic("jsonedit: " + err.Error()) // a mistake in the program: files hold only plain values
	}
	return strings.ReplaceAll(strings.TrimSpace(b.String()), "\n", l.newline)
}

// indent is that of the line on which the value begins.
func (v *Value) indent() string {
	line := v.source.text[strings.LastIndexByte(v.source.text[:v.start], '\n')+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// Remove takes out one of its children, and keeps the comments around that.
func (v *Value) Remove(child *Value) {
	i := slices.Index(v.children, child)
	following := &v.closing
	if i+1 < len(v.children) {
		following = &v.children[i+1].before
	} else if i > 0 {
		v.children[i-1].comma = child.comma
	}
	rest, kept := child.after+*following, strings.TrimRight(child.before, space)
	if line, _, breaks := strings.Cut(rest, "\n"); kept != "" && (!breaks || strings.Trim(line, space) != "") {
		kept = child.before // its line break may end a comment
	}
	*following, v.children = kept+rest, slices.Concat(v.children[:i], v.children[i+1:])
}

// HoldsOnly reports whether there is nothing in it beside one child, not even a comment.
func (v *Value) HoldsOnly(child *Value) bool {
	return len(v.Children()) == 1 && strings.Trim(child.before+child.after+v.closing, space) == ""
}

// String returns, for the root, the text of the file.
func (v *Value) String() string {
	var b strings.Builder
	v.write(&b)
	return b.String()
}

// MarshalJSON lets a value that Parse has read be set elsewhere.
func (v *Value) MarshalJSON() ([]byte, error) {
	var b strings.Builder
	v.writeItself(&b)
	return []byte(b.String()), nil
}

func (v *Value) write(b *strings.Builder) {
	b.WriteString(v.before + v.label)
	v.writeItself(b)
	if b.WriteString(v.after); v.comma {
		b.WriteByte(',')
	}
}

func (v *Value) writeItself(b *strings.Builder) {
	text := v.source.text[v.start:v.end]
	if !v.opened {
		b.WriteString(text)
		return
	}
	b.WriteByte(text[0])
	for _, child := range v.children {
		child.write(b)
	}
	b.WriteString(v.closing + text[len(text)-1:])
}

// Tidy is String for a file of our own, which Parse has read: it is laid out anew, with no BOM.
func (v *Value) Tidy() []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(strings.Trim(v.String(), BOM+space)), "", "  ") // no change makes it invalid
	return append(out.Bytes(), '\n')
}

// Merge returns the Tidy text of a file with value's keys set. An old text that is not an object is replaced.
func Merge(old []byte, value any) ([]byte, error) {
	changes, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	root, err := Parse(strings.ToValidUTF8(string(old), "\uFFFD")) // a stray byte must not cost the other keys
	if err != nil {
		root = New()
	}
	for key, member := range gjson.ParseBytes(changes).ForEach {
		root.Set(key.Str, json.RawMessage(member.Raw))
	}
	return root.Tidy(), nil
}
