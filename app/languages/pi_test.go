//go:build linux

package languages_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
)

func TestPiInATerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	m := u.withAgent("pi")
	u.Run("trust", u.project)
	u.Run("pi", "install")
	pi := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), pinned.Must(t, pinned.Pi), args...)
		cmd.Env, cmd.Dir = u.Env, u.project
		return cmd
	}

	// With no app, and ending by itself.
	script := m.Script(model.Tool("lsp_definition", priceInCart()), model.Tool("lsp_hover", object{"filePath": "gone.go", "symbol": "x"}), model.Write("wrong.go", broken))
	if out, err := pi("--print", script).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	need.Has(t, seen(t, m, script), `"path":"price.go"`, "file_not_found", "wrong.go:3:17", complaint)
	u.waitServers("the server has ended with Pi")

	// With the app, and showing what a person would be shown.
	u.Start()
	cmd := pi("--mode", "rpc")
	in, err := cmd.StdinPipe()
	need.Must(t, err)
	out, err := cmd.StdoutPipe()
	need.Must(t, err)
	need.Must(t, cmd.Start())
	defer time.AfterFunc(need.Patience, func() { _ = cmd.Process.Kill() }).Stop()
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, 16<<20)
	notice := func(prompt string) string {
		need.Must(t, json.NewEncoder(in).Encode(object{"type": "prompt", "message": prompt}))
		for lines.Scan() {
			if line := gjson.Parse(lines.Text()); line.Get("method").Str == "notify" {
				return line.Get("message").Str
			}
		}
		t.Fatalf("Pi showed nothing after %q", prompt)
		return ""
	}
	need.Has(t, notice("/lsp warmup gopls"), "gopls is running.")
	u.waitServers("Pi shares the app's server", u.PID())
	need.Has(t, notice(m.Script(model.Write("worse.go", strings.ReplaceAll(broken, "Wrong", "Worse")))), "1 error remains", "in worse.go")
	in.Close()
	need.Must(t, cmd.Wait())
}

func TestPiInstallRemoveAndStatus(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Env = append(u.Env, "PI_CODING_AGENT_DIR=~/elsewhere")
	expect := func(verb string, code int, words ...string) {
		t.Helper()
		out, got := u.Try("pi", verb)
		if need.Has(t, out, words...); got != code {
			t.Errorf("pi %s exited with %d:\n%s", verb, got, out)
		}
	}
	u.Write("elsewhere/settings.json", `{"packages": ["npm:pi-lsp-manager"]}`)
	// Every key that pi-lsp-manager's global file has.
	theirs := u.Write("elsewhere/pi-lsp-manager.json", `{
		"version": 1, "network": "offline", "autoInstall": false, "postEditDiagnostics": true, "pythonInterpreter": "/usr/bin/python3",
		"diagnostics": {"pushGraceMs": 4000, "settleMs": 40, "pullGraceMs": 200, "requestTimeoutMs": 60000, "excludeDirectories": ["made"]},
		"servers": {
			"vue": {"enabled": false}, "gopls": {"enabled": false}, "typescript": {"autoInstall": false, "priority": 5},
			"own-go": {
				"enabled": true, "autoInstall": false, "priority": 70, "command": "gopls", "args": [], "env": {"GOFLAGS": "-mod=mod"},
				"initialization": {}, "extensions": [".go"], "languageIds": ["go"], "languageIdByExtension": {".go": "go"},
				"roles": ["diagnostics", "semantic", "mutation"], "diagnostics": {"pushGraceMs": 3000, "settleMs": 30, "pullGraceMs": 100}
			}
		}}`)

	expect("status", 1, "not installed")
	expect("install", 0, "Installed", "pi remove", "copy "+theirs)
	expect("status", 0, "up to date")
	file := filepath.Join(u.UserHome, "elsewhere", "extensions", "linco-tray.js")
	installed, err := os.ReadFile(file)
	need.Must(t, err)
	need.Must(t, os.WriteFile(file, append(installed, "// older"...), 0o600))
	expect("status", 1, "another version")
	expect("remove", 0)
	expect("status", 1, "not installed")
	need.Must(t, os.WriteFile(file, []byte("// mine"), 0o600))
	expect("install", 1, "left alone")
	expect("remove", 1, "left alone")

	need.Must(t, os.MkdirAll(u.Home, 0o700))
	need.Must(t, os.Rename(theirs, filepath.Join(u.Home, "lsp.json")))
	u.Run("trust", u.project)
	out, _ := u.lsp("", 0, "policy")
	need.Has(t, out, "Network: offline", "push 4s", " made")
	out, _ = u.lsp("", 0, "definition", "cart.go:3", "Price")
	need.Has(t, out, "price.go:4:6")
}
