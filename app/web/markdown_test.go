package web

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

// outline spells nodes as tag(content).
func outline(nodes []node) string {
	var b strings.Builder
	for _, n := range nodes {
		if n.Tag == "" {
			b.WriteString(n.Text)
		} else {
			fmt.Fprintf(&b, "%s(%s%s)", strings.TrimSuffix(n.Tag+"="+n.Value, "="), n.Text, outline(n.Children))
		}
	}
	return b.String()
}

func decoded(e edit) []node {
	nodes := make([]node, len(e.Blocks))
	for i, b := range e.Blocks {
		if err := json.Unmarshal(b, &nodes[i]); err != nil {
			panic(err)
		}
	}
	uncolour(nodes)
	return nodes
}

func uncolour(nodes []node) {
	for i := range nodes {
		var text strings.Builder
		for _, span := range nodes[i].Spans {
			text.WriteString(span.Text)
		}
		nodes[i].Text, nodes[i].Spans = nodes[i].Text+text.String(), nil
		uncolour(nodes[i].Children)
	}
}

// rejoin puts together what windows have cut.
func rejoin(into, nodes []node) []node {
	for _, n := range nodes {
		if !n.Continues {
			into = append(into, n)
			continue
		}
		last := &into[len(into)-1]
		last.Text, last.Children = last.Text+n.Text, rejoin(last.Children, n.Children)
	}
	return into
}

func TestWindowsCutNestedBlocksWithoutChangingThem(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		var write func(depth int) string
		write = func(depth int) (text string) {
			nest := func(first, rest string) string {
				return first + strings.ReplaceAll(strings.TrimSuffix(write(depth+1)+"\nWords.\n\n"+write(depth+1), "\n"), "\n", "\n"+rest) + "\n"
			}
			switch kind := random.IntN(5); {
			case kind == 0 || depth == 3:
				return "```\n" + strings.Repeat("  # code\n\n", random.IntN(40)) + "```\n"
			case kind == 1:
				return "A paragraph.\n"
			case kind == 2:
				return nest("> ", "> ")
			default:
				marker := []string{"- ", "1. "}[kind-3]
				for range 1 + random.IntN(3) {
					text += nest(marker, strings.Repeat(" ", len(marker)))
				}
				return text
			}
		}
		text := write(0)
		got, want := outline(rejoin(nil, decoded((&markdown{window: 300}).advance(text)))), outline(decoded((&markdown{window: len(text)}).advance(text)))
		if got != want {
			t.Fatalf("seed %d: %s\ngives\n%q, want\n%q", seed, text, got, want)
		}
	}
}

func TestACutListKeepsCounting(t *testing.T) {
	items := 0
	for _, list := range whole(strings.Repeat("1. An item.\n", 4000)) {
		same(t, "the first number", list.Value, items+1)
		items += len(list.Children)
	}
	same(t, "items", items, 4000)
}

func whole(text string) []node { return decoded(new(markdown).advance(text)) }

func TestMarkdownBecomesNodes(t *testing.T) {
	for text, want := range map[string]string{
		"# a\n**b** *c* ~~d~~ `e<f>`":     "h3(a)p(strong(b) em(c) del(d) code(e<f>))",
		"<script>alert(1)</script>":       "p(<script>alert(1)</script>)",
		"a <img src=x> &amp; \\* b":       "p(a <img src=x> &amp; \\* b)",
		"![cat](http://a.example/c.png)":  "p(a=http://a.example/c.png(Image: cat))",
		"[f](</a b/c.txt>)":               "p(a=/a b/c.txt(f))",
		"```go\nx &amp; y\n```":           "pre=go(x &amp; y\n)",
		"3. a\n4. b":                      "ol=3(li(p(a))li(p(b)))",
		"- [x] a":                         "ul(li=completed(p(a)))",
		"a|b\n-|-:\n1|2":                  "table(thead(th=none(a)th=right(b))tbody(tr(td=none(1)td=right(2))))",
		strings.Repeat("> ", 5000) + "in": strings.Repeat("blockquote(", maxDepth) + "in" + strings.Repeat(")", maxDepth),
	} {
		if got := outline(whole(text)); got != want {
			t.Errorf("%.40q gives\n%s, want\n%s", text, got, want)
		}
	}
}

// stream applies the edits as the page does, and counts their bytes.
func (m *markdown) stream(text string, step func() int) (blocks []node, sent int) {
	for end := 0; end < len(text); {
		end = min(end+step(), len(text))
		e := m.advance(text[:end])
		blocks = append(blocks[:e.Keep], decoded(e)...)
		frame, _ := json.Marshal(e)
		sent += len(frame)
	}
	return blocks, sent
}

func TestStreamingShowsWhatAReloadShowsAndLosesNoWord(t *testing.T) {
	shapes := [][2]string{{"\n\n", " "}, {"\n\n```text\n", "\n"}, {"\n```\n", "\n\n"}, {"\n\n- ", "\n- "}, {"\n\na|b\n-|-\n", "|é\n"}, {"\n\n> ", "\n> "}, {"\n\n", "界"}, {"\n\n", "\n===\n"}}
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		words := 0
		for text.Len() < 4*window {
			shape := shapes[random.IntN(len(shapes))]
			text.WriteString(shape[0])
			for range 1 << random.IntN(12) {
				text.WriteString("some words" + shape[1])
				words++
			}
		}
		blocks, _ := new(markdown).stream(text.String(), func() int { return 1 + random.IntN(window) })
		if !reflect.DeepEqual(blocks, whole(text.String())) {
			t.Errorf("seed %d: the streamed blocks differ", seed)
		}
		if got := strings.Count(outline(blocks), "words"); got != words {
			t.Errorf("seed %d: %d words of %d", seed, got, words)
		}
	}
}

func TestALongCodeBlockStaysCode(t *testing.T) {
	code := strings.Repeat("# not a *heading*\n\n", 4000)
	blocks := whole("Before.\n\n````text\n" + code + "````\nAfter.")
	var got strings.Builder
	for i, b := range blocks[1 : len(blocks)-1] {
		if b.Tag != "pre" || b.Continues != (i > 0) {
			t.Fatalf("block %d is %s, continues: %v", i, b.Tag, b.Continues)
		}
		got.WriteString(b.Text)
	}
	if got.String() != code || outline(blocks[len(blocks)-1:]) != "p(After.)" {
		t.Errorf("%d bytes of %d, then %.40q", got.Len(), len(code), outline(blocks[len(blocks)-1:]))
	}
}

func TestTrafficGrowsInStepWithTheAnswer(t *testing.T) {
	for _, line := range []string{"A paragraph.\n\n", "one long line ", "- item\n"} {
		step := func() int { return 4000 }
		_, short := new(markdown).stream(strings.Repeat(line, 2*window/len(line)), step)
		_, long := new(markdown).stream(strings.Repeat(line, 8*window/len(line)), step)
		if long > 6*short {
			t.Errorf("%q: four times the text takes %d bytes, against %d", line, long, short)
		}
	}
}

// The window is small, so that a short input crosses several, and takes a hundredth of the time.
func FuzzMarkdown(f *testing.F) {
	const small = 128
	f.Add("```\n", "a|b\n-|-\n", uint8(50))
	f.Add("a|b\n-|-\n", "\t\xff[x]: y\r\n", uint8(9))
	f.Add("a|b|c|d|e|f|g|h\n-|-|-|-|-|-|-|-\n", "a\n", uint8(0))
	f.Add(strings.Repeat("- ", 20), "1\n", uint8(0))
	f.Fuzz(func(t *testing.T, start, repeated string, step uint8) {
		text := start + strings.Repeat(repeated, 2*small/(len(repeated)+1))
		blocks, _ := (&markdown{window: small}).stream(text, func() int { return int(step) + small/4 })
		if outline(blocks) != outline(decoded((&markdown{window: small}).advance(text))) {
			t.Error("the streamed blocks differ")
		}
	})
}

func BenchmarkStreamedMegabyte(b *testing.B) {
	text := strings.Repeat("Some **bold** words and `code`, as an answer has them.\n\n", 1<<20/56)
	for b.Loop() {
		new(markdown).stream(text, func() int { return 8 << 10 })
	}
}
