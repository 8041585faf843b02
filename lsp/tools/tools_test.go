package tools

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp/edit"
	"linco-tray/lsp/project"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
	"linco-tray/lsp/sweep"
)

type trust bool

func (t trust) Trusted(string) bool { return bool(t) }
func (trust) Need(string)           {}

// newCall returns a call in a workspace that holds a.txt. It has no pool, so a test that reached a server would crash.
func newCall(t *testing.T) *call {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	need.Must(t, err)
	need.Must(t, os.WriteFile(filepath.Join(dir, "a.txt"), []byte("old\n"), 0o600))
	s := &Session{Gate: &project.Gate{Home: t.TempDir(), Trust: trust(true)}, Store: edit.Store{Dir: t.TempDir(), Files: fake.Files{}}, Workspace: dir}
	p, err := s.Gate.Open(dir, false)
	need.Must(t, err)
	return &call{Project: p, args: args{FilePath: "a.txt", Limit: 100}, session: s}
}

func TestABadCallSaysWhatIsWrong(t *testing.T) {
	s := newCall(t).session
	for _, c := range [][3]string{
		{"lsp_dance", `{}`, "no such tool"},
		{"lsp_hover", `[]`, "a JSON object"},
		{"lsp_hover", `{}`, "filePath must be a text"},
		{"lsp_hover", `{"filePath": "a.txt", "column": 1}`, "This tool takes: [filePath, line, character, symbol]"},
		{"lsp_hover", `{"filePath": "a.txt", "line": 0}`, "line must be a whole number from 1"},
		{"lsp_hover", `{"filePath": "a.txt", "line": 1, "symbol": null}`, "Give line and character"},
		{"lsp_hover", `{"filePath": "../a.txt", "symbol": "a"}`, "file_outside_workspace"},
		{"lsp_hover", `{"filePath": "a.txt", "symbol": "a"}`, "unsupported_file"},
		{"lsp_diagnostics", `{"paths": [""]}`, "a list of 1 to 32 texts"},
		{"lsp_symbols", `{"scope": "world"}`, "one of: document, workspace"},
		{"lsp_symbols", `{"query": "Cart."}`, "Give query"},
		{"lsp_rename", `{"filePath": "a.txt", "symbol": "a", "newName": "b\nc"}`, "on one line"},
		{"lsp_rename", `{"filePath": "a.txt", "symbol": "a", "newName": "b", "previewId": "x"}`, "preview is unknown"},
	} {
		_, err := s.Call(t.Context(), c[0], json.RawMessage(c[1]))
		need.Fails(t, err, c[2])
	}
	s.Gate.Trust = trust(false)
	_, err := s.Call(t.Context(), "lsp_hover", json.RawMessage(`[]`))
	need.Fails(t, err, "untrusted_project")
}

func TestALongListIsCutBetweenItemsAndCounted(t *testing.T) {
	items := strings.Fields(strings.Repeat(strings.Repeat("é", 100)+" ", 100))
	result := page("items", items, 500, nil)
	shown := gjson.GetBytes(result, "items.#").Int()
	if !json.Valid(result) || len(result) > maxResult || shown < 50 || shown == 100 {
		t.Errorf("%d items in %d bytes", shown, len(result))
	}
	need.Has(t, string(result), `"total":500`, `"truncated":true`)
	need.Equal(t, string(page("items", []int{3}, 3, protocol.Object{"offset": 2})), `{"items":[3],"offset":2,"total":3}`)
}

// preview keeps a rename of a.txt's word.
func (c *call) preview(t *testing.T) *preview {
	path := filepath.Join(c.Workspace, "a.txt")
	plan := &edit.Plan{Workspace: c.Workspace}
	need.Must(t, plan.Amend(path, "old\n", []udiff.Edit{{End: 3, New: "new"}}))
	p := newPreview(&server.Server{}, &server.Doc{Path: path, Text: protocol.NewText("old\n", true)}, "Rename", plan)
	p.rename = true
	c.session.previews.keep(p)
	return p
}

func TestAPreviewServesOneCallOnUnchangedContent(t *testing.T) {
	c := newCall(t)
	for _, spoil := range []func(*preview){
		func(p *preview) { _, err := c.redeem(p.id, true); need.Must(t, err) },
		func(p *preview) { p.expires = time.Now().Add(-time.Second) },
		func(p *preview) { p.rename = false },
		func(p *preview) { p.plan.Workspace = "the folder that the chat has left" },
		func(p *preview) { p.content = sha256.Sum256(nil) },
	} {
		p := c.preview(t)
		spoil(p)
		_, err := c.redeem(p.id, true)
		need.Fails(t, err, "Ask for a new")
	}
}

func TestARenameInDoubtIsNeverCalledApplied(t *testing.T) {
	c := newCall(t)
	p, valid := c.preview(t), func() error { return nil }
	p.left = c.view().describe([]sweep.Doubt{{Path: p.file, Line: 1, Reason: sweep.Unknown}, {Path: p.file, Line: 2, Reason: sweep.Taken}})
	c.NewName, c.PreviewID = "new", p.id
	_, err := rename(t.Context(), c)
	need.Fails(t, err, "rename_incomplete: Nothing was written. It may be wrong at a.txt:1, a.txt:2.")

	c.session.Approve = func(context.Context, Change) error { return errors.New("Not now.") }
	_, err = c.apply(t.Context(), p, valid)
	need.Fails(t, err, "nothing was written. Not now.")

	c.session.Approve = nil
	result, err := c.apply(t.Context(), p, valid)
	need.Must(t, err)
	need.Has(t, string(encode(result)), `"status":"incomplete"`, "a.txt:2: The new name is already in use")
}

func TestOnlyADependencysSourceIsShownFromOutside(t *testing.T) {
	c, outside := newCall(t), t.TempDir()
	s := &server.Server{Spec: server.Spec{Route: *c.Policy.Route("typescript")}}
	for name, want := range map[string]string{
		"node_modules/.pnpm/a@1/node_modules/@x/a/index.d.ts": "@x/a/index.d.ts",
		"node_modules/a/.env": "", "notes/secret.ts": "", "src/a.ts": "",
	} {
		path := filepath.Join(outside, name)
		need.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		need.Must(t, os.WriteFile(path, []byte("text"), 0o600))
		text, got := c.view().readable(s, path)
		need.Equal(t, got, want, name)
		need.Equal(t, text.Raw != "", want != "", name)
	}
	if link := filepath.Join(outside, "node_modules/a/link.ts"); os.Symlink("../../notes/secret.ts", link) == nil {
		text, _ := c.view().readable(s, link)
		need.Equal(t, text.Raw, "", "through a link")
	}
	for path, want := range map[string]string{
		"/u/go/pkg/mod/ex.test/a@v1.0.0/a.go": "ex.test/a@v1.0.0/a.go", "/u/.venv/lib/python3.12/site-packages/a/b.py": "a/b.py",
		"/u/.cargo/registry/src/index-1/a-1.0.0/src/lib.rs": "a-1.0.0/src/lib.rs", "/usr/include/sys/stat.h": "sys/stat.h",
	} {
		need.Equal(t, packagePath(path), want)
	}
}

func TestADeclarationsTextEndsWhereItsIndentationDoes(t *testing.T) {
	for _, c := range []struct {
		before, want, after string
		line                int
	}{
		{"var a\n\n", "// F does.\nfunc F(\n\tn int,\n) {\n\n\tg()\n}", "\n\nfunc G() {}\n", 3},
		{"class A:\n", "    @cached\n    def f(self):\n        pass", "\n\n    def g(self): ...\n", 2},
		{"interface A {\n", "  a(): void", "\n}\n", 1},
		{"", "int f()\n{\n  return 1;\n}", "", 0},
	} {
		need.Equal(t, declarationText(protocol.NewText(c.before+c.want+c.after, true), c.line), c.want)
	}
}

func TestOwnSymbolsAndExactNamesComeFirst(t *testing.T) {
	c := newCall(t)
	in := func(path, name string, kind protocol.Kind) match {
		return match{Symbol: protocol.Symbol{Name: name, Kind: kind}, path: filepath.Join(c.Workspace, path)}
	}
	want := []match{in("a.go", "(*T).run", protocol.Method), in("a.ts", "run", protocol.Variable), in("a.go", "runAll", protocol.Function),
		in("node_modules/a/a.ts", "run", protocol.Function), in("../a.go", "rerun", protocol.Function)}
	got := []match{want[4], want[3], want[2], want[1], want[0]}
	finder{c.Project, "run"}.rank(got)
	need.Equal(t, got, want)
}
