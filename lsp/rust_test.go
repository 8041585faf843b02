package lsp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
)

func rustWorkspace(t *testing.T) *world {
	need.Slow(t)
	manifest := "[package]\nname = %q\nversion = \"0.1.0\"\nedition = \"2021\"\n"
	w := newWorld(t, files{
		"Cargo.toml": "[workspace]\nmembers = [\"tool\", \"part\"]\nresolver = \"2\"\n", "Cargo.lock": "version = 4\n",
		"tool/Cargo.toml": fmt.Sprintf(manifest, "tool"), "tool/src/main.rs": "fn main() {}\n",
		"part/Cargo.toml": fmt.Sprintf(manifest, "part"), "part/src/lib.rs": "",
	}, setup{env: debianRust})
	needRust(w)
	return w
}

// Only the compiler finds this error.
const borrowedTooLong = "pub fn f@() -> &'static i32 { let short@ = 1; &short@ }\n"

func TestACheckOfOneRustProgramVouchesForNoOtherPackage(t *testing.T) {
	for _, settings := range []files{nil, {"rust-analyzer.toml": ""}} {
		w := rustWorkspace(t)
		w.writeAll(settings)
		w.wantClean("part/src/lib.rs", "at first")
		w.write("part/src/lib.rs", numbered(borrowedTooLong, 1))
		w.errorsIn("tool/src/main.rs")
		w.wantBroken("part/src/lib.rs", "short1", fmt.Sprint("with ", settings))
	}
}

func TestNoRustAnswerIsStaleAfterAnAbandonedCheckOrAReload(t *testing.T) {
	w, random := rustWorkspace(t), rand.New(rand.NewPCG(1, 2))
	// A wait for quiet would now outlast the test.
	w.settings(object{"network": "offline", "diagnostics": object{"requestTimeoutMs": 60000, "pushGraceMs": 30000, "pullGraceMs": 60000}})
	const lib = "part/src/lib.rs"
	w.wantClean(lib, "at first")
	for i := range 20 {
		w.write(lib, numbered("pub fn sound@() {}\n", i))
		if i%5 == 0 { // a new target makes it load the workspace again
			w.write(numbered("part/examples/e@.rs", i), "fn main() {}\n")
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(150))*time.Millisecond)
		_, _ = w.client.Call(ctx, "lsp_diagnostics", json.RawMessage(`{"filePath": "`+lib+`"}`))
		cancel()
		w.write(lib, numbered(borrowedTooLong, i))
		w.wantBroken(lib, fmt.Sprint("short", i, "`"), fmt.Sprint("round ", i))
	}
}

func TestTheRustCompilerOverrulesTheServersOwnErrors(t *testing.T) {
	w := rustWorkspace(t)
	w.write("part/src/lib.rs", "pub fn f(text: &str) -> Vec<u8> {\n    let mut bytes = text.as_bytes().to_vec();\n"+
		"    for byte in &mut bytes {\n        *byte = 1;\n    }\n    bytes\n}\n")
	w.wantClean("part/src/lib.rs", "which cargo check accepts")
	w.write("part/src/lib.rs", "pub fn f() { let fixed = 1; fixed = 2; }\n")
	w.wantBroken("part/src/lib.rs", "fixed", "which it does not")
}

func TestARustRenameReachesDocumentationTestsAndAnInnerWorkspace(t *testing.T) {
	need.Slow(t)
	marked := files{
		"Cargo.toml": "[package]\nname = \"my-shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "Cargo.lock": "version = 4\n",
		"README.md":  "The price:\n\n```rust\nmy_shop::cart::Cart { @count: 1 }.@price();\n```\n\n```sh\nprice\n```\n",
		"src/lib.rs": "#![doc = include_str!(\"../README.md\")]\npub mod cart;\n",
		"src/cart.rs": "\uFEFFpub struct Cart { pub @count: i32 }\r\nimpl Cart {\r\n    /// The price.\r\n    /// ```\r\n    /// # use my_shop::cart::*;\r\n" +
			"    /// let price = Cart { @count: 1 }.@price(); // price\r\n    /// let _ = (\"price\", price);\r\n    /// ```\r\n" +
			"    pub fn @price(&self) -> i32 { self.@count }\r\n}\r\n",
		"fuzz/Cargo.toml":  "[package]\nname = \"fuzz\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\nmy-shop = { path = \"..\" }\n[workspace]\n",
		"fuzz/src/main.rs": "fn main() { my_shop::cart::Cart { @count: 1 }.@price(); }\n",
	}
	w := newWorld(t, unmarked(marked), setup{env: debianRust})
	needRust(w)
	w.wantClean("src/cart.rs", "at first") // and each server has written its Cargo.lock
	w.wantClean("fuzz/src/main.rs", "at first")
	for _, name := range []string{"price", "count"} {
		w.writeAll(unmarked(marked))
		w.wantRenamed(marked, "src/cart.rs", name, "other")
		for _, args := range [][]string{{"test", "--doc"}, {"check", "--manifest-path=fuzz/Cargo.toml"}} {
			cmd := exec.Command("/usr/bin/cargo", args...)
			cmd.Dir, cmd.Env = w.dir, append(os.Environ(), debianRust...)
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("without %s: %s", name, output)
			}
		}
	}
	w.write("src/lib.rs", "/// ```\n/// unknown().tax();\n/// ```\npub struct S;\nimpl S { pub fn tax(&self) {} }\n")
	w.wantLeftOver("src/lib.rs", "tax", "src/lib.rs:2")
}

func TestRustsStandardMacrosExpandWithoutADownload(t *testing.T) {
	need.Slow(t)
	marked := files{
		"Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/main.rs": "struct Cart;\nimpl Cart { fn @price(&self) -> i32 { 1 } }\n" +
			"fn main() {\n    let carts = vec![Cart];\n    assert_eq!(carts[0].@price(), 1);\n    println!(\"{}\", Cart.@price());\n}\n",
	}
	w := newWorld(t, unmarked(marked), setup{env: append([]string{"CARGO_HOME=" + t.TempDir()}, debianRust...)})
	needRust(w)
	w.wantClean("src/main.rs", "at first")
	need.Has(t, w.call("lsp_definition", object{"filePath": "src/main.rs", "line": 5, "symbol": "assert_eq"}).raw, `"packagePath":"core/src/macros/mod.rs"`)
	w.wantRenamed(marked, "src/main.rs", "price", "cost")
}

func TestARustRenameStartsAtAnImportAndTellsFieldsFromMethods(t *testing.T) {
	need.Slow(t)
	marked := files{
		"Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs": "pub mod @prelude { pub use crate::Cart; }\npub struct Cart { pub price: i32 }\nimpl Cart { pub fn @price(&self) {} }\n" +
			"#[cfg(windows)]\nfn f(c: Cart) -> Cart { Cart { price: c.price } }\n",
		"src/main.rs": "use shop::@prelude::*;\nfn main() { Cart { price: 1 }.@price() }\n",
	}
	w := newWorld(t, unmarked(marked), setup{env: debianRust})
	needRust(w)
	w.wantClean("src/main.rs", "at first")
	w.wantRenamed(marked, "src/main.rs", "prelude", "all")
	w.writeAll(unmarked(marked))
	w.rename(object{"filePath": "src/lib.rs", "line": 3, "symbol": "price", "newName": "cost"})
	need.Has(t, w.read("src/main.rs"), "Cart { price: 1 }.cost()")
	w.write("src/main.rs", "#[cfg(windows)]\nfn f(c: shop::Cart) { c.cost() }\nfn main() {}\n")
	w.wantLeftOver("src/lib.rs", "cost", "src/main.rs:2")
}

func TestRustShorthandsInMacrosAndTraitMethods(t *testing.T) {
	need.Slow(t)
	w := newWorld(t, files{
		"Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/main.rs": "struct Book { pages: i32 }\ntrait Priced { fn price(&self); }\nimpl Priced for Book { fn price(&self) {} }\n" +
			"fn sell(item: &dyn Priced) { item.price() }\nfn main() {\n    let pages = 5;\n    let _ = vec![Book { pages }];\n}\n",
	}, setup{env: debianRust})
	needRust(w)
	w.wantClean("src/main.rs", "at first")
	need.Has(t, w.call("lsp_references", object{"filePath": "src/main.rs", "line": 3, "symbol": "price"}).raw, "item.price()")
	need.Has(t, w.call("lsp_rename", object{"filePath": "src/main.rs", "line": 6, "symbol": "pages", "newName": "n"}).raw, "src/main.rs:7: The rename would cause an error")
	w.rename(object{"filePath": "src/main.rs", "line": 1, "symbol": "pages", "newName": "length"})
	need.Has(t, w.read("src/main.rs"), "Book { length: pages }")
}
