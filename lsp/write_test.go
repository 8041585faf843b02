package lsp_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp"
	"linco-tray/lsp/fault"
)

func twoFiles() files { return files{"a.fake": "old a\n", "b.fake": "old b\n"} }

func renameArgs() object {
	return object{"filePath": "a.fake", "line": 1, "character": 0, "newName": "new"}
}

func TestAPreviewIsTiedToItsClientCallAndFiles(t *testing.T) {
	for name, spoil := range map[string]func(*world, object){
		"another client":       func(w *world, _ object) { w.client = w.Client(w.dir, nil) },
		"an invented id":       func(_ *world, args object) { args["previewId"] = "invented" },
		"another name":         func(_ *world, args object) { args["newName"] = "other" },
		"another file":         func(_ *world, args object) { args["filePath"] = "b.fake" },
		"its file changed":     func(w *world, _ object) { w.write("a.fake", "old A\n") },
		"another file changed": func(w *world, _ object) { w.write("b.fake", "old B\n") },
		"a new use":            func(w *world, _ object) { w.write("c.fake", "old c\n") },
		"another server":       func(w *world, _ object) { w.settings(object{"servers": object{"other": fakeRoute("pull")}}) },
		"used already": func(w *world, args object) {
			w.call("lsp_rename", args)
			w.writeAll(twoFiles())
		},
		"a code action's": func(w *world, args object) {
			args["previewId"], args["newName"] = w.call("lsp_code_actions", aFake).CodeActions[0].ID, "fixed"
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, args := fakeWorld(t, twoFiles(), setup{}), renameArgs()
			args["previewId"] = w.call("lsp_rename", args).PreviewID
			spoil(w, args)
			before := w.tree()
			w.wantError("lsp_rename", args, fault.InvalidFile, "new")
			w.wantTree(before)
		})
	}
}

func TestACodeActionNeedsAFreshPreview(t *testing.T) {
	w := fakeWorld(t, twoFiles(), setup{})
	preview := func() object {
		r := w.call("lsp_fix", aFake)
		if len(r.CodeActions) != 1 || !strings.Contains(r.CodeActions[0].Diff, "+fixed b") {
			t.Fatal(r.raw)
		}
		return object{"filePath": "a.fake", "previewId": r.CodeActions[0].ID}
	}
	args := preview()
	w.write("b.fake", "old B\n")
	w.wantError("lsp_apply_code_action", args, fault.InvalidFile, "b.fake changed")
	w.writeAll(twoFiles())
	w.wantError("lsp_apply_code_action", args, fault.InvalidFile, "used")

	args = preview()
	w.settings(object{})
	w.wantError("lsp_apply_code_action", args, fault.Disabled, "fake")
	w.wantTree(twoFiles())

	w.settings(object{"servers": object{"fake": fakeRoute("pull")}})
	w.call("lsp_apply_code_action", preview())
	w.wantTree(files{"a.fake": "fixed a\n", "b.fake": "fixed b\n"})
}

func TestAFixIsWrittenOnlyOnceItsDiffWasShown(t *testing.T) {
	w := fakeWorld(t, twoFiles(), setup{})
	write := object{"filePath": "a.fake", "write": true}
	wantPreview := func(when string) {
		before := w.tree()
		if r := w.call("lsp_fix", write); len(r.CodeActions) != 1 || !strings.Contains(r.raw, "same call again") {
			t.Fatalf("%s: %s", when, r.raw)
		}
		w.wantTree(before)
	}
	wantPreview("at first")
	w.client = w.Client(w.dir, nil)
	wantPreview("for another client")
	w.write("b.fake", "old B\n")
	wantPreview("after a change")
	w.call("lsp_fix", write)
	w.wantTree(files{"a.fake": "fixed a\n", "b.fake": "fixed B\n"})
}

func TestAFailedWriteSaysWhatToDo(t *testing.T) {
	w := fakeWorld(t, twoFiles(), setup{})
	w.write("../home/lsp/journal", "a file, where the journals' folder belongs")
	if r := w.rename(object{"filePath": "a.fake", "symbol": "old", "newName": "new"}); r.Mutation.Status != "failed_restored" || !strings.Contains(r.raw, "disk space") {
		t.Error(r.raw)
	}
	w.wantTree(twoFiles())
}

func TestTheApproverSeesTheWholeDiffOnce(t *testing.T) {
	var asked []lsp.Change
	var answer func() error
	w := fakeWorld(t, twoFiles(), setup{})
	w.client = w.Client(w.dir, func(_ context.Context, change lsp.Change) error {
		asked = append(asked, change)
		return answer()
	})
	previewed := func() object {
		args := renameArgs()
		args["previewId"] = w.call("lsp_rename", args).PreviewID
		return args
	}

	answer = func() error { return errors.New("keep the name") }
	w.wantError("lsp_rename", previewed(), fault.Denied, "keep the name")
	w.wantError("lsp_fix", object{"filePath": "a.fake", "write": true}, fault.Denied, "keep the name")
	w.wantTree(twoFiles())

	answer = func() error { w.trust.refused.Store(true); return nil }
	w.wantError("lsp_fix", object{"filePath": "a.fake", "write": true}, fault.Untrusted, "")
	w.trust.refused.Store(false)

	answer = func() error { w.write("b.fake", "old, edited meanwhile\n"); return nil }
	w.wantError("lsp_fix", object{"filePath": "a.fake", "write": true}, fault.InvalidFile, "file_changed")
	w.wantTree(files{"a.fake": "old a\n", "b.fake": "old, edited meanwhile\n"})
	w.writeAll(twoFiles())

	asked, answer = nil, func() error { return nil }
	w.call("lsp_rename", previewed())
	w.wantTree(files{"a.fake": "new a\n", "b.fake": "new b\n"})
	diff := "--- a/a.fake\n+++ b/a.fake\n@@ -1 +1 @@\n-old a\n+new a\n--- a/b.fake\n+++ b/b.fake\n@@ -1 +1 @@\n-old b\n+new b\n"
	if len(asked) != 1 || asked[0].Diff != diff || asked[0].Title != "Rename old to new" || !slices.Equal(asked[0].Paths, []string{w.path("a.fake"), w.path("b.fake")}) {
		t.Errorf("asked: %+v", asked)
	}
}

func TestARenameThatIsNotWholeIsNoSuccess(t *testing.T) {
	w := fakeWorld(t, twoFiles(), setup{})
	same := renameArgs()
	same["newName"] = "old"
	w.wantError("lsp_rename", same, fault.InvalidFile, "change nothing")
	for proposal, hint := range map[string]string{"null": "change nothing", `{"documentChanges": [{"kind": "delete"}]}`: "deletes a file"} {
		w.write("proposal", proposal)
		w.wantError("lsp_rename", renameArgs(), fault.InvalidFile, hint)
	}
	w.settings(object{"servers": object{"fake": fakeRoute("pull")}, "diagnostics": object{"requestTimeoutMs": 500}})
	w.write("a.fake", "loading")
	w.wantError("lsp_rename", renameArgs(), fault.NotLoaded, "still loading")
}

func TestAServerCannotWriteByItself(t *testing.T) {
	w := fakeWorld(t, files{"a.fake": "old\napply"}, setup{})
	w.errorsIn("a.fake")
	need.Until(t, "the server has its answer", func() bool { return w.tree()["reply"] != "" })
	if got := w.tree(); !strings.Contains(got["reply"], `"applied":false`) || got["a.fake"] != "old\napply" {
		t.Errorf("the workspace holds %q", got)
	}
}

func TestRealCodeActions(t *testing.T) {
	for _, c := range []struct {
		id, name, kind, before, after string
		support                       files
	}{
		{"typescript", "a.ts", "source.organizeImports", "import { b, a, c } from './b'\r\nexport const x = a + b\r\n", "import { a, b, c } from './b'\r\nexport const x = a + b\r\n",
			files{"b.ts": "export const a = 1, b = 2, c = 3\n"}},
		{"typescript", "a.ts", "quickfix", "const colour = 1\nexport const x = ['😀', color]\n", "const colour = 1\nexport const x = ['😀', colour]\n", nil},
		{"typescript", "a.ts", "source.fixAll", "export function f() { await 1 }\n", "export async function f() { await 1 }\n", nil},
		{"typescript", "a.ts", "source.addMissingImports", "export const x = b + c\n", "import { b } from \"./b\";\nimport { c } from \"./c\";\n\nexport const x = b + c\n",
			files{"b.ts": "export const b = 1\n", "c.ts": "export const c = 1\n", "tsconfig.json": `{"compilerOptions": {"lib": ["es5"]}}`}},
		{"gopls", "a.go", "source.organizeImports", "package a\r\n\r\nimport (\r\n\t\"io\"\r\n\t\"os\"\r\n)\r\n\r\nvar _ = io.EOF\r\n",
			"package a\r\n\r\nimport (\r\n\t\"io\"\r\n)\r\n\r\nvar _ = io.EOF\r\n", files{"go.mod": "module a\n\ngo 1.24\n"}},
		{"clangd", "a.c", "quickfix", "int f(void) { return 1 }\n", "int f(void) { return 1; }\n", nil},
	} {
		t.Run(c.id+" "+c.kind, func(t *testing.T) {
			w := newWorld(t, c.support, setup{})
			if w.write(c.name, c.before); c.id == "clangd" {
				needClangd(t)
			} else {
				w.install(c.id)
			}
			want := w.tree()
			r := w.call("lsp_code_actions", object{"filePath": c.name, "kind": c.kind})
			if w.wantTree(want); len(r.CodeActions) == 0 {
				t.Fatal(r.raw)
			}
			w.call("lsp_apply_code_action", object{"filePath": c.name, "previewId": r.CodeActions[0].ID})
			want[c.name] = c.after
			w.wantTree(want)
			w.wantClean(c.name, "after the action")
		})
	}
}
