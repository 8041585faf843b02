package lsp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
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
