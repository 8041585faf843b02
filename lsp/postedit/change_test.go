package postedit

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWhatOtherFilesCanNotice(t *testing.T) {
	const source = "type T struct {\n\tx int\n}\n\nfunc f() {\n\tif ok {\n\t\tg()\n\t}\n}\n\nfunc h(\n\ta int,\n) {}\n"
	for _, c := range []struct{ name, from, to, want string }{
		{"a.go", "g()", "k()", ""},
		{"a.go", "type", "// T is new.\n\ntype", ""},
		{"a.go", "type", "//go:build x\ntype", "build go x"},
		{"a.go", "\tx int\n", "\tx int\n\ty int\n", "T int struct type y"},
		{"a.go", "f()", "f(n)", "f func n"},
		{"a.go", "a int", "a bool", "a bool func h int"},
		{"a.ts", "g()", "k()", "f func g if k ok"}, // a body decides an inferred type
	} {
		path := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(path, []byte(strings.Replace(source, c.from, c.to, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		change := changeOf(path, source)
		if got := strings.Join(slices.Sorted(maps.Keys(change.names)), " "); got != c.want || change.visible != (c.want != "") {
			t.Errorf("%q to %q in %s: %q, want %q", c.from, c.to, c.name, got, c.want)
		}
	}
}
