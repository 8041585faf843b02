package lsp_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

const dependents = 100

// A language is a small project for a real server: lib declares the function addOne, and main and a hundred
// other files call it. In user, @ is the file's number.
type language struct {
	id, lib, main    string
	files            files
	userName, user   string
	extraReferences  int // in lib, main and elsewhere
	extraFiles       int
	broken, mismatch string // main with an undefined name, and lib with another signature; @ varies
	prepare          func(*world)
	build            []string // exits with 0 if the project is sound
	slow             bool
}

func languages() []language {
	tsconfig := `{"compilerOptions": {"strict": true, "noEmit": true, "target": "es2020", "lib": ["es2020"], "module": "esnext", "moduleResolution": "bundler"}}`
	typescript := language{
		id: "typescript", lib: "src/lib.ts", main: "src/主 #1.ts",
		files: files{
			"tsconfig.json": tsconfig,
			"src/lib.ts":    "/** Adds one. */\nexport function addOne(n: number): number { return n + 1 }\n",
			"src/主 #1.ts":   "import { addOne } from './lib'\nexport function start() { return addOne(1) }\n",
		},
		userName: "src/use@.ts", user: "/* 中文 😀 */ import { addOne } from './lib'\nexport const v@ = ['中文 😀', addOne(@)]\n",
		extraReferences: dependents + 2, extraFiles: 2,
		broken:   "import { addOne } from './lib'\nexport function start() { return addOne(missing@) }\n",
		mismatch: "export function addOne(n: number, more@: number): number { return n + more@ }\n",
		build:    []string{"node", "servers/typescript-????????????/node_modules/typescript/bin/tsc"},
	}
	native := typescript
	native.id, native.slow, native.build = "typescript-native", true, nil
	native.extraReferences = 1
	native.prepare = func(w *world) {
		w.settings(object{"servers": object{"typescript-native": object{"enabled": true}}})
		w.install("typescript-native")
	}
	vue := typescript
	vue.id, vue.slow, vue.main, vue.build = "vue", true, "src/主 #1.vue", nil
	component := "<script setup lang=\"ts\">\nimport { addOne } from './lib'\n</script>\n<template><p>{{ addOne(%s) }}</p></template>\n"
	vue.broken = fmt.Sprintf(component, "missing@")
	vue.files = files{
		"package.json": `{"dependencies": {"vue": "3"}}`, "tsconfig.json": strings.TrimSuffix(tsconfig, "}") + `, "include": ["src/**/*.ts", "src/**/*.vue"]}`,
		vue.lib: typescript.files[vue.lib], vue.main: fmt.Sprintf(component, "1"),
	}
	vue.prepare = func(w *world) {
		w.install("vue")
		// The project's own dependency comes from the recipe, which pins it.
		modules, _ := filepath.Glob(need.Cache("lsp", "servers", "vue-*", "node_modules"))
		need.Must(w.T, os.Symlink(modules[len(modules)-1], w.path("node_modules")))
	}
	return []language{typescript, native, vue, {
		id: "pyright", lib: "lib.py", main: "主 #1.py",
		files: files{
			"lib.py":  "def addOne(n: int) -> int:\n    \"\"\"Adds one.\"\"\"\n    return n + 1\n",
			"主 #1.py": "from lib import addOne\ndef start():\n    return addOne(1)\n",
		},
		userName: "use@.py", user: "from lib import addOne\nv@ = ['中文 😀', addOne(@)]\n",
		extraReferences: dependents + 2, extraFiles: 2,
		broken:   "from lib import addOne\ndef start():\n    return addOne(missing@)\n",
		mismatch: "def addOne(n: int, more@: int) -> int:\n    return n + more@\n",
		build:    []string{"node", "servers/pyright-*/node_modules/pyright/index.js"},
	}, {
		id: "gopls", lib: "lib/lib.go", main: "主 #1.go",
		files: files{
			"go.mod":     "module example.test/shop\n\ngo 1.24\n",
			"lib/lib.go": "package lib\n\n// Adds one.\nfunc AddOne(n int) int { return n + 1 }\n",
			"主 #1.go":    "package shop\n\nimport \"example.test/shop/lib\"\n\nfunc Start() int { return lib.AddOne(1) }\n",
		},
		userName: "use/use@.go", user: "package use\n\nimport \"example.test/shop/lib\"\n\nvar V@ = []any{\"中文 😀\", lib.AddOne(@)}\n",
		extraReferences: 1, extraFiles: 2,
		broken:   "package shop\n\nimport \"example.test/shop/lib\"\n\nfunc Start() int { return lib.AddOne(missing@) }\n",
		mismatch: "package lib\n\nfunc AddOne(n, more@ int) int { return n + more@ }\n",
		build:    []string{"go", "vet", "./..."},
	}, {
		id: "clangd", lib: "lib.h", main: "主 #1.c",
		files: files{
			"lib.h":  "/** Adds one. */\nint addOne(int n);\n",
			"主 #1.c": "#include \"lib.h\"\nint start(void) { return addOne(1); }\n",
		},
		userName: "use@.c", user: "#include \"lib.h\"\nint v@(void) { return sizeof \"中文 😀\" + addOne(@); }\n",
		extraReferences: 1, extraFiles: 2,
		broken:   "#include \"lib.h\"\nint start(void) { return addOne(missing@); }\n",
		mismatch: "int addOne(int n, int more@);\n",
		prepare:  func(w *world) { needClangd(w.T); compileCommands(w) },
		build:    []string{"gcc", "-fsyntax-only", "-Werror=implicit-function-declaration", "*.c"},
	}, {
		id: "rust-analyzer", lib: "src/math.rs", main: "src/start.rs", slow: true,
		files: files{
			"Cargo.toml":   "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
			"Cargo.lock":   "# This file is automatically @generated by Cargo.\n# It is not intended for manual editing.\nversion = 4\n\n[[package]]\nname = \"shop\"\nversion = \"0.1.0\"\n",
			"src/math.rs":  "/// Adds one.\npub fn addOne(n: i32) -> i32 { n + 1 }\n",
			"src/start.rs": "pub fn start() -> i32 { crate::math::addOne(1) }\n",
		},
		userName: "src/use@.rs", user: "pub fn v@() -> (&'static str, i32) { (\"中文 😀\", crate::math::addOne(@)) }\n",
		extraReferences: 1, extraFiles: 2,
		broken:   "pub fn start() -> i32 { crate::math::addOne(missing@) }\n",
		mismatch: "pub fn addOne(n: i32, more@: i32) -> i32 { n + more@ }\n",
		prepare: func(w *world) {
			needRust(w)
			modules := "#![allow(non_snake_case)]\npub mod math;\npub mod start;\n"
			for i := range dependents {
				modules += fmt.Sprintf("pub mod use%d;\n", i)
			}
			w.write("src/lib.rs", modules)
		},
	}}
}

func languageOf(id string) language {
	all := languages()
	return all[slices.IndexFunc(all, func(l language) bool { return l.id == id })]
}

func needClangd(t *testing.T) {
	if _, err := exec.LookPath("clangd"); err != nil {
		need.Program(t, "clangd-19", "clangd-19")
	}
}

// debianRust finds Debian's rust-analyzer, with the compiler that it was built for.
var debianRust = []string{"PATH=/usr/bin:/bin"}

func needRust(w *world) {
	if _, err := os.Stat("/usr/bin/rust-analyzer"); err != nil {
		need.Missing(w.T, "rust-analyzer (packages rust-web-analyzer, rust-web-src and cargo-web)")
	}
	w.settings(object{"network": "offline", "diagnostics": object{"requestTimeoutMs": 60000, "pushGraceMs": 30000}})
}

func compileCommands(w *world) {
	var commands []object
	for _, name := range slices.Sorted(maps.Keys(w.tree())) {
		if filepath.Ext(name) == ".c" {
			commands = append(commands, object{"directory": w.dir, "file": name, "arguments": []string{"cc", "-c", name}})
		}
	}
	data, _ := json.Marshal(commands)
	w.write("compile_commands.json", string(data))
}

func numbered(text string, n int) string { return strings.ReplaceAll(text, "@", fmt.Sprint(n)) }

func (l language) symbol() string {
	if l.id == "gopls" {
		return "AddOne"
	}
	return "addOne"
}

// world writes the project. Every third dependent has CRLF line ends, and every tenth a byte order mark.
func (l language) world(t *testing.T) *world {
	if l.slow {
		need.Slow(t)
	}
	s := setup{Options: patient}
	if l.id == "rust-analyzer" {
		s.env = debianRust
	}
	w := newWorld(t, l.files, s)
	for i := range dependents {
		text := numbered(l.user, i)
		if i%3 == 0 {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		if i%10 == 0 {
			text = "\uFEFF" + text
		}
		w.write(numbered(l.userName, i), text)
	}
	w.settings(object{"diagnostics": object{"requestTimeoutMs": 60000}})
	if l.prepare != nil {
		l.prepare(w)
	} else {
		w.install(l.id)
	}
	return w
}

// wantBuilds runs the language's own compiler or checker.
func (l language) wantBuilds(w *world) {
	w.Helper()
	if l.build == nil {
		return
	}
	var args []string
	for _, arg := range l.build[1:] {
		installed, _ := filepath.Glob(need.Cache("lsp", arg))
		sources, _ := filepath.Glob(w.path(arg))
		switch {
		case strings.HasPrefix(arg, "servers/"):
			args = append(args, installed[0])
		case strings.Contains(arg, "*"):
			args = append(args, sources...)
		default:
			args = append(args, arg)
		}
	}
	cmd := exec.Command(need.Program(w.T, l.build[0], l.build[0]), args...)
	cmd.Dir = w.dir
	if output, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("the project does not build: %v\n%s", err, output)
	}
}
