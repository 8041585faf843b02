package lsp_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// wantPlaces checks a search's whole answer, which must be beyond doubt.
func (w *world) wantPlaces(tool, file, symbol, want string) {
	w.Helper()
	r := w.call(tool, object{"filePath": file, "symbol": symbol})
	var got []string
	for _, p := range append(r.References, r.Callers...) {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%s:%d@%s", p.Path, p.Line, p.Caller), "@"))
	}
	if strings.Join(got, " ") != want || r.Unconfirmed != nil {
		w.Errorf("%s of %s should be %s: %s", tool, symbol, want, r.raw)
	}
}

const smallLibrary = `{"compilerOptions": {"lib": ["es5"], "module": "commonjs", "strict": true, "jsx": "preserve"}}`

func TestARenameGoesThroughAReExport(t *testing.T) {
	marked := files{
		"tsconfig.json": smallLibrary, "a.ts": "export function @oldName() {}\n", "index.ts": "export { @oldName } from './a'\n",
		"use.ts":   "import { @oldName } from './index'\n@oldName()\n",
		"view.tsx": "import { @oldName } from './index'\nexport const v = <a onClick={@oldName} />\n",
		"alias.ts": "import { @oldName as mine } from './index'\nimport * as all from './index'\nmine()\nall.@oldName()\n",
		"apart.ts": "export function oldName() {}\noldName()\n",
	}
	w := newWorld(t, nil, setup{})
	w.install("typescript")
	for _, from := range []string{"a.ts", "index.ts", "use.ts"} {
		w.writeAll(unmarked(marked))
		w.wantRenamed(marked, from, "oldName", "newName")
	}
	w.write("keys.ts", "import { newName } from './index'\nexport const o = { newName }\no.newName()\n")
	w.rename(object{"filePath": "use.ts", "line": 2, "symbol": "newName", "newName": "last"})
	need.Equal(t, w.read("keys.ts"), "import { last } from './index'\nexport const o = { newName: last }\no.newName()\n", "an object keeps its key")
	w.rename(object{"filePath": "keys.ts", "line": 3, "symbol": "newName", "newName": "key"})
	need.Equal(t, w.read("keys.ts"), "import { last } from './index'\nexport const o = { key: last }\no.key()\n")
	w.write("keys.ts", "import { last } from './index'\nexport const o = { last }\no.last()\n")
	w.rename(object{"filePath": "keys.ts", "line": 3, "symbol": "last", "newName": "key"})
	need.Equal(t, w.read("keys.ts"), "import { last } from './index'\nexport const o = { key: last }\no.key()\n", "a key is renamed without its value")
}

func TestARenameReachesPackagesThatImportBuiltFiles(t *testing.T) {
	marked := files{
		".git/HEAD": "", ".gitignore": "dist\nnode_modules\n",
		"money/src/index.ts":    "export function @tally() { return 1 }\nexport class Coin {\n  @worth = 1\n}\nexport class Note {\n  worth = 2\n}\n",
		"money/dist/index.d.ts": "export declare function tally(): number;\nexport declare class Coin {\n    worth: number;\n}\nexport declare class Note {\n    worth: number;\n}\n",
		"kit/src/index.ts":      "export * from 'money'\n", "kit/dist/index.d.ts": "export * from 'money';\n",
		"web/src/index.ts": "import { @tally, Coin, Note } from 'kit'\nexport function page() {\n  return @tally() + new Coin().@worth + new Note().worth\n}\n",
	}
	for _, name := range []string{"money", "kit", "web"} {
		marked[name+"/package.json"] = `{"name": "` + name + `", "types": "dist/index.d.ts"}`
		marked[name+"/tsconfig.json"] = strings.Replace(smallLibrary, "{", `{"include": ["src"], `, 1)
	}
	w := newWorld(t, unmarked(marked), setup{})
	need.Must(t, os.Mkdir(w.path("node_modules"), 0o700))
	if os.Symlink("../money", w.path("node_modules/money")) != nil || os.Symlink("../kit", w.path("node_modules/kit")) != nil {
		need.Missing(t, "the right to make symbolic links")
	}
	w.install("typescript")
	w.wantPlaces("lsp_references", "money/src/index.ts", "tally", "web/src/index.ts:1 web/src/index.ts:3")
	w.wantPlaces("lsp_callers", "money/src/index.ts", "tally", "web/src/index.ts:3@page")
	for _, c := range [][2]string{{"money/src/index.ts", "tally"}, {"web/src/index.ts", "tally"}, {"web/src/index.ts", "worth"}} {
		w.writeAll(unmarked(marked))
		w.wantRenamed(marked, c[0], c[1], "other")
	}
	w.writeAll(unmarked(marked))
	w.write("web/src/keys.ts", "import { Coin } from 'kit'\nconst { worth } = new Coin()\nexport const double = worth * 2\n")
	need.Has(t, w.rename(object{"filePath": "money/src/index.ts", "symbol": "Coin.worth", "newName": "value"}).raw, `"applied"`, "Build the packages again")
	need.Has(t, w.read("web/src/keys.ts"), "const { value: worth } = new Coin()\nexport const double = worth * 2")
}

func TestCommonJSExportsAreFollowed(t *testing.T) {
	w := newWorld(t, nil, setup{})
	w.install("typescript")
	for _, exports := range []string{"module.exports = { @tally }", "module.exports = { @tally, rate: 1 }", "exports.@tally = @tally"} {
		marked := files{
			"package.json": "{}", "lib.js": "function @tally() { return 1 }\n" + exports + "\n",
			"one.js": "const { @tally } = require('./lib')\nfunction one() {\n  return @tally()\n}\n",
			"two.js": "const lib = require('./lib')\nlib.@tally()\n",
		}
		w.writeAll(unmarked(marked))
		w.wantPlaces("lsp_callers", "lib.js", "tally", "one.js:3@one two.js:2@two.js")
		for _, from := range []string{"lib.js", "one.js", "two.js"} {
			w.writeAll(unmarked(marked))
			w.wantRenamed(marked, from, "tally", "total")
		}
	}
	for _, exports := range []string{"module.exports = { @tally: inner }", "exports.@tally = inner"} {
		marked := files{
			"lib.js": "function inner() { return 1 }\n" + exports + "\n",
			"one.js": "const { @tally } = require('./lib')\n@tally()\n", "two.js": "const lib = require('./lib')\nlib.@tally()\n",
		}
		for _, from := range []string{"lib.js", "two.js"} {
			w.writeAll(unmarked(marked))
			w.wantRenamed(marked, from, "tally", "total")
		}
	}
	w.writeAll(files{"lib.js": "const all = { tally() {} }\nmodule.exports = all\n", "one.js": "const { tally } = require('./lib')\ntally()\n", "two.js": ""})
	w.rename(object{"filePath": "lib.js", "symbol": "tally", "newName": "total"})
	need.Equal(t, w.read("one.js"), "const { total: tally } = require('./lib')\ntally()\n")
}

func TestAScriptRenameDoubtsWhatFitsByItsShape(t *testing.T) {
	w := newWorld(t, files{
		"tsconfig.json": smallLibrary,
		"lib.ts": "export interface Priced { price(): number }\nexport function sum(p: Priced) { return p.price() }\n" +
			"export class Base {\n  size2() {}\n}\nexport const point = { line: 1 }\npoint.line\nexport function fee(fee2: number) {\n  return fee\n}\n",
		"book.ts": "import { Base } from './lib'\nexport class Book extends Base {\n  price() { return 1 }\n  size() {}\n}\n",
		"use.ts":  "import { sum, point } from './lib'\nimport { Book } from './book'\nsum(new Book())\ndeclare const equal: any\nequal(point, { line: 1 })\n",
		"old.js":  "function A() {}\nA.prototype.walk = function () {}\nnew A().walk()\nfunction B() {}\nB.prototype.walk = function () {}\nnew B().walk()\n",
	}, setup{})
	w.install("typescript")
	w.wantLeftOver("lib.ts", "price", "use.ts:3")
	w.wantLeftOver("book.ts", "price", "use.ts:3")
	w.wantLeftOver("book.ts", "size", "lib.ts:4")
	w.wantLeftOver("lib.ts", "line", "use.ts:5")
	w.wantLeftOver("lib.ts", "fee", "lib.ts:8")
	r := w.call("lsp_rename", object{"filePath": "old.js", "line": 2, "symbol": "walk", "newName": "run"})
	need.Equal(t, r.LeftOver.Places, []string{"old.js:5"})
}
