package config

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Object is a JSON object that keeps its keys in order and its untouched values as they were written.
// Keys match whatever their letter case and surrounding spaces. A nil Object reads as an empty one.
type Object struct {
	members []*member
	// The members by key, and the first by each folded key. A change to the list drops them, and find makes them again.
	exact, folded map[string]*member
	onFind        func(key string) // if set, is told of each key that is looked up
}

type member struct {
	key    string
	raw    string
	line   int
	object *Object // raw, once it has been opened; it then takes raw's place
}

// parseObject opens valid JSON that starts on the given line.
func parseObject(raw string, line int) *Object {
	o := &Object{}
	seen := map[string]*member{}
	counted := 0
	gjson.Parse(raw).ForEach(func(key, value gjson.Result) bool {
		line += strings.Count(raw[counted:value.Index], "\n")
		counted = value.Index
		m := seen[key.Str]
		if m == nil {
			m = &member{key: key.Str}
			seen[key.Str] = m
			o.members = append(o.members, m)
		}
		m.raw, m.line = value.Raw, line // of a repeated key the last counts, as in JavaScript
		return true
	})
	return o
}

func fold(key string) string { return strings.ToLower(strings.TrimSpace(key)) }

func (o *Object) find(key string) *member {
	if o == nil {
		return nil
	}
	if o.onFind != nil {
		o.onFind(key)
	}
	if o.exact == nil {
		o.exact, o.folded = map[string]*member{}, map[string]*member{}
		for _, m := range slices.Backward(o.members) {
			o.exact[m.key], o.folded[fold(m.key)] = m, m
		}
	}
	if m := o.exact[key]; m != nil {
		return m
	}
	return o.folded[fold(key)]
}

func (m *member) open() *Object {
	if m == nil {
		return nil
	}
	if m.object == nil && strings.HasPrefix(m.raw, "{") {
		m.object = parseObject(m.raw, m.line)
	}
	return m.object
}

// Keys lists the keys in the file's order.
func (o *Object) Keys() []string {
	if o == nil {
		return nil
	}
	keys := make([]string, len(o.members))
	for i, m := range o.members {
		keys[i] = strings.TrimSpace(m.key)
	}
	return keys
}

// Child returns the object at the end of a path of keys, or nil.
func (o *Object) Child(path ...string) *Object {
	for _, key := range path {
		o = o.find(key).open()
	}
	return o
}

// Make is Child, but creates what is missing.
func (o *Object) Make(path ...string) *Object {
	for _, key := range path {
		if o.Child(key) == nil {
			o.Set(key, struct{}{})
		}
		o = o.Child(key)
	}
	return o
}

// Text returns a string, number or boolean as trimmed text, and "" for anything else.
func (o *Object) Text(key string) string { return o.value(key).text }

// Set stores a value made of strings, numbers and booleans. An existing key keeps its place.
func (o *Object) Set(key string, value any) {
	m := o.find(key)
	if m == nil {
		m = &member{key: key}
		o.members, o.exact = append(o.members, m), nil
	}
	m.raw, m.object = encode(value), nil
}

// Delete removes a key, and reports whether it was there.
func (o *Object) Delete(key string) bool {
	m := o.find(key)
	if m != nil {
		o.members, o.exact = slices.DeleteFunc(o.members, func(other *member) bool { return other == m }), nil
	}
	return m != nil
}

func (o *Object) appendTo(out []byte) []byte {
	out = append(out, '{')
	for i, m := range o.members {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(out, encode(m.key)...), ':')
		if m.object != nil {
			out = m.object.appendTo(out)
		} else {
			out = append(out, m.raw...)
		}
	}
	return append(out, '}')
}

// format returns the text of a whole file.
func (o *Object) format() ([]byte, error) {
	var out bytes.Buffer
	err := json.Indent(&out, o.appendTo(nil), "", "  ")
	return append(out.Bytes(), '\n'), err
}

func encode(value any) string {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // a value that cannot be encoded leaves a gap, which format refuses
	return strings.TrimSpace(out.String())
}
