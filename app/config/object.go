package config

import (
	"slices"
	"strings"

	"linco-tray/bridge/jsonedit"
)

// Object is an object in the settings, whose keys match whatever their letter case and surrounding spaces.
// A nil Object reads as an empty one.
type Object struct {
	json     *jsonedit.Value
	children map[*jsonedit.Value]*Object
	// The members by key, and the first by each folded key. A change to the list drops them, and index makes them again.
	exact, folded map[string]*jsonedit.Value
	onFind        func(key string) // if set, is told of each key that is looked up
}

func objectOf(v *jsonedit.Value) *Object {
	return &Object{json: v, children: map[*jsonedit.Value]*Object{}}
}

func emptyObject() *Object { return objectOf(jsonedit.New()) }

func fold(key string) string { return strings.ToLower(strings.TrimSpace(key)) }

func (o *Object) index() {
	if o.exact != nil {
		return
	}
	o.exact, o.folded = map[string]*jsonedit.Value{}, map[string]*jsonedit.Value{}
	for _, m := range slices.Backward(o.json.Children()) {
		if o.exact[m.Key] == nil { // of a repeated key the last counts, as in JavaScript
			o.exact[m.Key] = m
		}
		o.folded[fold(m.Key)] = o.exact[m.Key]
	}
}

// members lists those that count, in the file's order.
func (o *Object) members() []*jsonedit.Value {
	if o == nil {
		return nil
	}
	o.index()
	return slices.DeleteFunc(slices.Clone(o.json.Children()), func(m *jsonedit.Value) bool { return o.exact[m.Key] != m })
}

func (o *Object) find(key string) *jsonedit.Value {
	if o == nil {
		return nil
	}
	if o.onFind != nil {
		o.onFind(key)
	}
	if o.index(); o.exact[key] != nil {
		return o.exact[key]
	}
	return o.folded[fold(key)]
}

// Keys lists the keys in the file's order.
func (o *Object) Keys() (keys []string) {
	for _, m := range o.members() {
		keys = append(keys, strings.TrimSpace(m.Key))
	}
	return keys
}

// Child returns the object at the end of a path of keys, or nil.
func (o *Object) Child(path ...string) *Object {
	for _, key := range path {
		m := o.find(key)
		if !m.IsObject() {
			return nil
		}
		if o.children[m] == nil {
			o.children[m] = objectOf(m)
		}
		o = o.children[m]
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
	if m := o.find(key); m != nil {
		m.Replace(value)
		delete(o.children, m)
		return
	}
	o.json.Set(key, value)
	o.exact = nil
}

// Delete removes a key, also where it is repeated, and reports whether it was there.
func (o *Object) Delete(key string) bool {
	found := o.find(key)
	for m := found; m != nil; m = o.json.Member(found.Key) {
		o.json.Remove(m)
		o.exact = nil
	}
	return found != nil
}
