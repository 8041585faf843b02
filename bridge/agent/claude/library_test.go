//go:build unix

package claude

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/proc"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
)

const stamp = `"timestamp":"2026-01-01T00:00:00.000Z"`

func userLine(content, more string) string {
	return `{"parentUuid":null,"type":"user","message":{"role":"user","content":` + content + `},` + more + stamp + `,"cwd":"/src/shop"}` + "\n"
}

func said(text string) string { return userLine(string(quote(text)), "") }

func blockLine(id, kind, text string) string {
	return fmt.Sprintf(`{"message":{"id":%q,"role":"assistant","content":[{"type":%[2]q,%[2]q:%s}]},"type":"assistant",%s}`+"\n", id, kind, quote(text), stamp)
}

func resultLine(size int) string {
	return userLine(`[{"tool_use_id":"t","type":"tool_result","content":"`+strings.Repeat("x", size)+`"}]`, "")
}

func imageLine(text string, size int) string {
	return userLine(`[{"type":"text","text":"`+text+`"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"`+strings.Repeat("A", size)+`"}}]`, "")
}

func newLibrary(t testing.TB) *claude {
	return New(agent.Config{Env: map[string]string{"CLAUDE_CONFIG_DIR": t.TempDir()}}, agent.System{Runner: proc.New(proc.Options{Env: []string{}})}).(*claude)
}

func save(t testing.TB, c *claude, dir, id, text string, age time.Duration) string {
	path := filepath.Join(c.projectsDir(), folderName(dir), id+".jsonl")
	need.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	need.Must(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "/src/shop", dir)), 0o600))
	need.Must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	return path
}

func historyOf(t testing.TB, text string, limit int, thinking bool) event.History {
	c := newLibrary(t)
	save(t, c, "/src/shop", "s1", text, 0)
	h, err := c.History(t.Context(), "/elsewhere", "s1", limit, thinking)
	need.Must(t, err)
	return h
}

func outline(h event.History) string {
	var rounds []string
	for _, r := range h.Rounds {
		line := fmt.Sprintf("%d %s > %s", r.Ordinal, r.User.Text, r.Assistant.Text)
		for _, thought := range r.Thinking {
			line += fmt.Sprintf(" (%s %v)", thought.Text, thought.Progress)
		}
		rounds = append(rounds, line)
	}
	return strings.Join(rounds, "|")
}

func TestHistoryShowsOnlyWhatWasSaid(t *testing.T) {
	text := said("one\n\nSystem note: You are running inside Linco Connect, a bridge") +
		blockLine("a", "thinking", "hm") + blockLine("a", "text", "Looking.") + resultLine(10) +
		userLine(`"meta"`, `"isMeta":true,`) + userLine(`"side"`, `"isSidechain":true,`) + userLine(`"summary"`, `"isCompactSummary":true,`) +
		blockLine("b", "text", "A") + blockLine("b", "text", "B") +
		said("<task-notification>done</task-notification>") + blockLine("c", "text", "C") +
		said("<command-name>/model</command-name>") + said("<local-command-stdout>set</local-command-stdout>") + "not json\n\n" +
		said("<command-message>review</command-message><command-name>/review</command-name><command-args>7</command-args>") + blockLine("d", "text", "D") +
		`{"attachment":{"type":"queued_command","commandMode":"prompt","prompt":"meanwhile"},"type":"attachment"}` + "\n" + blockLine("e", "text", "E") +
		said(`is "type":"tool_result" text?`) + said("[Request interrupted by user]") +
		`{"type":"assistant","message":{"model":"<synthetic>","content":[{"type":"text","text":"No response requested."}]}}` + "\n"
	const rest = `|2 /review 7 > D|3 meanwhile > E|4 is "type":"tool_result" text? > `
	for name, variant := range map[string]string{
		"clean": text, "BOM and CRLF": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), "half written": text + `{"type":"user","message":{"content":"unfin`,
	} {
		h := historyOf(t, variant, 10, false)
		if got := outline(h); got != "1 one > A\n\nB\n\nC"+rest || h.Dir != "/src/shop" || h.Rounds[0].User.Time.Year() != 2026 {
			t.Errorf("%s: %q in %s", name, got, h.Dir)
		}
	}
	if got := outline(historyOf(t, text, 10, true)); got != "1 one > A\n\nB\n\nC (hm false) (Looking. true)"+rest {
		t.Errorf("with thinking: %q", got)
	}
}

func TestHistoryAtAnyBlockBoundary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		var text strings.Builder
		var want []event.Round
		for i := range 1 + random.IntN(8) {
			round := event.Round{Ordinal: i + 1, Offset: int64(text.Len())}
			round.User.Text, round.Assistant.Text = "q"+strings.Repeat("é", random.IntN(2)*random.IntN(block)), fmt.Sprint("a", i)
			text.WriteString(said(round.User.Text) + resultLine(random.IntN(block)) + blockLine(round.Assistant.Text, "text", round.Assistant.Text))
			want = append(want, round)
		}
		// Blocks are counted from the end, so this puts a boundary on or beside the last line's start.
		text.WriteString(resultLine(block - len(resultLine(0)) + random.IntN(5) - 2))
		limit := 1 + random.IntN(8)
		same := func(a, b event.Round) bool {
			return a.Ordinal == b.Ordinal && a.Offset == b.Offset && a.User.Text == b.User.Text && a.Assistant.Text == b.Assistant.Text
		}
		if got := historyOf(t, text.String(), limit, false).Rounds; !slices.EqualFunc(got, want[max(0, len(want)-limit):], same) {
			t.Fatalf("the last %d of %d rounds came back wrong", limit, len(want))
		}
	}
}

func TestHistoryIsBounded(t *testing.T) {
	text := said("early") + resultLine(2*countBytes) + imageLine("vast", maxRecord) + strings.Repeat(imageLine("big", 3<<20), 3) +
		blockLine("a", "text", strings.Repeat("世", maxText))
	h := historyOf(t, text, 4, false)
	var files []int
	for _, r := range h.Rounds {
		files = append(files, len(r.User.Files))
	}
	if !slices.Equal(files, []int{0, 0, 1, 1}) || h.Rounds[0].User.Text != "vast" {
		t.Fatalf("files in each round = %v", files)
	}
	last := h.Rounds[3]
	if answer := last.Assistant.Text; len(answer) > maxText+len("…") || !utf8.ValidString(answer) || !strings.HasSuffix(answer, "…") {
		t.Errorf("the answer has %d bytes", len(answer))
	}
	if last.Ordinal != 0 || h.ScannedBytes != h.SourceBytes-h.Rounds[0].Offset || last.User.Files[0].Name != "image-1.png" {
		t.Errorf("ordinal %d after reading %d of %d bytes", last.Ordinal, h.ScannedBytes, h.SourceBytes)
	}
}

func TestListing(t *testing.T) {
	c := newLibrary(t)
	if projects, err := c.Projects(t.Context()); err != nil || len(projects) > 0 {
		t.Fatalf("with nothing saved: %v, %v", projects, err)
	}
	save(t, c, "/src/shop", "old", said("first\n words")+said("last")+`{"type":"custom-title","customTitle":"Named"}`+"\n", 4*time.Hour)
	path := save(t, c, "/src/shop", "new", imageLine("look", 2<<20), 3*time.Hour)
	save(t, c, "/src/shop", "empty", "", 0)
	save(t, c, "/src/shop", "agent-1", said("a sub-agent's"), 0)
	need.Must(t, syscall.Mkfifo(filepath.Join(filepath.Dir(path), "pipe.jsonl"), 0o600))
	save(t, c, "/src/商店", "a", said("a"), 2*time.Hour)
	save(t, c, "/src/项目", "b", said("b"), time.Hour)

	projects, err := c.Projects(t.Context())
	need.Must(t, err)
	var got []string
	for _, p := range projects {
		got = append(got, p.Path)
	}
	for _, dir := range []string{"/src/shop/", "/src/商店"} {
		list, err := c.Conversations(t.Context(), dir, 5)
		need.Must(t, err)
		for _, s := range list {
			got = append(got, strings.Join([]string{s.ID, s.Title, s.FirstMessage, s.LastMessage}, ":"))
		}
	}
	if want := []string{"/src/项目", "/src/商店", "/src/shop", "new:look:look:", "old:Named:first words:last", "a:a:a:a"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	if s, err := c.Find(t.Context(), "", "new"); err != nil || s.Dir != "/src/shop" || s.Transcript != path {
		t.Errorf("Find = %+v, %v", s, err)
	}
	for _, id := range []string{"", "missing", "../-src-shop/old", "*"} {
		if _, err := c.Find(t.Context(), "/src/shop", id); !errors.Is(err, agent.ErrConversationGone) {
			t.Errorf("Find(%q): %v", id, err)
		}
	}
	_, err = c.History(t.Context(), "/src/shop", "pipe", 1, false)
	wantError(t, err, "not an ordinary file")
}

func FuzzTranscript(f *testing.F) {
	f.Add(said("q")+blockLine("a", "thinking", "t")+resultLine(3)+blockLine("b", "text", "a")+imageLine("i", 4), uint8(2))
	f.Add("\n\n{\"type\":\"user\",\"message\":{\"content\":[\"\xff\",{}]}}", uint8(1))
	c := newLibrary(f)
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		save(t, c, "/src/shop", "s1", text, 0)
		h, err := c.History(t.Context(), "/src/shop", "s1", int(limit), limit%2 == 0)
		need.Must(t, err)
		if len(h.Rounds) > int(limit) || h.ScannedBytes > h.SourceBytes {
			t.Fatalf("%d rounds from %d of %d bytes", len(h.Rounds), h.ScannedBytes, h.SourceBytes)
		}
		for i, r := range h.Rounds {
			if r.Offset > 0 && text[r.Offset-1] != '\n' || i > 0 && r.Offset <= h.Rounds[i-1].Offset || !utf8.ValidString(r.User.Text+r.Assistant.Text) {
				t.Fatalf("round %d = %+v", i, r)
			}
		}
		_, err = c.Find(t.Context(), "/src/shop", "s1")
		need.Must(t, err)
	})
}

func BenchmarkHistoryOf200MB(b *testing.B) {
	round := said("question") + strings.Repeat(blockLine("a", "text", "Looking.")+resultLine(20_000), 5) + blockLine("b", "text", strings.Repeat("answer ", 300))
	c := newLibrary(b)
	save(b, c, "/src/shop", "s1", strings.Repeat(round, 200_000_000/len(round)), 0)
	b.ReportAllocs()
	for b.Loop() {
		if h, err := c.History(b.Context(), "/src/shop", "s1", 10, false); len(h.Rounds) != 10 {
			b.Fatal(err)
		}
	}
}

func BenchmarkListOf2000(b *testing.B) {
	c := newLibrary(b)
	for i := range 2000 {
		save(b, c, "/src/shop", fmt.Sprint(i), said("question")+resultLine(100_000)+said("another"), 0)
	}
	b.ReportAllocs()
	for b.Loop() {
		projects, _ := c.Projects(b.Context())
		if list, err := c.Conversations(b.Context(), "/src/shop", 50); len(list) != 50 || len(projects) != 1 {
			b.Fatal(err)
		}
	}
}
