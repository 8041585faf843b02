package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"linco-tray/app/dev/testkit/servers"
)

// realModule is one of our own dependencies, so its source is at hand and its version is pinned.
const realModule = "github.com/modelcontextprotocol/go-sdk"

// language is what differs between the servers that are measured.
type language struct {
	id      string
	command []string // the program, as linked into the shared folder, and its arguments
	// declare is a line that declares a variable, from its serial number and its value.
	declare string
	// complaint is part of what the server says when that value is a text.
	complaint string
}

func golang() language {
	return language{"gopls", []string{"gopls"}, "var Bench%d int = %s\n", "untyped string constant"}
}

func typescript() language {
	return language{"typescript", []string{"typescript-language-server", "--stdio"}, "export const bench%d: number = %s;\n", "is not assignable"}
}

func python() language {
	return language{"pyright", []string{"pyright-langserver", "--stdio"}, "bench%d: int = %s\n", "is not assignable"}
}

// rust's complaint is the compiler's. rust-analyzer words its own otherwise.
func rust() language {
	return language{"rust-analyzer", []string{"rust-analyzer"}, "pub const BENCH%d: i32 = %s;\n", "mismatched types"}
}

// codebase is a project on disk, with a symbol to ask about.
type codebase struct {
	language
	dir             string
	library, symbol string // the file that is edited, which declares the symbol
	user            string // a file that uses it
	uses            int    // at least
	original        string // the library before any edit
	edits           *int   // shared by all copies, which also share the server's cache on disk
}

// provide puts a language's server on the PATH of everything that the run starts.
func (r *run) provide(l language) {
	// With every cache empty, a large project's first answer can outlast the usual limit on a busy machine.
	r.write(filepath.Join(r.home, ".linco", "lsp.json"), []byte(`{"version": 1, "diagnostics": {"requestTimeoutMs": 60000}}`))
	link := func(target, name string) {
		if err := os.Symlink(target, filepath.Join(r.shared, name)); !os.IsExist(err) {
			r.check(err)
		}
	}
	if l.id == "rust-analyzer" { // it has no recipe, and must match the compiler beside it
		if _, err := os.Stat("/usr/bin/rust-analyzer"); err != nil {
			r.Fatalf("this needs Debian's packages rust-web-analyzer, rust-web-src and cargo-web")
		}
		link("/usr/bin/rust-analyzer", l.command[0])
		return
	}
	server, err := servers.Install(context.Background(), l.id)
	r.check(err)
	link(server, l.command[0])
	tool := map[string]string{"gopls": "go", "typescript": "node", "pyright": "node"}[l.id]
	path, err := exec.LookPath(tool)
	r.check(err)
	link(path, tool)
	r.write(filepath.Join(r.home, ".config", "go", "env"), []byte("GOPROXY=off\nGOMODCACHE="+r.goOutput("", "env", "GOMODCACHE")+"\n"))
}

func (r *run) goOutput(dir string, args ...string) string {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	out, err := cmd.Output()
	r.check(err)
	return strings.TrimSpace(string(out))
}

func (r *run) codebase(name string, c codebase, files map[string]string) *codebase {
	r.provide(c.language)
	c.dir, c.edits = filepath.Join(r.home, "work", name), new(int)
	for name, content := range files {
		r.write(filepath.Join(c.dir, name), []byte(content))
	}
	c.original = r.read(c.path(c.library))
	return &c
}

// smallGo is a library and a package of files that each use it once.
func (r *run) smallGo(name string, users int) *codebase {
	files := map[string]string{"go.mod": "module shop\n\ngo 1.22\n", "lib/lib.go": "package lib\n\nfunc Price() int { return 1 }\n"}
	for i := range users {
		files[fmt.Sprintf("use/use%d.go", i)] = fmt.Sprintf("package use\n\nimport \"shop/lib\"\n\nvar Use%d int = lib.Price()\n", i)
	}
	return r.codebase(name, codebase{language: golang(), library: "lib/lib.go", symbol: "Price", user: "use/use0.go", uses: users}, files)
}

func (r *run) smallTypeScript(name string, users int) *codebase {
	files := map[string]string{"tsconfig.json": `{"compilerOptions": {"strict": true}}`, "lib.ts": "export function Price() { return 1; }\n"}
	for i := range users {
		files[fmt.Sprintf("use%d.ts", i)] = fmt.Sprintf("import { Price } from \"./lib\";\n\nexport const use%d: number = Price();\n", i)
	}
	return r.codebase(name, codebase{language: typescript(), library: "lib.ts", symbol: "Price", user: "use0.ts", uses: users}, files)
}

func (r *run) smallPython(name string, users int) *codebase {
	files := map[string]string{"pyproject.toml": "", "lib.py": "def price() -> int:\n    return 1\n"}
	for i := range users {
		files[fmt.Sprintf("use%d.py", i)] = fmt.Sprintf("from lib import price\n\nuse%d: int = price()\n", i)
	}
	return r.codebase(name, codebase{language: python(), library: "lib.py", symbol: "price", user: "use0.py", uses: users}, files)
}

func (r *run) smallRust(name string, users int) *codebase {
	files := map[string]string{
		"Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs": "pub mod prices;\n", "src/prices.rs": "pub fn price() -> i32 { 1 }\n",
	}
	for i := range users {
		files["src/lib.rs"] += fmt.Sprintf("pub mod use%d;\n", i)
		files[fmt.Sprintf("src/use%d.rs", i)] = "pub fn total() -> i32 { crate::prices::price() }\n"
	}
	return r.codebase(name, codebase{language: rust(), library: "src/prices.rs", symbol: "price", user: "src/use0.rs", uses: users}, files)
}

func (r *run) realGo(name string) *codebase {
	dir := filepath.Join(r.home, "work", name)
	r.check(os.CopyFS(dir, os.DirFS(r.goOutput("", "list", "-m", "-f", "{{.Dir}}", realModule))))
	r.goOutput(dir, "mod", "download")
	lines := 0
	r.check(filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		if filepath.Ext(path) == ".go" {
			lines += strings.Count(r.read(path), "\n")
		}
		return err
	}))
	if lines < 50_000 {
		r.Fatalf("%s has only %d lines", realModule, lines)
	}
	return r.codebase(name, codebase{language: golang(), library: "mcp/server.go", symbol: "NewServer", user: "examples/server/hello/main.go", uses: 100}, nil)
}

func (r *run) read(path string) string {
	data, err := os.ReadFile(path)
	r.check(err)
	return string(data)
}

func (c *codebase) path(name string) string { return filepath.Join(c.dir, name) }

// edit gives the library a content that no server has seen, with or without a type error, and returns it.
func (c *codebase) edit(r *run, wrong bool) string {
	*c.edits++
	value := "1"
	if wrong {
		value = `"text"`
	}
	content := c.original + fmt.Sprintf(c.declare, *c.edits, value)
	r.write(c.path(c.library), []byte(content))
	return content
}

// use returns where the symbol is first called, counting from 0.
func (c *codebase) use(r *run) (line, character int) {
	before, _, found := strings.Cut(r.read(c.path(c.user)), c.symbol+"(")
	if !found {
		r.Fatalf("%s does not call %s", c.user, c.symbol)
	}
	return strings.Count(before, "\n"), len(before) - 1 - strings.LastIndex(before, "\n")
}
