package lsp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp/fault"
)

func TestASymbolIsFoundByItsNameAlone(t *testing.T) {
	w := newWorld(t, files{
		"api/go.mod":        "module ex\n\ngo 1.24\n",
		"api/cart.go":       "package api\n\nimport \"strings\"\n\ntype Cart struct{}\n\n// Title names it.\nfunc (*Cart) Title() string {\n\treturn strings.ToTitle(\"a\")\n}\n\nfunc Subtitle() {}\n",
		"web/tsconfig.json": smallLibrary, "web/page.ts": "export class Page {\n  Title() {\n    return 1\n  }\n}\n",
		"tools/make.py": "def Title():\n    return 1\n\ndef other(): ...\n", "data.json": `{"Title": 1}`,
	}, setup{})
	w.install("gopls", "typescript", "pyright")
	list := func(args object) (all []string) {
		r := w.call("lsp_symbols", args)
		need.Equal(t, r.Unconfirmed, nil)
		for _, s := range gjson.Get(r.raw, "symbols").Array() {
			all = append(all, strings.TrimSpace(fmt.Sprintf("%s %s:%s %s%s", s.Get("kind"), s.Get("path"), s.Get("line"), s.Get("packagePath"), s.Get("body"))))
		}
		return all
	}
	all := list(object{"query": "Title"})
	need.Equal(t, all[:min(4, len(all))], []string{"method api/cart.go:8", "function tools/make.py:1", "method web/page.ts:2", "function api/cart.go:12"})
	need.Has(t, strings.Join(all[min(4, len(all)):], "\n"), "function <external>:", " strings/strings.go")
	need.Equal(t, list(object{"query": "Cart.Title", "includeBody": true}),
		[]string{"method api/cart.go:8 // Title names it.\nfunc (*Cart) Title() string {\n\treturn strings.ToTitle(\"a\")\n}"})
	need.Equal(t, list(object{"query": "Page.Title", "includeBody": true}), []string{"method web/page.ts:2   Title() {\n    return 1\n  }"})
	need.Equal(t, list(object{"query": "nowhere"}), nil)
	w.wantError("lsp_symbols", object{}, fault.InvalidInput, "Give query")

	found := gjson.Get(w.call("lsp_definition", object{"filePath": "api/cart.go", "symbol": "ToTitle"}).raw, "definitions.0")
	need.Equal(t, found.Get("path").Str+" "+found.Get("packagePath").Str, "<external> strings/strings.go")
	need.Has(t, found.Get("body").Str, "// ToTitle returns", "func ToTitle(s string) string")
}
