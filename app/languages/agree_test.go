package languages_test

import (
	"path/filepath"
	"testing"
	"unicode/utf8"

	"linco-tray/bridge/paths"
	"linco-tray/bridge/render"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
)

// lsp may not import bridge, so each wraps the standard library for these two jobs. They must not drift apart.

func FuzzLSPAndBridgeAgreeOnWhatIsInAFolder(f *testing.F) {
	for _, path := range []string{"", "/", "/shop", "/shop/a", "/shop2", "/shop/../a", "/shop/..a", "a"} {
		f.Add("shop", path)
	}
	f.Fuzz(func(t *testing.T, dir, path string) {
		dir = "/" + dir
		want, inside := paths.Relative(path, dir)
		if got, ok := disk.Rel(dir, path); ok != inside || ok && got != filepath.ToSlash(want) {
			t.Errorf("%q in %q: lsp says %q, %t, and bridge %q, %t", path, dir, got, ok, want, inside)
		}
	})
}

func FuzzLSPAndBridgeAgreeOnWhereATextIsCut(f *testing.F) {
	for limit := range uint8(12) {
		f.Add("aé€😀", limit)
	}
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		want := render.Head(text, int(limit))
		if want != text {
			want += "…"
		}
		if got := fault.Cut(text, int(limit)); got != want && utf8.ValidString(text) {
			t.Errorf("%q at %d: lsp gives %q, and bridge %q", text, limit, got, want)
		}
	})
}
