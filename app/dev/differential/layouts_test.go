package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/servers"
)

type files = map[string]string

// generate writes a project. Each layout is a small shop that checks its own sums when it runs.
func generate(t *testing.T, content files) string {
	dir := t.TempDir()
	for name, text := range content {
		need.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		need.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func install(t *testing.T, id string) string {
	path, err := servers.Install(t.Context(), id)
	need.Must(t, err)
	return path
}

func goModules(t *testing.T) project {
	install(t, "gopls")
	return project{sources: []string{"*.go"}, check: "go build -o /dev/null ./money ./shop", test: "go run ./shop", dir: generate(t, files{
		"go.work": "go 1.24\n\nuse (\n\t./money\n\t./shop\n)\n", "money/go.mod": "module ex/money\n\ngo 1.24\n", "shop/go.mod": "module ex/shop\n\ngo 1.24\n",
		"money/money.go": `package money

type Priced interface {
	Price() int
}

func Total(items ...Priced) (sum int) {
	for _, item := range items {
		sum += item.Price()
		if taxed, ok := item.(interface{ Tax() int }); ok {
			sum += taxed.Tax()
		}
	}
	return sum
}
`,
		"shop/shop.go": `package main

import "ex/money"

type Book struct{ pages int }

func (book Book) Price() int { return book.pages }
func (book Book) Tax() int   { return 2 }

func main() {
	if money.Total(Book{pages: 5}) != 7 {
		panic("wrong")
	}
}
`})}
}

func builtPackages(t *testing.T) project {
	tsc := "node '" + filepath.Join(install(t, "typescript"), "../../../typescript/bin/tsc") + "'"
	content := files{
		".gitignore": "dist\nnode_modules\n*.tsbuildinfo\n",
		"money/src/index.ts": `export { tally } from './sum'
export interface Priced { price(): number; label?: string }
export class Coin implements Priced {
  constructor(public worth: number) {}
  price() { return this.worth }
}
`,
		"money/src/sum.ts": `import type { Priced } from './index'
export function tally(items: Priced[]) {
  let sum = 0
  for (const item of items) sum += item.price()
  return sum
}
`,
		"kit/src/index.ts": "export * from 'money'\nexport const shipping = 3\n",
		"web/src/index.ts": `import { tally, Coin, shipping } from 'kit'
import * as kit from 'kit'
class Book {
  price() { return 5 }
}
const { worth } = new Coin(2)
const tools = { tally, shipping }
if (tools.tally([new Book()]) + kit.tally([new Coin(1)]) + worth + tools.shipping !== 11) throw new Error('wrong')
`}
	for _, name := range []string{"money", "kit", "web"} {
		content[name+"/package.json"] = `{"name": "` + name + `", "main": "dist/index.js", "types": "dist/index.d.ts"}`
		content[name+"/tsconfig.json"] = `{"include": ["src"], "compilerOptions":
			{"strict": true, "declaration": true, "module": "commonjs", "outDir": "dist", "lib": ["es5"], "types": [], "skipLibCheck": true}}`
	}
	dir := generate(t, content)
	need.Must(t, os.Mkdir(filepath.Join(dir, "node_modules"), 0o700))
	for _, name := range []string{"money", "kit"} {
		if os.Symlink("../"+name, filepath.Join(dir, "node_modules", name)) != nil {
			need.Missing(t, "the right to make symbolic links")
		}
	}
	return project{dir: dir, sources: []string{"*.ts"}, test: "node web/dist",
		build: tsc + " -b --force money kit web > node_modules/errors; true", check: "! grep error node_modules/errors"}
}

func commonJS(t *testing.T) project {
	install(t, "typescript")
	return project{sources: []string{"*.js"}, lax: true, check: "for f in *.js; do node --check $f || exit; done", test: "node main.js", dir: generate(t, files{
		"package.json": "{}",
		"sum.js": `function tally(items) {
  return items.reduce((sum, item) => sum + item, 0)
}
const rate = 2
module.exports = { tally, rate, currency: 'EUR' }
`,
		"cart.js": `const { tally } = require('./sum')
class Cart {
  constructor() { this.items = [1, 2] }
  total() { return tally(this.items) }
}
exports.Cart = Cart
`,
		"main.js": `const sum = require('./sum')
const { Cart } = require('./cart')
if (new Cart().total() * sum.rate + sum.tally([4]) + sum.currency !== '10EUR') throw new Error('wrong')
`})}
}

func pythonPackage(t *testing.T) project {
	install(t, "pyright")
	need.Program(t, "python3", "python3")
	return project{sources: []string{"*.py"}, lax: true, check: "python3 -B -c 'import shop.book'", test: "python3 -B main.py", dir: generate(t, files{
		"pyproject.toml": "", "shop/__init__.py": "from .item import Item\n\n__all__ = ['Item']\n",
		"shop/item.py": `class Item:
    rate = 1

    def __init__(self, cost: int):
        self.cost = cost

    def tax(self, extra: int = 0):
        return extra

    def price(self):
        return self.cost * self.rate + self.tax(extra=1)
`,
		"shop/book.py": `from . import Item


class Book(Item):
    rate = 2

    def __init__(self):
        super().__init__(cost=1)
        self.cost = 5

    def tax(self, extra: int = 0):
        return 3 + extra
`,
		"main.py": "from shop.book import Book\n\nassert Book().price() == 14\n",
	})}
}

func cppLibrary(t *testing.T) project {
	need.Slow(t)
	need.Program(t, "clangd-19", "clangd-19")
	need.Program(t, "g++", "g++")
	return project{sources: []string{"*.cpp", "*.h"}, check: "g++ -Werror=return-type -o out *.cpp", test: "./out", dir: generate(t, files{
		".gitignore": "out\n.cache\n",
		"item.h":     "#pragma once\nstruct Item {\n  virtual int price() const { return 1; }\n};\nint total(const Item &item, int count);\n",
		"item.cpp":   "#include \"item.h\"\nint total(const Item &item, int count) {\n  return item.price() * count;\n}\n",
		"shop.cpp": "#include \"item.h\"\nstruct Book : Item {\n  int pages = 5;\n  int price() const { return pages; }\n};\n" +
			"int main() {\n  return total(Book(), 2) != 10;\n}\n",
	})}
}

func rustWorkspace(t *testing.T) project {
	need.Slow(t)
	if _, err := os.Stat("/usr/bin/rust-analyzer"); err != nil {
		need.Missing(t, "rust-analyzer (packages rust-web-analyzer, rust-web-src and cargo-web)")
	}
	t.Setenv("PATH", "/usr/bin:/bin")
	const manifest = "[package]\nname = \"@\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"
	return project{sources: []string{"*.rs"}, check: "cargo check -q", test: "cargo run -q", dir: generate(t, files{
		".gitignore": "target\n", "Cargo.toml": "[workspace]\nmembers = [\"money\", \"shop\"]\nresolver = \"2\"\n",
		"money/Cargo.toml": strings.ReplaceAll(manifest, "@", "money"),
		"shop/Cargo.toml":  strings.ReplaceAll(manifest, "@", "shop") + "[dependencies]\nmoney = { path = \"../money\" }\n",
		"money/src/lib.rs": "pub trait Priced {\n    fn price(&self) -> i32;\n}\npub fn total(item: &dyn Priced, count: i32) -> i32 {\n    item.price() * count\n}\n",
		"shop/src/main.rs": "use money::{total, Priced};\nstruct Book {\n    pages: i32,\n}\nimpl Priced for Book {\n    fn price(&self) -> i32 { self.pages }\n}\n" +
			"fn main() {\n    let pages = 5;\n    assert_eq!(total(&Book { pages }, 2), 10);\n}\n",
	})}
}
