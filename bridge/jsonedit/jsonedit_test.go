package jsonedit

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestMergeKeepsOtherKeysAndTheirOrder(t *testing.T) {
	for old, want := range map[string]string{
		"":                                      "{\n  \"b\": 2\n}\n",
		"[1]":                                   "{\n  \"b\": 2\n}\n",
		`{"z":1.50,"b":"x","a.b":"<"}` + "\r\n": "{\n  \"z\": 1.50,\n  \"b\": 2,\n  \"a.b\": \"<\"\n}\n",
		BOM + `{"b":0,"b":1}`:                   "{\n  \"b\": 0,\n  \"b\": 2\n}\n",
		"{\"z\":\"\xe9\"}":                      "{\n  \"z\": \"\uFFFD\",\n  \"b\": 2\n}\n",
	} {
		if got, err := Merge([]byte(old), map[string]int{"b": 2}); string(got) != want || err != nil {
			t.Errorf("%q became %q, %v", old, got, err)
		}
	}
}

// all lists the values below v, each with its parent.
func TestMakeAddsOnlyWhatIsMissing(t *testing.T) {
	root, _ := Parse(`{"a":{"kept":1,"b":null}}`)
	root.Make("a", "b", "c").Set("d", json.RawMessage(`"\u007b"`))
	if got, want := root.Tidy(), `{"a":{"kept":1,"b":{"c":{"d":"\u007b"}}}}`; strings.Join(strings.Fields(string(got)), "") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func all(v *Value) (pairs [][2]*Value) {
	for _, child := range v.Children() {
		pairs = append(append(pairs, [2]*Value{v, child}), all(child)...)
	}
	return pairs
}

// meaning is what the tree holds, as encoding/json would read it.
func meaning(v *Value) (result any) {
	object, list := map[string]any{}, []any{}
	for _, child := range v.Children() {
		list = append(list, meaning(child))
		object[child.Key] = list[len(list)-1]
	}
	switch {
	case v.IsObject():
		return object
	case v.IsList():
		return list
	}
	_ = json.Unmarshal([]byte(v.JSON().Raw), &result)
	return result
}

func FuzzEditsReadBack(f *testing.F) {
	for _, text := range []string{
		"{}", BOM + "{\r\n\t\"a\": [1, {\"b\": []}]\r\n}", "// a\n{ /* , */ \"a\" /* b */ : [1, // c\n2 /* d */ , ], // e\n \"f\": {} // g\n}", "{\"a\":[//\n1]}",
	} {
		for pick := range 6 {
			f.Add(text, uint(pick))
		}
	}
	f.Fuzz(func(t *testing.T, text string, pick uint) {
		root, err := ParseLoose(text)
		if err != nil {
			return
		}
		if all(root); root.String() != text {
			t.Fatalf("%q was written as %q", text, root)
		}
		readsBack := func() {
			if again, err := ParseLoose(root.String()); err != nil || !reflect.DeepEqual(meaning(again), meaning(root)) {
				t.Fatalf("%q became %q: %v", text, root, err)
			}
		}
		root.Set("new", []any{map[string]int{"x": 1}})
		pairs := all(root)
		pair := pairs[pick%uint(len(pairs))]
		parent, child := pair[0], pair[1]
		parent.Remove(child)
		readsBack()
		if parent.IsList() {
			parent.Append("y")
		} else {
			parent.Set("y", true)
		}
		readsBack()
	})
}
