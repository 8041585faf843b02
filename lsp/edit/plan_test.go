package edit

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
)

// onDisk is a server that has only open.txt open, at version 7.
type onDisk struct{}

func (onDisk) Read(path string) (protocol.Text, error) {
	raw, err := disk.Read(path)
	return protocol.NewText(raw, true), err
}

func (onDisk) Version(path string) int { return map[string]int{"open.txt": 7}[filepath.Base(path)] }

func workspace(t testing.TB, files map[string]string) string {
	dir := filepath.Join(disk.Real(t.TempDir()), "work")
	for name, content := range files {
		need.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		need.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o640))
	}
	return dir
}

func TestProposalsAreCheckedInFull(t *testing.T) {
	dir := workspace(t, map[string]string{
		"a.txt": "one 😀\ntwo\n", "open.txt": "one", "latin.txt": "caf\xe9", "../out.txt": "one", ".git/config": "one", "sub/b.txt": "one",
	})
	links := os.Symlink("a.txt", filepath.Join(dir, "link.txt")) == nil && os.Symlink("sub", filepath.Join(dir, "linked")) == nil
	edit := func(line, from, to int, text string) string {
		return fmt.Sprintf(`{"range": {"start": {"line": %d, "character": %d}, "end": {"line": %d, "character": %d}}, "newText": %q}`, line, from, line, to, text)
	}
	fine := edit(0, 0, 3, "x")
	change := func(name, version string, edits ...string) string {
		return fmt.Sprintf(`{"textDocument": {"uri": "@/%s", "version": %s}, "edits": [%s]}`, name, version, strings.Join(edits, ","))
	}
	all := func(changes ...string) string { return `{"documentChanges": [` + strings.Join(changes, ",") + `]}` }
	in := func(name string, edits ...string) string { return all(change(name, "null", edits...)) }
	for _, c := range []struct{ proposal, word, refusal string }{
		{in("a.txt", fine), "one", ""},
		{all(change("a.txt", "0", fine), change("open.txt", "7", fine)), "", ""},
		{all(change("open.txt", "6", fine)), "", "another version"},
		{in("a.txt", fine), "two", "does not hold the name"},
		{all(`{"kind": "create", "uri": "@/new"}`), "", "creates, renames or deletes"},
		{all(change("a.txt", "null", fine), `{"kind": "rename"}`), "", "creates, renames or deletes"},
		{all(`{"kind": "delete"}`), "", "creates, renames or deletes"},
		{`{"changes": {"@/a.txt": []}, "documentChanges": [` + change("open.txt", "7") + `]}`, "", "two lists"},
		{`{"changeAnnotations": {"x": {}}}`, "", "annotations"},
		{in("a.txt", `{"annotationId": "x"}`), "", "annotation"},
		{all(change("a.txt", "null"), change("sub/../%61.txt", "null")), "", "twice"},
		{in("../out.txt", fine), "", "outside"},
		{strings.Replace(in("a.txt", fine), "@", "file://host"+filepath.ToSlash(dir), 1), "", "outside"},
		{strings.Replace(in("a.txt", fine), "@", "untitled:", 1), "", "outside"},
		{in("link.txt", fine), "", "symbolic link"},
		{in("linked/b.txt", fine), "", "symbolic link"},
		{in(".git/config", fine), "", "version control"},
		{in("gone.txt", fine), "", "file_not_found"},
		{in("sub", fine), "", "file_not_regular"},
		{in("latin.txt", fine), "", "not UTF-8"},
		{in("a.txt", fine, edit(0, 2, 4, "y")), "", "overlap"},
		{in("a.txt", edit(0, 1, 1, "x"), edit(0, 1, 1, "y")), "", "overlap"},
		{in("a.txt", edit(0, 0, 7, "x")), "", "no such position"},
		{in("a.txt", edit(0, 0, 5, "x")), "", "no such position"},
		{in("a.txt", edit(0, 2, 1, "x")), "", "no such position"},
		{in("a.txt", edit(0, -1, 1, "x")), "", "no such position"},
		{in("a.txt", edit(9, 0, 0, "x")), "", "no such position"},
		{in("a.txt", edit(0, 0, 0, strings.Repeat("x", maxResultBytes))), "", "over 6 MiB"},
		{in("a.txt", strings.Repeat("{},", maxEdits)+"{}"), "", "edits or 16 MiB"},
		{all(strings.Repeat("{},", maxFiles) + "{}"), "", "more than 5000 files"},
	} {
		if c.refusal == "symbolic link" && !links {
			continue
		}
		var proposal protocol.WorkspaceEdit
		need.Must(t, json.Unmarshal([]byte(strings.ReplaceAll(c.proposal, "@", protocol.URI(dir))), &proposal))
		_, err := NewPlan(dir, proposal, onDisk{}, c.word)
		if c.refusal == "" && err != nil || c.refusal != "" && (!fault.Is(err, fault.InvalidFile) || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%.200s gave %v, want %q", c.proposal, err, c.refusal)
		}
	}
}

// The expected result is built piece by piece beside the edits, with positions counted on their own.
func TestEditsKeepEveryOtherByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "name", " ", "中文", "😀", "\t", "é", "\n", "\n"}
	for range 3000 {
		lineEnd, bom, countBOM := []string{"\n", "\r\n"}[random.IntN(2)], []string{"", protocol.BOM}[random.IntN(2)], random.IntN(2) == 0
		old, want := bom+lineEnd, bom+lineEnd
		at := protocol.Position{Line: 1}
		if lineEnd == "\n" { // so that the first line is edited too
			old, want, at = bom, bom, protocol.Position{}
			if countBOM && bom != "" {
				at.Character = 1
			}
		}
		var edits []protocol.TextEdit
		for range random.IntN(20) {
			piece, start := pieces[random.IntN(len(pieces))], at
			if at.Character += len(utf16.Encode([]rune(piece))); piece == "\n" {
				piece, at = lineEnd, protocol.Position{Line: at.Line + 1}
			}
			if old += piece; random.IntN(3) == 0 {
				replacement := []string{"", "x", "新😀", "a\nb", "a\r\nb"}[random.IntN(5)]
				edits = append(edits, protocol.TextEdit{Range: protocol.Range{Start: start, End: at}, NewText: replacement})
				piece = strings.NewReplacer("\r\n", lineEnd, "\n", lineEnd).Replace(replacement)
			}
			want += piece
		}
		random.Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })
		spans, err := place(protocol.NewText(old, countBOM), edits, "")
		if got := (File{Edits: spans}).Apply(old); err != nil || got != want {
			t.Fatalf("%q with %+v gave %q, %v; want %q", old, edits, got, err, want)
		}
	}
}

func FuzzEdits(f *testing.F) {
	f.Add("\uFEFFa😀\r\nb", 0, 0, 0, 2, 1, 0, 1, 1, "x\n")
	f.Add("a\rb\n", 0, 1, 1, 0, 3, 0, 3, 0, "")
	f.Fuzz(func(t *testing.T, old string, a, b, c, d, e, g, h, i int, text string) {
		span := func(a, b, c, d int) protocol.Range {
			return protocol.Range{Start: protocol.Position{Line: a, Character: b}, End: protocol.Position{Line: c, Character: d}}
		}
		text = strings.ToValidUTF8(text, "") // it comes from JSON
		spans, err := place(protocol.NewText(old, a%2 == 0), []protocol.TextEdit{{Range: span(a, b, c, d), NewText: text}, {Range: span(e, g, h, i)}}, "")
		if err != nil {
			return
		}
		one, two := spans[0], spans[1]
		got := File{Edits: spans}.Apply(old)
		if got != old[:one.Start]+one.New+old[one.End:two.Start]+two.New+old[two.End:] || !utf8.ValidString(got) ||
			strings.HasPrefix(old, protocol.BOM) && !strings.HasPrefix(got, protocol.BOM) {
			t.Errorf("%q with %+v gave %q", old, spans, got)
		}
	})
}
