package highlight

import (
	"context"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func markAndJoin(spans []Span) (marked, plain string) {
	for _, s := range spans {
		if plain += s.Text; s.Class != "" {
			s.Text = s.Class + "(" + s.Text + ")"
		}
		marked += s.Text
	}
	return marked, plain
}

func TestCode(t *testing.T) {
	for language, want := range map[string]string{"go": `keyword(return) number(1), string("a")`, "nonesuch": `return 1, "a"`, "": `return 1, "a"`} {
		got, _ := markAndJoin(Code(t.Context(), language, `return 1, "a"`))
		need.Equal(t, got, want)
	}
	over, cancel := context.WithCancel(t.Context())
	cancel()
	got, _ := markAndJoin(Code(over, "go", "return 1"))
	need.Equal(t, got, "return 1")
}

func TestADiffIsColouredFileByFileAndSideBySide(t *testing.T) {
	var got strings.Builder
	for _, line := range Diff(t.Context(), "--- a/x.go\n+++ b/x.go\n@@ -1 +1 @@\n-/* old\n+return 1\n-*/\n--- q.sql\n+++ /dev/null\n@@ -1 +0,0 @@\n--- why\n") {
		marked, _ := markAndJoin(line.Spans)
		got.WriteString(line.Kind + ":" + marked)
	}
	need.Equal(t, got.String(), "hunk:--- a/x.go\nhunk:+++ b/x.go\nhunk:@@ -1 +1 @@\nremoved:-comment(/* old\n)added:+keyword(return) number(1)\nremoved:-comment(*/)\n"+
		"hunk:--- q.sql\nhunk:+++ /dev/null\nhunk:@@ -1 +0,0 @@\nremoved:-comment(-- why\n)")
}

func FuzzNoTextIsLost(f *testing.F) {
	f.Add("python", "x = '\xff'\r\n# é")
	f.Add("html", "--- a.c\n+++ a.c\n@@\n+/* a\r\n\n-b\n\\ No newline at end of file\n+")
	f.Fuzz(func(t *testing.T, language, text string) {
		_, plain := markAndJoin(Code(t.Context(), language, text))
		need.Equal(t, plain, text)
		var spans []Span
		for _, line := range Diff(t.Context(), text) {
			spans = append(spans, line.Spans...)
		}
		_, plain = markAndJoin(spans)
		need.Equal(t, plain, text)
	})
}
