package lsp_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp"
	"linco-tray/lsp/fault"
)

// wantLeftOver checks the places that a rename's preview names, and that it is not applied unasked if there are any.
func (w *world) wantLeftOver(file, symbol, want string) {
	w.Helper()
	args := object{"filePath": file, "symbol": symbol, "newName": symbol[strings.LastIndex(symbol, ".")+1:] + "2"}
	r := w.call("lsp_rename", args)
	before := w.tree()
	if got := strings.Join(r.LeftOver.Places, " "); got != want {
		w.Errorf("renaming %s leaves %q, want %q", symbol, got, want)
	} else if args["previewId"] = r.PreviewID; want != "" {
		w.wantError("lsp_rename", args, fault.Incomplete, r.LeftOver.Places[0])
		w.wantTree(before)
	}
}

// wantRenamed applies a rename, which must change the name wherever a file marks it with @.
func (w *world) wantRenamed(marked files, file, from, to string) {
	w.Helper()
	want := w.tree()
	for name, text := range marked {
		want[name] = strings.ReplaceAll(strings.ReplaceAll(text, "@"+from, to), "@", "")
	}
	if r := w.rename(object{"filePath": file, "symbol": from, "newName": to}); r.Mutation.Status != "applied" {
		w.Error(r.raw)
	}
	w.wantTree(want)
}

func unmarked(marked files) files {
	plain := files{}
	for name, text := range marked {
		plain[name] = strings.ReplaceAll(text, "@", "")
	}
	return plain
}

func TestAGoRenameReachesOtherModulesPlatformsAndTags(t *testing.T) {
	marked := files{
		"a/go.mod": "module ex/a\n\ngo 1.24\n", "a/a.go": "package a\n\nvar _ = @Price()\n",
		"a/usual.go":     "//go:build !windows\n\npackage a\n\nfunc @Price() int { return 1 }\n",
		"a/a_windows.go": "\uFEFFpackage a\r\n\r\nfunc @Price() int { return 2 }\r\n\r\nvar _ = []any{\"😀 Price\", @Price()}\r\n",
		"a/slow_test.go": "//go:build integration\n\npackage a\n\nvar _ = @Price()\n\nfunc f() int {\n\tPrice := 1\n\treturn Price\n}\n",
		"b/go.mod":       "module ex/b\n\ngo 1.24\n\nrequire ex/a v0.0.0\n\nreplace ex/a => ../a\n",
		"b/b.go":         "package b\n\nimport \"ex/a\"\n\ntype T struct{ Price int }\n\nvar _ = T{Price: a.@Price()}\n",
	}
	w := newWorld(t, unmarked(marked), setup{})
	w.install("gopls")
	w.wantRenamed(marked, "a/a.go", "Price", "Cost")
	for _, build := range []struct{ dir, system, tags string }{{"a", "linux", "integration"}, {"a", "windows", ""}, {"b", "linux", ""}} {
		cmd := exec.Command("go", "vet", "-tags="+build.tags, ".")
		cmd.Dir, cmd.Env = w.path(build.dir), append(os.Environ(), "GOOS="+build.system)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", build, output)
		}
	}
	if running := w.Snapshot().Servers; len(running) != 2 {
		t.Errorf("listed: %v", running)
	}
}

func TestHalfARenameIsRefusedOrNamed(t *testing.T) {
	w := newWorld(t, files{
		"a/go.mod": "module ex/a\n\ngo 1.24\n", "a/a.go": "package a\n\ntype Priced interface {\n\tPrice() int\n}\n\nfunc Tax() {}\n",
		"a/a_windows.go": "package a\n\nfunc Tax2() { Tax() }\n",
		"b/go.mod":       "module ex/b\n\ngo 1.24\n\nrequire ex/a v0.0.0\n\nreplace ex/a => ../a\n",
		"b/b.go":         "package b\n\nimport \"ex/a\"\n\ntype T int\n\nfunc (T) Price() int { return 1 }\n\nvar _ a.Priced = T(0)\n",
	}, setup{})
	w.install("gopls")
	w.wantLeftOver("a/a.go", "Tax", "a/a_windows.go:3") // the new name is taken there
	need.Has(t, w.call("lsp_rename", object{"filePath": "a/a.go", "symbol": "Tax", "newName": "Tax2"}).raw, `"nameTaken":true`, "Choose another name")
	w.wantLeftOver("a/a.go", "Price", "b/b.go:7")

	args := object{"filePath": "a/a.go", "symbol": "Priced", "newName": "Costed", "allowIncomplete": true}
	args["previewId"] = w.call("lsp_rename", args).PreviewID
	w.write("a/late_windows.go", "package a\n\ntype Costed Priced\n")
	w.wantError("lsp_rename", args, fault.InvalidFile, "no longer the one that was previewed")

	var title string
	w.client = w.Client(w.dir, func(_ context.Context, change lsp.Change) error { title = change.Title; return nil })
	r := w.rename(object{"filePath": "a/a.go", "symbol": "Price", "newName": "Cost", "allowIncomplete": true})
	if r.Mutation.Status != "incomplete" || strings.Join(r.LeftOver.Places, " ") != "b/b.go:7" || !strings.Contains(w.read("a/a.go"), "Cost") ||
		title != "Rename Price to Cost, in part. The old name stays at b/b.go:7" {
		t.Errorf("the approver read %q, and the agent %s", title, r.raw)
	}
}

func TestAPythonRenameReachesOtherProjectsAndNamesUntypedUses(t *testing.T) {
	marked := files{
		"one/pyproject.toml": "", "one/lib.py": "class @Cart:\n    def total(self):\n        count = 1\n        return count\n",
		"one/use.py": "import sys\nfrom lib import @Cart\nif sys.platform == 'nowhere':\n    @Cart()\n" +
			"def f(anything):\n    'total'\n    return anything.total(), anything.count, f'{anything.total}'\nclass Other:\n    total = 1\nOther.total\n",
		"two/pyproject.toml": "[tool.pyright]\nextraPaths = ['../one']\n", "two/use.py": "from lib import @Cart\nc: '@Cart' = @Cart()  # Cart\n",
		"apart/pyproject.toml": "", "apart/own.py": "class Cart: ...\nCart()\n",
	}
	w := newWorld(t, unmarked(marked), setup{})
	w.install("pyright")
	w.wantLeftOver("one/lib.py", "total", "one/use.py:7")
	w.wantLeftOver("one/lib.py", "count", "")
	w.wantRenamed(marked, "one/lib.py", "Cart", "Basket")
}

func TestATypeScriptRenameNamesUntypedUsesAndComponents(t *testing.T) {
	w := newWorld(t, files{
		"tsconfig.json": `{"compilerOptions": {"lib": ["es5"]}}`,
		"lib.ts":        "export class Cart { total() { return 1 } }\nexport function tax() {}\nexport function fee() {}\n",
		"use.ts": "import { fee } from './lib'\nexport const f = (x: any) => `total ${x.total()}` // total\n" +
			"export const o = { total: 'total', fee }\no.total\no.fee()\n",
		"apart.ts": "export const g = (x: any) => x.fee()\n", "loose.ts": "declare const load: any\nload('./lib').tax()\nexport {}\n",
		"page.svelte": "<script>\nimport { tax } from './lib'\n</script>\n<!-- tax -->\n<p title=\"{tax()}\"></p>\n",
	}, setup{})
	w.install("typescript")
	w.wantLeftOver("lib.ts", "total", "use.ts:2 use.ts:3") // on a value of unknown type, and in a string
	w.wantLeftOver("lib.ts", "tax", "loose.ts:2 page.svelte:2 page.svelte:5")
	w.wantLeftOver("lib.ts", "fee", "")
}

func TestACRenameNamesWhatThePreprocessorHides(t *testing.T) {
	needClangd(t)
	w := newWorld(t, files{
		"shared.h": "int shared(void);\nint plain(void);\n",
		"a.c":      "#include \"shared.h\"\nint a(void) {\n#ifdef OTHER\n  return shared();\n#endif\n  return shared() + plain(); /* shared */\n}\n",
		"b.c":      "#include \"shared.h\"\n#define CALL shared()\nstruct s { int shared, plain; };\nint b(struct s v) { return CALL + v.shared + v.plain; }\n",
	}, setup{})
	w.wantLeftOver("shared.h", "shared", "a.c:4 b.c:2")
	w.wantLeftOver("shared.h", "plain", "")
	w.write("main.c", "int main(void) { return 0; }\n")
	w.wantLeftOver("main.c", "main", "main.c:1")
}

func TestARustRenameNamesWhatIsSwitchedOff(t *testing.T) {
	need.Slow(t)
	w := newWorld(t, files{
		"Cargo.toml": "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs": "pub fn shared() {}\n#[cfg(target_os = \"none\")]\npub fn off() { shared() }\n#[cfg(target_os = \"none\")]\nmod other;\n" +
			"pub fn plain() {}\npub fn on<'a>(plain: &'a str) -> &'a str { shared(); /* shared */ plain }\n" +
			"macro_rules! call { () => { shared() } }\npub fn third() { call!() }\n" +
			"pub struct S;\nimpl S { pub fn size(&self) {} }\n#[cfg(feature = \"extra\")]\npub fn extra(s: S) { s.size() }\n",
		"src/other.rs": "pub fn f() { crate::shared() }\n",
	}, setup{env: debianRust})
	needRust(w)
	w.wantLeftOver("src/lib.rs", "shared", "src/lib.rs:8 src/other.rs:1")
	w.wantLeftOver("src/lib.rs", "size", "src/lib.rs:13")
	// It does look up a plain name in a function that is switched off.
	if r := w.call("lsp_rename", object{"filePath": "src/lib.rs", "symbol": "shared", "newName": "common"}); !strings.Contains(r.Diff, "off() { common() }") {
		t.Error(r.raw)
	}
	w.wantLeftOver("src/lib.rs", "plain", "")
}

func TestAGoRenameDoubtsAMethodThatIsFoundByATypeAssertion(t *testing.T) {
	w := newWorld(t, files{
		"go.mod": "module ex\n\ngo 1.24\n",
		"a.go": "package a\n\nimport \"fmt\"\n\ntype T int\n\nfunc (T) String() string { return \"\" }\nfunc (T) Tax() {}\nfunc (T) Plain() {}\n\n" +
			"func f(v any) {\n\tfmt.Println(v)\n\tif t, ok := v.(interface{ Tax() }); ok {\n\t\tt.Tax()\n\t}\n}\n",
	}, setup{})
	w.install("gopls")
	w.wantLeftOver("a.go", "String", "a.go:7")
	w.wantLeftOver("a.go", "T.Tax", "a.go:13")
	w.wantLeftOver("a.go", "Plain", "")
}

func TestACppRenameTakesTheOverriddenMethodAlong(t *testing.T) {
	needClangd(t)
	marked := files{
		"base.h":   "struct Base {\n  virtual int @price() { return 1; }\n};\n",
		"book.cpp": "#include \"base.h\"\nstruct Book : Base {\n  int @price() { return 2; }\n};\nint use(Base &b) { return b.@price(); }\n",
		"pen.cpp":  "#include \"base.h\"\nstruct Pen : Base {\n  int @price() override;\n};\nint Pen::@price() { return 3; }\nstruct Apart {\n  int price();\n};\n",
	}
	w := newWorld(t, unmarked(marked), setup{})
	w.wantRenamed(marked, "book.cpp", "price", "cost")
}
