//go:build unix

package lsp_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/lsp"
	"linco-tray/lsp/fault"
)

// In these tests the project's own compiler says what the right answer is.

// run runs a program in a folder of the workspace, and reports whether it succeeded.
func (w *world) run(dir string, argv ...string) (output string, ok bool) {
	w.Helper()
	cmd, err := w.runner.Command(w.Context(), argv[0], argv[1:]...)
	need.Must(w.T, err)
	cmd.Dir = w.path(dir)
	printed, err := cmd.CombinedOutput()
	return string(printed), err == nil
}

func (w *world) mustRun(dir string, argv ...string) {
	w.Helper()
	if output, ok := w.run(dir, argv...); !ok {
		w.Fatalf("%q failed: %s", argv, output)
	}
}

// wantVerdict checks that we and the compiler both accept a file, or both find errors. We are asked first, so that
// no time passes for a server's own watcher.
func (w *world) wantVerdict(name string, sound bool, when string, compiler ...string) {
	w.Helper()
	r := w.errorsIn(name)
	if output, ok := w.run(".", compiler...); ok != sound {
		w.Fatalf("%s: the compiler disagrees with the test: %s", when, output)
	}
	if r.Clean != sound || (len(r.Diagnostics) == 0) != sound {
		w.Fatalf("%s: the compiler says that %s is sound: %v, and we say %s", when, name, sound, r.raw)
	}
}

// useTypeScript links a version of TypeScript into a package, as pnpm does, and returns its compiler.
func (w *world) useTypeScript(dir, version string) []string {
	modules := pinned.Must(w.T, pinned.Package{Name: "typescript", Version: version}.Install)
	link := w.path(dir + "/node_modules/typescript")
	need.Must(w.T, os.MkdirAll(filepath.Dir(link), 0o700))
	need.Must(w.T, os.RemoveAll(link))
	need.Must(w.T, os.Symlink(filepath.Join(modules, "typescript"), link))
	return []string{"node", filepath.Join(link, "bin", "tsc"), "--noEmit", "--project", dir}
}

const quickConfig = `{"compilerOptions": {"lib": ["es5"], "types": [], "skipLibCheck": true, "module": "node16"%s}}`

func TestTheProjectsOwnTypeScriptDecides(t *testing.T) {
	const source = "export function size(s?: string) { return s.length }\n" // an error from version 6 on, which is strict by default
	w := newWorld(t, files{
		"one/tsconfig.json": fmt.Sprintf(quickConfig, ""), "one/a.ts": source, "two/tsconfig.json": fmt.Sprintf(quickConfig, ""), "two/a.ts": source,
	}, setup{})
	w.settings(object{"network": "offline"})
	tsc := w.useTypeScript("one", "7.1.2")
	w.wantVerdict("one/a.ts", false, "7, with no server installed", tsc...)
	w.write("one/a.ts", "export const n = 1\n")
	w.wantClean("one/a.ts", "7")
	w.write("one/tsconfig.json", fmt.Sprintf(quickConfig, `, "strcit": true`))
	if r := w.errorsIn("one/a.ts"); r.Clean || r.Unconfirmed == nil {
		t.Errorf("7, with a broken configuration: %s", r.raw)
	}

	w.settings(object{})
	w.install("typescript")
	w.write("one/tsconfig.json", fmt.Sprintf(quickConfig, `, "target": "es2025"`))
	w.wantVerdict("one/a.ts", true, "6, with a target that 5 lacks", w.useTypeScript("one", "6.0.3")...)
	w.write("one/a.ts", source)
	w.wantBroken("one/a.ts", "possibly", "6")
	w.useTypeScript("two", "4.9.5")
	if r := w.call("lsp_diagnostics", object{"paths": []string{"one/a.ts", "two/a.ts"}}); r.Total != 1 || r.FilesChecked != 2 || strings.Contains(r.raw, "two/") {
		t.Errorf("6 and 4 in one repository: %s", r.raw)
	}
}

// eachTypeScript runs a test with tsserver, and with the native server.
func eachTypeScript(t *testing.T, content files, test func(w *world, tsc []string)) {
	for _, version := range []string{"6.0.3", "7.1.2"} {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t, content, setup{})
			w.install("typescript")
			test(w, w.useTypeScript(".", version))
		})
	}
}

// The pauses in these tests are part of the story: they let tsserver's own watcher see the file missing.
func TestReplacedFilesCountAtOnce(t *testing.T) {
	config, built := fmt.Sprintf(quickConfig, `, "noUnusedLocals": true`), "export declare const price: number\n"
	eachTypeScript(t, files{
		"tsconfig.json": strings.TrimSuffix(config, "}") + `, "include": ["src"]}`, "src/unused.ts": "export function f() { const x = 1 }\n",
		"src/use.ts":         "import { price } from 'money'\nexport const n: number = price\n",
		"money/package.json": `{"name": "money", "types": "dist/index.d.ts"}`, "money/dist/index.d.ts": built,
	}, func(w *world, _ []string) {
		need.Must(w.T, os.Symlink("../money", w.path("node_modules/money")))
		w.wantClean("src/use.ts", "at first")
		for _, pause := range []time.Duration{0, 50 * time.Millisecond, 400 * time.Millisecond} {
			need.Must(w.T, os.RemoveAll(w.path("money/dist")))
			time.Sleep(pause)
			w.write("money/dist/index.d.ts", built)
			w.wantClean("src/use.ts", fmt.Sprint("after a rebuild of ", pause))
		}
		config := w.read("tsconfig.json")
		need.Must(w.T, os.Remove(w.path("tsconfig.json")))
		time.Sleep(50 * time.Millisecond)
		w.write("tsconfig.json", config)
		w.wantBroken("src/unused.ts", "never read", "after its configuration was replaced")
	})
}

func TestChangesInsideInstalledTypeScriptPackagesCount(t *testing.T) {
	const generated = "node_modules/.generated/client/index.d.ts"
	eachTypeScript(t, files{
		"tsconfig.json": fmt.Sprintf(quickConfig, ""), "a.ts": "export {}\n",
		"node_modules/@db/client/index.d.ts": "export * from '.generated/client'\n", generated: "export declare const id: number\n",
	}, func(w *world, tsc []string) {
		w.wantClean("a.ts", "at first")
		w.write("a.ts", "import { id } from '@db/client'\nexport const n: number = id\n")
		w.wantClean("a.ts", "with an import")
		w.write(generated, "export declare const id: string\n")
		w.wantVerdict("a.ts", false, "after a generator ran", tsc...)
		w.write("a.ts", "import '@db/late'\n")
		w.errorsIn("a.ts")
		w.write("node_modules/@db/late/index.d.ts", "export {}\n")
		w.wantClean("a.ts", "after a package was added to a scope")

		w.writeAll(files{"../shared/n.ts": "export const n = 1\n", "a.ts": "import { n } from './linked/n'\nexport const m: number = n\n"})
		need.Must(w.T, os.Symlink("../shared", w.path("linked")))
		w.wantClean("a.ts", "with a link to a folder")
		w.write("../shared/n.ts", "export const n = ''\n")
		w.wantBroken("a.ts", "string", "after an edit behind that link")
	})
}

func TestBytesThatAreNotUTF8(t *testing.T) {
	python := need.Program(t, "python3", "python3")
	w := newWorld(t, files{"go.mod": "module a\n\ngo 1.24\n"}, setup{Options: patient})
	w.install("gopls", "pyright")
	for _, c := range []struct {
		name, content string
		sound         bool
	}{
		{"a.go", "package a\n\n// caf\xe9\n", false},
		{"a.go", "package a\n\n// café \uFFFD\n", true},
		{"a.py", "s = 'caf\xe9'\n", false},
		{"a.py", "#!/usr/bin/python\n# -*- coding: Latin-1 -*-\ns = 'caf\xe9'\n", true},
		{"a.py", "s = 1\n# coding: latin-1\ns = 'caf\xe9'\n", false},
		{"a.py", "# coding: utf-8\ns = 'caf\xe9'\n", false},
	} {
		w.write(c.name, c.content)
		compiler := map[string][]string{"a.go": {"go", "build"}, "a.py": {python, "a.py"}}[c.name]
		w.wantVerdict(c.name, c.sound, fmt.Sprintf("%q", c.content), compiler...)
	}
	need.Has(t, w.edit(w.Edits(), "a.go", "package a\n\nvar S = \"é\xe9\"\n"), "a.go:3:11: This byte")
}

func TestAGoModuleOutsideTheRepositoryIsFollowed(t *testing.T) {
	w := newWorld(t, files{
		"go.mod": "module a\n\ngo 1.24\n\nrequire lib v0.0.0\n\nreplace lib => ../lib\n", "a.go": "package a\n\nimport \"lib/deep\"\n\nvar _ int = deep.N\n",
		"../lib/go.mod": "module lib\n\ngo 1.24\n", "../lib/deep/n.go": "package deep\n\nconst N = 1\n",
	}, setup{})
	w.install("gopls")
	w.wantClean("a.go", "at first")
	w.write("../lib/deep/n.go", "package deep\n\nconst N = \"1\"\n")
	w.wantVerdict("a.go", false, "after an edit there", "go", "build")
}

func TestGoplsWithoutGoSaysSo(t *testing.T) {
	bin := t.TempDir()
	w := newWorld(t, files{"go.mod": "module a\n", "a.go": "package a\n"}, setup{env: []string{"PATH=" + bin}})
	newWorld(t, nil, setup{}).install("gopls")
	w.install("gopls")
	w.wantError("lsp_diagnostics", object{"filePath": "a.go"}, fault.Unavailable, "gopls needs go on your PATH")
	need.Must(t, os.WriteFile(filepath.Join(bin, "go"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	w.wantError("lsp_diagnostics", object{"filePath": "a.go"}, fault.Unavailable, "Run `go version` there")
}

func TestAStalledRegistryHoldsUpOneEditAndIsReported(t *testing.T) {
	need.Program(t, "npm", "npm")
	registry := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(registry.Close)
	const deadline = time.Second
	w := newWorld(t, nil, setup{Options: lsp.Options{PostEditDeadline: deadline}, env: []string{"NPM_CONFIG_REGISTRY=" + registry.URL}})
	edits, start := w.Edits(), time.Now()
	const many = 60
	for i := range many {
		need.Equal(t, w.edit(edits, "a.ts", fmt.Sprint("missing", i)), "")
	}
	if time.Since(start) >= many*deadline {
		t.Error("every edit waited for the download")
	}
	need.Has(t, edits.Summary(t.Context()), "This turn's edits to a.ts were not checked. typescript is being installed.")
}

// condaPrograms returns the folder of some packages from conda-forge, fetching them on first use.
func condaPrograms(t *testing.T, name string, packages ...string) string {
	dir := need.Cache(name)
	if _, err := os.Stat(filepath.Join(dir, "conda-meta")); err != nil {
		create := exec.Command(need.Program(t, "micromamba", "micromamba"), append([]string{"create", "-y", "-q", "-p", dir, "-c", "conda-forge"}, packages...)...)
		if output, err := create.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	return dir
}

func TestNodeFromAVersionManagersShims(t *testing.T) {
	need.Slow(t)
	mise := filepath.Join(condaPrograms(t, "mise-2026.4.3", "mise=2026.4.3"), "bin", "mise")
	node, err := exec.Command(need.Program(t, "node", "nodejs"), "--print", "process.execPath").Output()
	need.Must(t, err)
	home := t.TempDir()
	path := filepath.Join(home, ".local/share/mise/shims") + ":" + filepath.Dir(mise)
	w := newWorld(t, files{"a.ts": "export const n: number = ''\n"}, setup{env: []string{"HOME=" + home, "PATH=" + path, "MISE_OFFLINE=1"}})
	w.mustRun(".", mise, "link", "node@20.0.0", filepath.Dir(filepath.Dir(string(node))))
	w.mustRun(".", mise, "reshim")
	if text, _ := w.command("install", "typescript"); !strings.Contains(text, "choose a default version") {
		t.Errorf("with no default version: %s", text)
	}
	need.Must(t, os.MkdirAll(filepath.Join(home, ".config/mise"), 0o700))
	need.Must(t, os.WriteFile(filepath.Join(home, ".config/mise/config.toml"), []byte("[tools]\nnode = '20.0.0'\n"), 0o600))
	_, err = w.command("install", "typescript")
	need.Must(t, err)
	w.write("mise.toml", "[env]\nA = 'a'\n") // mise refuses to run here until it is told to trust this file
	w.wantBroken("a.ts", "number", "")
}
