package lsp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp/fault"
)

// These are the shapes of project in which a real server, asked plainly, gives a wrong answer that looks right.

func (w *world) wantReferences(file, symbol string, want ...string) {
	w.Helper()
	var got []string
	for _, ref := range w.call("lsp_references", object{"filePath": file, "symbol": symbol}).References {
		got = append(got, ref.Path)
	}
	if got = slices.Compact(got); !slices.Equal(got, want) {
		w.Errorf("%s is used in %q, want %q", symbol, got, want)
	}
}

func TestTypeScriptProjects(t *testing.T) {
	config := `{"compilerOptions": {"strict": true, "lib": ["es5"], "module": "commonjs", "resolveJsonModule": true%s}}`
	w := newWorld(t, files{
		"core/tsconfig.json": fmt.Sprintf(config, ""), "core/lib.ts": "export function shared() {}\nexport interface Shape { area(): number }\n",
		"core/index.ts": "export * from './lib'\n", "core/square.ts": "import { Shape } from '.'\nexport class Square implements Shape { area() { return 1 } }\n",
		"app/tsconfig.json": fmt.Sprintf(config, ""), "app/main.ts": "import { shared } from '../core/lib'\nexport const o = { shared }\n",
		"app/data.ts": "import { size } from './data.json'\nexport const n: number = size\n", "app/data.json": `{"size": 1}`,
		"app/late.ts": "import { late } from 'late'\nexport const n: number = late\n", "app/unused.ts": "export function f() { const x = 1 }\n",
		"loose/a.js": "export function alone() {}\n", "loose/b.js": "import { alone } from './a'\nalone()\n",
	}, setup{Options: patient})
	w.install("typescript")
	w.wantReferences("core/lib.ts", "shared", "app/main.ts")
	w.wantReferences("loose/a.js", "alone", "loose/b.js")
	if r := w.call("lsp_implementations", object{"filePath": "core/lib.ts", "symbol": "Shape.area"}); len(r.Implementations) != 1 || r.Implementations[0].Path != "core/square.ts" {
		t.Errorf("implementations: %s", r.raw)
	}
	w.rename(object{"filePath": "core/lib.ts", "symbol": "shared", "newName": "common"})
	if got := w.read("app/main.ts"); got != "import { common } from '../core/lib'\nexport const o = { shared: common }\n" {
		t.Errorf("the other project holds %q", got)
	}

	w.wantClean("app/data.ts", "")
	w.write("app/data.json", `{"size": "1"}`)
	w.wantBroken("app/data.ts", "string", "after a change to imported JSON")
	w.wantBroken("app/late.ts", "late", "before its package is installed")
	w.writeAll(files{"node_modules/late/index.d.ts": "export const late: number\n", "node_modules/.package-lock.json": "{}"})
	w.wantClean("app/late.ts", "after its package is installed")
	w.write("app/tsconfig.json", fmt.Sprintf(config, `, "noUnusedLocals": true`))
	w.wantBroken("app/unused.ts", "never read", "after a change to the configuration")

	for _, broken := range []string{`{"compilerOptions": {"strict" true}}`, `{"compilerOptions": {"strcit": true}}`, `{"extends": "./gone.json"}`} {
		w.write("app/tsconfig.json", broken)
		if r := w.errorsIn("app/unused.ts"); r.Clean || r.Unconfirmed == nil {
			t.Errorf("with %s: %s", broken, r.raw)
		}
	}
	w.write("app/tsconfig.json", fmt.Sprintf(config, ""))
	w.wantClean("app/unused.ts", "with its configuration mended")

	edits := w.Edits()
	edits.Before(t.Context(), w.dir, []string{"core/lib.ts"})
	w.write("core/lib.ts", strings.Replace(w.read("core/lib.ts"), "area()", "size()", 1))
	if report := edits.After(t.Context(), w.dir, []string{"core/lib.ts"}); !strings.HasPrefix(report, "This edit introduced 1 error:\ncore/square.ts:2:14: ") {
		t.Errorf("an error behind an index file: %q", report)
	}
	edits.Before(t.Context(), w.dir, []string{"core/lib.ts"})
	need.Must(t, os.Remove(w.path("core/lib.ts")))
	if report := edits.After(t.Context(), w.dir, []string{"core/lib.ts"}); !strings.Contains(report, "app/main.ts:1:") {
		t.Errorf("deleting a file: %q", report)
	}
}

func TestAGoProjectThatDoesNotLoadIsNotClean(t *testing.T) {
	source := "package a\n\nvar _ int = missing\n"
	for name, content := range map[string]files{
		"a broken go.mod":     {"go.mod": "modul a\n", "a.go": source},
		"an excluding tag":    {"go.mod": "module a\n\ngo 1.24\n", "a.go": "//go:build special\n\n" + source},
		"a missing toolchain": {"go.mod": "module a\n\ngo 1.99\n", "a.go": source},
		"no module":           {"a.go": source},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, content, setup{})
			w.install("gopls")
			w.settings(object{"network": "offline"})
			if r, err := w.try("lsp_diagnostics", object{"filePath": "a.go", "severity": "error"}); r.Clean || err != nil && !fault.Is(err, fault.NotLoaded) {
				t.Error(r.raw)
			}
		})
	}
}

func TestARustProjectThatDoesNotLoadIsNotClean(t *testing.T) {
	need.Slow(t)
	manifest, source := "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "pub fn f() -> i32 { missing }\n"
	for name, content := range map[string]files{
		"a broken manifest":       {"Cargo.toml": "[package", "src/lib.rs": "mod a;"},
		"a missing dependency":    {"Cargo.toml": manifest + "[dependencies]\ngone = { path = \"gone\" }\n", "src/lib.rs": "mod a;"},
		"an unfetched dependency": {"Cargo.toml": manifest + "[dependencies]\nitoa = \"=0.1.0\"\n", "src/lib.rs": "mod a;"},
		"a failing build script":  {"Cargo.toml": manifest, "build.rs": "fn main() { panic!() }", "src/lib.rs": "mod a;"},
		"a file in no module":     {"Cargo.toml": manifest, "src/lib.rs": ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, content, setup{env: debianRust})
			needRust(w)
			w.write("src/a.rs", source)
			if r, _ := w.try("lsp_diagnostics", object{"filePath": "src/a.rs", "severity": "error"}); r.Clean {
				t.Error(r.raw)
			}
		})
	}
}

func TestGoplsKeepsAnEditAfterItsFileIsClosed(t *testing.T) {
	w := newWorld(t, files{"go.mod": "module a\n\ngo 1.24\n", "lib.go": "package a\n\nconst one = 1\n", "use.go": "package a\n\nvar _ = one\n"}, setup{})
	for i := range 30 { // more than stay open
		w.write(numbered("other/f@.go", i), "package other\n")
	}
	w.install("gopls")
	w.wantClean("lib.go", "")
	w.write("lib.go", "package a\n\nconst two = 1\n")
	w.call("lsp_diagnostics", object{"paths": []string{"other"}})
	w.wantBroken("use.go", "undefined: one", "after lib.go was closed")
}

func TestGoplsFollowsLinksModulesAndEmbeddedFiles(t *testing.T) {
	module := "module a\n\ngo 1.24\n"
	w := newWorld(t, files{"go.mod": module, "lib.txt": "package a\n\nconst one = 1\n", "use.go": "package a\n\nvar _ = one\n", "b/b.go": "package b\n"}, setup{})
	w.install("gopls")
	need.Must(t, os.Symlink("lib.txt", w.path("lib.go")))
	w.wantClean("use.go", "")
	w.write("lib.txt", "package a\n\nconst three = 1\n")
	w.wantBroken("use.go", "undefined: one", "after an edit behind a link")
	w.write("go.mod", "modul a\n")
	w.wantError("lsp_diagnostics", object{"filePath": "b/b.go"}, fault.NotLoaded, "")
	w.write("go.mod", module)
	w.wantClean("b/b.go", "with go.mod mended")

	w.write("b/b.go", "package b\n\nimport _ \"embed\"\n\n//go:embed page.txt\nvar Page string\n")
	w.wantBroken("b/b.go", "no matching files", "without the file that it embeds")
	w.write("b/page.txt", "")
	w.wantClean("b/b.go", "with the file that it embeds")
	need.Must(t, os.Remove(w.path("b/page.txt")))
	if r := w.errorsIn("b/b.go"); r.Clean {
		t.Error("it is clean after the file that it embeds was deleted")
	}
}

func TestGoRenamesSayWhatTheyLeave(t *testing.T) {
	w := newWorld(t, files{
		"go.mod": "module a\n\ngo 1.24\n", "a.go": "package a\n\nfunc old() {}\n\nfunc taken() { old() }\n",
		"b.go": "//go:build special\n\npackage a\n\nfunc other() { old() }\n", "c.go": "package a\n\n// Not old.\n",
	}, setup{})
	w.install("gopls")
	w.wantError("lsp_rename", object{"filePath": "a.go", "symbol": "old", "newName": "taken"}, fault.InvalidFile, "will not rename")
	if r := w.call("lsp_rename", object{"filePath": "a.go", "symbol": "old", "newName": "fresh"}); !slices.Equal(r.AlsoMentionedIn.Files, []string{"c.go"}) || r.FileCount != 2 {
		t.Error(r.raw)
	}
	if r := w.call("lsp_prepare_rename", object{"filePath": "a.go", "symbol": "old"}); r.raw !=
		`{"prepareRename":{"placeholder":"old","range":{"start":{"line":3,"character":5},"end":{"line":3,"character":8}}}}` {
		t.Error(r.raw)
	}
}

func TestCWithoutACompilationDatabase(t *testing.T) {
	needClangd(t)
	use := "#include \"lib.h\"\nint %s(void) { return shared(); }\n"
	w := newWorld(t, files{"lib.h": "int shared(void);\n", "a.c": fmt.Sprintf(use, "a"), "b.c": fmt.Sprintf(use, "b"), "other.h": ""}, setup{})
	w.wantReferences("lib.h", "shared", "a.c", "b.c")
	w.write("b.c", "int b(void) { return 0; }\n")
	w.wantReferences("lib.h", "shared", "a.c")
	for range 5 {
		w.write("a.c", strings.Replace(fmt.Sprintf(use, "a"), "lib.h", "other.h", 1))
		w.wantBroken("a.c", "shared", "with another header")
		w.write("a.c", fmt.Sprintf(use, "a"))
		w.wantClean("a.c", "with its header")
	}
}

func TestCIncludesAFileOfAnyName(t *testing.T) {
	needClangd(t)
	w := newWorld(t, files{"a.c": "#include \"table\"\nint x = SIZE;\n", "table": "#define SIZE 1\n"}, setup{})
	w.wantClean("a.c", "")
	w.write("table", "\n")
	w.wantBroken("a.c", "SIZE", "after a change to what it includes")
}

func TestRustIncludesAFileOfAnyName(t *testing.T) {
	need.Slow(t)
	w := newWorld(t, files{
		"Cargo.toml": "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs": "pub const PAGE: &str = include_str!(\"page.txt\");\n", "src/page.txt": "",
	}, setup{env: debianRust})
	needRust(w)
	for range 2 {
		w.wantClean("src/lib.rs", "with the file that it includes")
		need.Must(t, os.Remove(w.path("src/page.txt")))
		w.wantBroken("src/lib.rs", "page.txt", "without it")
		w.write("src/page.txt", "")
	}
}

func TestCFilesThatChangeAfterIndexing(t *testing.T) {
	needClangd(t)
	w := newWorld(t, files{"lib.h": "int shared(void);\n", "a.c": "#include \"lib.h\"\n", "b.c": "int b;\n"}, setup{})
	compileCommands(w)
	w.wantClean("a.c", "")
	need.Until(t, "b.c is indexed", func() bool {
		shards, _ := filepath.Glob(w.path(".cache/clangd/index/b.c.*.idx"))
		return len(shards) > 0
	})
	w.write("b.c", "#include \"lib.h\"\nint b(void) { return shared(); }\n")
	w.wantReferences("lib.h", "shared", "b.c")
}

func TestPythonEnvironmentsAndSettings(t *testing.T) {
	w := newWorld(t, files{
		"a.py": "import shop\nx: int = shop.name\n", ".venv/lib/python3.11/site-packages/shop/__init__.py": "name = 'x'\n",
		".venv/pyvenv.cfg": "", // it has no interpreter that runs, as if it was made in a container
	}, setup{})
	w.install("pyright")
	w.wantBroken("a.py", "assignable", "with a package in the project's environment")
	w.write("b.py", "import late\n")
	w.wantBroken("b.py", "late", "before its package is installed")
	w.write(".venv/lib/python3.11/site-packages/late/__init__.py", "")
	w.wantClean("b.py", "after its package is installed")
	w.write("pyrightconfig.json", `{"reportAssignmentType": false}`)
	w.wantClean("a.py", "after a change to the configuration")
	w.writeAll(files{"pyrightconfig.json": `{"extends": "base.json"}`, "base.json": `{"reportAssignmentType": false}`})
	w.wantClean("a.py", "with a configuration that extends another")
	w.write("base.json", "{}")
	w.wantBroken("a.py", "assignable", "after a change to that other")
}

func TestAServerOnThePathComesFirst(t *testing.T) {
	w := newWorld(t, files{"a.go": "package a\n"}, setup{})
	w.install("gopls")
	built, _ := filepath.Glob(need.Cache("lsp", "servers", "gopls-*"))
	w = newWorld(t, files{"a.go": "package a\n"}, setup{env: []string{"PATH=" + built[0] + string(filepath.ListSeparator) + os.Getenv("PATH")}})
	if text, err := w.command("warmup", "gopls"); err != nil || w.triedToInstall() || len(w.Snapshot().Servers) != 1 {
		t.Error(text)
	}
}

func TestTheOtherRecipes(t *testing.T) {
	need.Slow(t)
	for _, c := range []struct{ id, name, sound, broken string }{
		{"yaml-language-server", "a.yaml", "a: 1\n", "a: 1\na: [\n"},
		{"bash-language-server", "a.sh", "#!/bin/sh\necho a\n", "#!/bin/sh\nif true; then\n"},
		{"json", "a.json", "{}", "{,"},
		{"css", "a.css", "a { color: red }", "a { color: }"},
		{"html", "a.html", "<p>a</p>", "<style>a { color: }</style>"},
		{"vue-markup", "a.vue", "<template><p>a</p></template>\n", "<template><p>a</template>\n"},
	} {
		t.Run(c.id, func(t *testing.T) {
			if c.id == "bash-language-server" {
				need.Program(t, "shellcheck", "shellcheck")
			}
			w := newWorld(t, nil, setup{})
			w.install(c.id)
			w.settings(object{"network": "offline", "diagnostics": object{"pushGraceMs": 60000}})
			for i := range 6 {
				w.write(c.name, []string{c.sound, c.broken}[i%2])
				if r := w.call("lsp_diagnostics", object{"filePath": c.name, "servers": []string{c.id}}); r.Clean != (i%2 == 0) || r.FilesChecked != 1 {
					t.Fatalf("round %d: %s", i, r.raw)
				}
			}
		})
	}
}

func TestTheFirstRequestInstalls(t *testing.T) {
	need.Program(t, "npm", "npm")
	w := newWorld(t, files{"a.ts": "export const n: number = ''\n"}, setup{})
	need.Until(t, "the server is installed", func() bool {
		_, err := w.try("lsp_diagnostics", object{"filePath": "a.ts"})
		return !fault.Is(err, fault.Unavailable)
	})
	w.wantBroken("a.ts", "number", "")
}
