package lsp_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// TestRealServers tells one story for each language, so that each server starts only twice.
func TestRealServers(t *testing.T) {
	for _, l := range languages() {
		t.Run(l.id, func(t *testing.T) {
			w := l.world(t)
			for _, step := range []struct {
				name string
				run  func(language, *world)
			}{
				{"references on a cold server are complete", coldReferences},
				{"navigation", navigation},
				{"no answer is stale", neverStale},
				{"new and deleted files are seen", newFiles},
				{"post-edit diagnostics", postEdit},
				{"a rename on a cold server is whole and reversible", coldRename},
			} {
				ok := t.Run(step.name, func(t *testing.T) {
					inner := *w
					inner.T = t
					step.run(l, &inner)
				})
				if !ok {
					return // the next step would start from a broken project
				}
			}
		})
	}
}

func coldReferences(l language, w *world) {
	args := object{"filePath": l.lib, "symbol": l.symbol()}
	want, seen := dependents+l.extraReferences, map[string]bool{}
	for args["offset"] = 0; len(seen) < want; args["offset"] = len(seen) {
		r := w.call("lsp_references", args)
		if r.Total != want || len(r.References) == 0 {
			w.Fatalf("%d references, want %d: %.600s", r.Total, want, r.raw)
		}
		for _, ref := range r.References {
			if seen[fmt.Sprint(ref)] = true; !strings.Contains(ref.Text, l.symbol()) {
				w.Fatalf("a reference without the name on its line: %+v", ref)
			}
		}
	}
}

func navigation(l language, w *world) {
	lines := strings.Split(l.files[l.main], "\n")
	line := len(lines) - 1 // the call is on the last one
	at := object{"filePath": l.main, "line": line, "symbol": l.symbol()}
	before := w.call("lsp_definition", at).Definitions
	// In a template, Vue's own type for the component counts as a second.
	if len(before) == 0 || len(before) > 1 && l.id != "vue" || before[0].Path != l.lib || !strings.Contains(before[0].Text, l.symbol()) {
		w.Fatalf("definitions: %+v", before)
	}
	w.write(l.lib, "\n\n"+l.files[l.lib])
	if after := w.call("lsp_definition", at).Definitions; len(after) != len(before) || after[0].Line != before[0].Line+2 {
		w.Errorf("after moving down two lines from %d, the definition is %+v", before[0].Line, after)
	}
	w.write(l.lib, l.files[l.lib])

	if r := w.call("lsp_hover", at); !strings.Contains(r.Hover, l.symbol()) {
		w.Errorf("hover: %s", r.raw)
	}
	if r := w.call("lsp_callers", object{"filePath": l.lib, "symbol": l.symbol()}); r.Total < dependents || r.Callers[0].Caller == "" {
		w.Errorf("callers: %.600s", r.raw)
	}
	for _, args := range []object{{"scope": "document"}, {"scope": "workspace", "query": l.symbol()}} {
		args["filePath"] = l.lib
		if r := w.call("lsp_symbols", args); len(r.Symbols) == 0 || !strings.Contains(r.Symbols[0].Name, l.symbol()) {
			w.Errorf("symbols: %.600s", r.raw)
		}
	}
}

func neverStale(l language, w *world) {
	w.Stop(l.id, w.dir) // so that lib is not open, and changes only on disk
	for i := range 50 {
		round := fmt.Sprint("round ", i)
		w.write(l.main, numbered(l.broken, i))
		w.wantBroken(l.main, fmt.Sprint("missing", i), round)
		w.write(l.main, l.files[l.main])
		w.wantClean(l.main, round)

		if i == 25 {
			w.wantClean(l.lib, "opening lib")
		}
		w.write(l.lib, numbered(l.mismatch, i))
		w.wantBroken(l.main, "rgument", round+" of the dependency")
		w.write(l.lib, l.files[l.lib])
		w.wantClean(l.main, round+" of the dependency")
	}
}

func newFiles(l language, w *world) {
	original := w.tree()
	if l.id == "rust-analyzer" {
		w.write("src/lib.rs", original["src/lib.rs"]+"pub mod use1000;\n")
	}
	count := func() int { return w.call("lsp_references", object{"filePath": l.lib, "symbol": l.symbol()}).Total }
	before, name := count(), numbered(l.userName, 1000)
	w.write(name, numbered(l.user, 1000))
	if now := count(); now <= before {
		w.Errorf("%d references with a new file, and %d without", now, before)
	}
	if need.Must(w.T, os.Remove(w.path(name))); l.id == "rust-analyzer" {
		w.write("src/lib.rs", original["src/lib.rs"])
	}
	if now := count(); now != before {
		w.Errorf("%d references after deleting the new file, want %d", now, before)
	}

	need.Must(w.T, os.Remove(w.path(l.lib)))
	// Rust's compiler stops at the missing module, so there the result is only unconfirmed.
	if r := w.errorsIn(l.main); r.Clean || len(r.Diagnostics) == 0 && l.id != "rust-analyzer" {
		w.Errorf("with its dependency deleted: %s", r.raw)
	}
	w.write(l.lib, l.files[l.lib])
	w.wantClean(l.main, "with its dependency back")
}

func postEdit(l language, w *world) {
	edits := w.Edits()
	edit := func(name, content string) string { return w.edit(edits, name, content) }
	if report := edit(l.main, l.files[l.main]+"\n"); report != "" {
		w.Errorf("a harmless edit gave: %s", report)
	}
	if report := edit(l.main, numbered(l.broken, 1)); !strings.Contains(report, "missing1") || !strings.Contains(report, l.main+":") {
		w.Errorf("a breaking edit gave: %q", report)
	}
	if report := edit(l.main, "\n"+numbered(l.broken, 1)); report != "" {
		w.Errorf("moving an old error gave: %s", report)
	}
	if summary := edits.Summary(w.Context()); !strings.Contains(summary, l.main) || strings.Contains(summary, "\n") {
		w.Errorf("the summary of a turn that left an error is %q", summary)
	}
	edit(l.main, l.files[l.main])

	report := edit(l.lib, numbered(l.mismatch, 1))
	if !strings.Contains(report, "use") || !strings.Contains(report, "rgument") || strings.Count(report, "\n") > 22 {
		w.Errorf("breaking a hundred dependents gave: %q", report)
	}
	if report := edit(l.lib, l.files[l.lib]); report != "" {
		w.Errorf("mending them gave: %s", report)
	}
	if summary := edits.Summary(w.Context()); summary != "" {
		w.Errorf("the summary of a turn that mended its errors is %q", summary)
	}
	w.wantClean(l.main, "after showing the server old content")
}

func coldRename(l language, w *world) {
	w.Stop(l.id, w.dir)
	need.Must(w.T, os.RemoveAll(w.path(".cache"))) // clangd's index
	original, old := w.tree(), l.symbol()
	// From a use in a file with a byte order mark and CRLF, not from the declaration.
	user := numbered(l.userName, 0)
	args := object{"filePath": user, "line": strings.Count(l.user, "\n"), "symbol": old, "newName": "PlusUno"}
	preview := w.call("lsp_rename", args)
	if preview.FileCount != dependents+l.extraFiles || !strings.Contains(preview.Diff, "PlusUno") {
		w.Fatalf("the preview has %d files: %.600s", preview.FileCount, preview.raw)
	}
	w.wantTree(original)

	args["previewId"] = preview.PreviewID
	if r := w.call("lsp_rename", args); r.Mutation.Status != "applied" {
		w.Fatal(r.raw)
	}
	renamed := files{}
	for name, content := range original {
		renamed[name] = strings.ReplaceAll(content, old, "PlusUno")
	}
	w.wantTree(renamed)
	l.wantBuilds(w)

	w.rename(object{"filePath": l.lib, "symbol": "PlusUno", "newName": old})
	w.wantTree(original)
}
