//go:build linux

package languages_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"

	"github.com/tidwall/gjson"
)

// lsp runs `linco-tray lsp` in a folder of the project, checks its exit code, and returns what it printed.
func (u *user) lsp(dir string, code int, args ...string) (stdout, stderr string) {
	u.t.Helper()
	var out, errs bytes.Buffer
	cmd := u.Command(append([]string{"lsp"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Join(u.project, dir), &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		u.t.Errorf("lsp %q: %v, want exit code %d\n%s%s", args, err, code, &out, &errs)
	}
	return out.String(), errs.String()
}

func TestQueries(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.put(".git/HEAD", "")
	u.put("pay/pay.go", "package pay\n\nimport \"shop\"\n\ntype Payer interface{ Pay() int }\n\ntype Card struct{}\n\nfunc (Card) Pay() int { return shop.Price() }\n")
	u.put("many.go", "package shop\n\nvar All = []int{\n"+strings.Repeat("\tPrice(),\n", 250)+"}\n")
	u.put("docs/notes.txt", "")
	u.Run("trust", u.project)
	u.Start()

	for _, c := range []struct {
		dir, args string
		code      int
		want      string
	}{
		{"", "diagnostics", 0, ""},
		{"docs", "diagnostics", 3, ""},
		{"", "diagnostics cart.go missing.go", 3, ""},
		{"", "definition cart.go:3:27", 0, "price.go:4:6: func Price() int { return 1 }\n"},
		{"pay", "definition pay.go:9 Price", 0, "../price.go:4:6: func Price() int { return 1 }\n"},
		{"pay", "implementations pay.go Payer", 0, "pay.go:7:6: type Card struct{}\n"},
		{"", "references cart.go Total", 2, ""},
		{"", "references cart.go Total --declaration", 0, "cart.go:3:6: func Total() int { return Price() + Price() }\n"},
		{"", "symbols price.go", 0, "price.go:4:6: function Price\n"},
		{"", "symbols price.go Payer --workspace", 0, "pay/pay.go:5:6: interface Payer"},
		{"", "find Price --body", 0, "price.go:4:6: function Price in shop\n// Price"},
		{"", "callers price.go Price", 0, "cart.go:3:27: in Total: func Total()"},
		{"", "hover price.go Price", 0, "Price is in cents."},
		{"", "definition cart.go:3", 1, ""},
		{"", "definition cart.go:3:0", 1, ""},
		{"", "definition missing.go Price --json", 1, `"code": "invalid_file"`},
		{"", "diagnostics --severity grave", 1, ""},
		{"", "diagnose", 1, ""},
		{"", "", 0, "Running: gopls"},
		{"", "status --json", 0, `"runtime": "active"`},
	} {
		if out, _ := u.lsp(c.dir, c.code, strings.Fields(c.args)...); !strings.Contains(out, c.want) || c.want == "" && out != "" {
			t.Errorf("lsp %s printed %q, want %q", c.args, out, c.want)
		}
	}

	// More than one page of the tool's result.
	if out, _ := u.lsp("", 0, "references", "price.go", "Price"); strings.Count(out, "\n") != 253 {
		t.Errorf("%d references are listed, want 253", strings.Count(out, "\n"))
	}
	out, _ := u.lsp("", 0, "references", "price.go", "Price", "--json")
	if result := gjson.Parse(out); result.Get("references.#").Int() != 253 || result.Get("truncated").Exists() {
		t.Errorf("the JSON is cut: %.200s", out)
	}

	u.put("wrong.go", broken)
	out, summary := u.lsp("pay", 2, "diagnostics", "..", "--severity", "Error")
	need.Has(t, out, "../wrong.go:3:17: error: ", complaint)
	need.Has(t, summary, "1 problem in 5 files.")
}

func TestCommandsWorkWithoutTheApp(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	_, advice := u.lsp("", 4, "diagnostics")
	need.Has(t, advice, "untrusted_project", "linco-tray trust .")
	u.Run("trust", u.project)
	u.put("wrong.go", broken)
	out, _ := u.lsp("", 2, "diagnostics", "wrong.go", "--json")
	need.Has(t, gjson.Get(out, "files.0.servers.0.diagnostics.0.message").Str, complaint)
	_, advice = u.lsp("", 0, "warmup", "gopls")
	need.Has(t, advice, "linco-tray is not running")
	if running := u.servers(u.project); len(running) > 0 {
		t.Error("a server outlived its command")
	}
	out, _ = u.lsp("", 0, "audit")
	need.Has(t, out, "Nothing has been installed.")

	u.Write(".linco/lsp.json", `{"version": 1, "network": "ofline"}`)
	out, _ = u.Try("doctor")
	need.Has(t, out, "FAIL  language servers: ", "network must be")
}

func TestAPersonReadsASentenceAndItsNextStep(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Run("trust", u.project)
	for _, c := range []struct{ settings, args, want string }{
		{``, "install nothing", "No server has such an id. `linco-tray lsp status` lists them. (invalid_input)"},
		{``, "install zls", "zls cannot be installed. There is no recipe for it: put it on your PATH"},
		{``, "install typescript-native", `typescript-native is disabled. Its "enabled" setting in lsp.json`},
		{``, "hover gone.go Price", "There is no such file in the workspace. Check the path. (file_not_found)"},
		{`, "network": "offline"`, "install pyright", "pyright cannot be installed. The network setting is offline. Put the server"},
		{`, "network": "ofline"`, "install pyright", "Language servers are off until linco-tray's lsp.json is corrected: network must be"},
		{`, "servers": {"gopls": {"command": "absent"}}`, "diagnostics price.go", "gopls did not check 1 file. gopls is not installed. Correct its command"},
	} {
		u.Write(".linco/lsp.json", `{"version": 1`+c.settings+`}`)
		code := 1
		if strings.HasPrefix(c.args, "diagnostics") {
			code = 3
		}
		if _, said := u.lsp("", code, strings.Fields(c.args)...); !strings.HasPrefix(said, c.want) {
			t.Errorf("lsp %s said %q, want %q", c.args, said, c.want)
		}
	}
}
