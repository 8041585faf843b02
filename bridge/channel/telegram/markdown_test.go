package telegram

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	tg "linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/render"
)

var limit = new(bot{api: &api{}}).Traits().Text

func asSeen(p render.Text) tg.Message {
	m := tg.Message{Text: p.Plain}
	for _, e := range entities(p) {
		m.Entities = append(m.Entities, tg.Entity{Type: string(e.Type), Offset: e.Offset, Length: e.Length, URL: e.URL, Language: e.Language})
	}
	return m
}

func TestMarkdownRenders(t *testing.T) {
	for source, want := range map[string]string{
		"# Title\n\n😀 *a* ~~b~~ &amp; \\*":          "Title\n\n😀 a b &amp; \\* bold[Title] italic[a] strikethrough[b]",
		"**run `ls` now**":                          "run ls now bold[run   now] code[ls]",
		"[`a.go`](https://a.example) [b](src/b.go)": "a.go b text_link[a.go]",
		"[app](http://localhost:3000)":              "app (http://localhost:3000)",
		"[x](javascript:alert(1)) [y](tg://user)":   "x y",
		"<b>x</b> <script>":                         "<b>x</b> <script>",
		"> a\n> > `b`":                              "a\n\nb blockquote[a\n\nb]",
		"3. a\n   - b\n4. c\n\nd":                   "3. a\n   • b\n4. c\n\nd",
		"- [x] a\n- [ ] b":                          "☑ a\n☐ b",
		"```go\n  x := `<y>`\n```":                  "  x := `<y>` pre[  x := `<y>`]",
		"```\nstill streaming":                      "still streaming pre[still streaming]",
		"| a | b |\n|-|-|\n| long | **c** |":        "a    | b\n--------\nlong | c pre[a    | b\n--------\nlong | c]",
	} {
		m := asSeen(limit.Split(render.Markdown(source))[0])
		got := m.Text
		for _, kind := range []string{"bold", "italic", "strikethrough", "code", "pre", "text_link", "blockquote"} {
			if marked := m.Marked(kind); marked != nil {
				got += fmt.Sprint(" ", kind, marked)
			}
		}
		same(t, source, got, want)
	}
}

// checkPages holds that every page is one that Telegram takes, and that together they lose nothing but spaces.
func checkPages(t *testing.T, source string) {
	d := render.Markdown(source)
	var all strings.Builder
	pages := limit.Split(d)
	for _, p := range pages {
		all.WriteString(p.Plain)
	}
	foot := render.Markdown("*" + strings.Repeat("😀", 600) + "*")
	for _, p := range append(pages, render.Join(2, limit.Beside(foot).End(d), foot)) {
		if fault := tg.CheckText(p.Plain, asSeen(p).Entities); fault != nil {
			t.Fatalf("%s, for %.300q", fault.Description, source)
		}
	}
	solid := func(text string) string { return strings.Join(strings.FieldsFunc(text, unicode.IsSpace), "") }
	if solid(all.String()) != solid(d.Plain) {
		t.Fatalf("the pages of %.300q differ from the whole", source)
	}
}

func TestAnyMarkdownSplitsIntoValidPages(t *testing.T) {
	pieces := []string{
		"**", "*", "~~", "`", "\n```go\n", "\n\n", "\n", "\n> ", "\n- ", "\n# ", "[", "](https://a.example/)", " ", "word", "😀", "\xff", "<b>",
		"\n| a | b |\n|-|-|\n| c |", "`x` ", "***y*** ", strings.Repeat("😀", 300), strings.Repeat(" ", 500),
	}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
		var source strings.Builder
		for kinds := 1 + random.IntN(len(pieces)); source.Len() < 12_000; {
			source.WriteString(pieces[random.IntN(kinds)])
		}
		checkPages(t, source.String())
	}
}

func FuzzPages(f *testing.F) {
	f.Add("**a `b` [c](https://a.example)**\n> d\n\n| e |\n|-|\n", uint8(200))
	f.Fuzz(func(t *testing.T, piece string, times uint8) {
		checkPages(t, render.Head(strings.Repeat(piece, int(times)), 6000))
	})
}

func BenchmarkRender(b *testing.B) {
	for name, piece := range map[string]string{"prose": "Some **words** and `code`.\n\n", "brackets": "[a](", "quotes": "> ", "stars": "*a **b "} {
		source := render.Head(strings.Repeat(piece, render.MaxMarkdown), render.MaxMarkdown)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				limit.Split(render.Markdown(source))
			}
		})
	}
}
