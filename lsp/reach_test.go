package lsp_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// These are the shapes of repository in which one server sees only a part.

// wantUnsearched checks the places that a search is in doubt about.
func (w *world) wantUnsearched(file, symbol, want string) {
	w.Helper()
	r := w.call("lsp_references", object{"filePath": file, "symbol": symbol})
	doubt, _ := r.Unconfirmed.(string)
	if _, got, _ := strings.Cut(doubt, "Look at: "); got != want {
		w.Errorf("the references of %s should own up to %q: %s", symbol, want, r.raw)
	}
}

func TestGoReferencesReachOtherModulesAndPlatforms(t *testing.T) {
	use := "package b\n\nimport \"ex/a\"\n\nvar _ = a.Price()\nvar local = 1\n"
	w := newWorld(t, files{
		"a/go.mod": "module ex/a\n\ngo 1.24\n", "a/a.go": "package a\n\nfunc Price() int { return 1 }\n\nvar local = 1\n",
		"a/a_plan9.go": "package a\n\nvar _ = Price()\n", "a/tagged.go": "//go:build special\n\npackage a\n\nvar _ = Price()\n",
		"a/a_" + runtime.GOOS + ".go": "//go:build !special\n\npackage a\n\n// Price is only mentioned here.\n",
		"b/go.mod":                    "module ex/b\n\ngo 1.24\n\nrequire ex/a v0.0.0\n\nreplace ex/a => ../a\n", "b/b.go": use,
		"apart/go.mod": "module apart\n\ngo 1.24\n", "apart/c.go": "package c\n\nfunc Price() {}\n",
	}, setup{})
	w.install("gopls")
	const uses = "a/a_plan9.go:3 a/tagged.go:5 b/b.go:5"
	w.wantPlaces("lsp_references", "a/a.go", "Price", uses)
	w.wantPlaces("lsp_references", "a/a.go", "local", "")
	w.wantPlaces("lsp_callers", "a/a.go", "Price", "a/a_plan9.go:3@a_plan9.go a/tagged.go:5@tagged.go b/b.go:5@b.go")
	w.write("go.work", "go 1.24\n\nuse (\n\t./a\n\t./b\n)\n")
	w.wantPlaces("lsp_references", "a/a.go", "Price", uses)
}

func TestGoReferencesWithDeclarationsListTheMethodsThatImplementOne(t *testing.T) {
	w := newWorld(t, files{
		"go.mod": "module ex\n\ngo 1.24\n",
		"a/a.go": "package a\n\ntype Item interface {\n\tPrice() int\n}\n",
		"b/b.go": "package b\n\ntype Item struct{}\n\nfunc (Item) Price() int { return 1 }\n",
	}, setup{})
	w.install("gopls")
	for symbol, want := range map[string]int{"Price": 2, "Item": 1} {
		if r := w.call("lsp_references", object{"filePath": "a/a.go", "symbol": symbol, "includeDeclaration": true}); r.Total != want {
			t.Errorf("%s: want %d places, got %s", symbol, want, r.raw)
		}
	}
	w.wantPlaces("lsp_references", "a/a.go", "Price", "")
}

func TestPythonBeyondItsConfiguration(t *testing.T) {
	use := "from lib import cost\ncost()\n"
	w := newWorld(t, files{
		"one/pyproject.toml": "[tool.pyright]\ninclude = ['src']\n", "one/src/lib.py": "def cost():\n    return 1\n",
		"one/src/use.py": use, "one/tests/use.py": use, "two/pyproject.toml": "", "two/use.py": use,
	}, setup{})
	w.install("pyright")
	w.wantReferences("one/src/lib.py", "cost", "one/src/use.py", "one/tests/use.py")
	w.wantUnsearched("one/src/lib.py", "cost", "two/use.py:1, two/use.py:2")
	if r := w.rename(object{"filePath": "one/src/lib.py", "symbol": "cost", "newName": "price", "allowIncomplete": true}); r.Mutation.FileCount != 3 {
		t.Errorf("the rename: %s", r.raw)
	}
	if r := w.call("lsp_rename", object{"filePath": "one/tests/use.py", "symbol": "price", "newName": "cost"}); r.FileCount != 3 {
		t.Errorf("a rename from the file that is left out: %s", r.raw)
	}
	w.write("one/pyproject.toml", "[tool.pyright]\ntypeCheckingMode = 'strict\n")
	if r := w.errorsIn("one/src/lib.py"); r.Clean || r.Unconfirmed == nil {
		t.Errorf("with a broken configuration: %s", r.raw)
	}
}

func TestATypeScriptMonorepo(t *testing.T) {
	base, config := `{"compilerOptions": {"lib": ["es5"], "module": "commonjs", "noUnusedLocals": %v}}`, `{"extends": "../base.json", "include": ["*.ts"]}`
	use := "import { total } from '%s'\ntotal()\n"
	w := newWorld(t, files{
		".git/HEAD": "", ".gitignore": "dist/\n", "base.json": fmt.Sprintf(base, false),
		"core/package.json": `{"name": "@x/core", "types": "dist/lib.d.ts"}`, "core/tsconfig.json": config,
		"core/lib.ts": "export function total() { const unused = 1 }\n", "core/dist/lib.d.ts": "export declare function total(): void\n",
		"app/package.json": "{}", "app/tsconfig.json": config, "app/main.ts": fmt.Sprintf(use, "@x/core"),
		"env/tsconfig.json": config, "env/use.ts": fmt.Sprintf(use, "../core/lib"),
		"other/package.json": "{}", "other/own.ts": "// total\n",
		"trees/x/.git": "gitdir: ../../.git/worktrees/x\n", "trees/x/use.ts": fmt.Sprintf(use, "../../core/lib"),
	}, setup{})
	w.install("typescript")
	for range 5 {
		w.write("base.json", fmt.Sprintf(base, true))
		w.wantBroken("core/lib.ts", "never read", "after a change to the configuration that it extends")
		w.write("base.json", fmt.Sprintf(base, false))
		w.wantClean("core/lib.ts", "after a change back")
	}
	w.wantReferences("core/lib.ts", "total", "env/use.ts")
	w.wantUnsearched("core/lib.ts", "total", "app/main.ts:1, app/main.ts:2")
	w.wantLeftOver("core/lib.ts", "total", "app/main.ts:1 app/main.ts:2")
}

func TestAFolderIsSkippedForWhatItIsAndNotForItsName(t *testing.T) {
	w := fakeWorld(t, files{
		".git/HEAD": "", ".gitignore": "\uFEFF/build/\r\ntmp\r\n!src/tmp\r\ncoverage/*\r\n",
		"src/build/a.fake": "error", "src/env/a.fake": "error", "src/tmp/a.fake": "error", "src/coverage/a.fake": "error",
		"part/.git": "gitdir: ../.git/modules/part\n", "part/a.fake": "error",
		"build/a.fake": "error", "lib/tmp/a.fake": "error", "coverage/a.fake": "error", "env/pyvenv.cfg": "", "env/a.fake": "error",
		"out/.gitignore": "*\n", "out/a.fake": "error", "trees/x/.git": "gitdir: ../../.git/worktrees/x\n", "trees/x/a.fake": "error",
	}, setup{})
	r := w.call("lsp_diagnostics", nil)
	var skipped []string
	for _, o := range r.Omissions {
		skipped = append(skipped, o.Path)
	}
	if r.Total != 5 || !slices.Equal(skipped, strings.Fields(".git build coverage env lib/tmp out trees/x")) {
		t.Error(r.raw)
	}
}

func TestALinkThatHidesNoSourceLeavesABatchClean(t *testing.T) {
	w := fakeWorld(t, files{"a.fake": "", "AGENTS.md": "", "../packages/a": ""}, setup{})
	if os.Symlink("AGENTS.md", w.path("CLAUDE.md")) != nil || os.Symlink("../packages", w.path("node_modules")) != nil {
		need.Missing(t, "the right to make symbolic links")
	}
	if r := w.call("lsp_diagnostics", nil); !r.Clean {
		t.Error(r.raw)
	}
}

func TestAProjectThatIsDeletedAndMadeAgainGetsANewServer(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a running program's folder cannot be deleted")
	}
	w := fakeWorld(t, twoFiles(), setup{})
	w.wantClean("a.fake", "")
	need.Must(t, os.RemoveAll(w.dir))
	w.writeAll(twoFiles())
	w.rename(object{"filePath": "a.fake", "symbol": "old", "newName": "new"})
	w.wantTree(files{"a.fake": "new a\n", "b.fake": "new b\n"})
}
