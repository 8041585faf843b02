package lsp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
)

// bareWorld has an empty PATH. An installation therefore fails at once, and shows in the audit.
func bareWorld(t *testing.T, content files) *world {
	return fakeWorld(t, content, setup{env: []string{"PATH=" + t.TempDir()}})
}

func (w *world) triedToInstall() bool { return disk.Exists(w.home, "lsp") }

func TestAnUntrustedProjectIsLeftAlone(t *testing.T) {
	w := bareWorld(t, files{"a.fake": "old", "a.ts": "", ".linco-lsp.json": "broken, which any reader would report"})
	w.trust.refused.Store(true)

	edits := w.Edits()
	edits.Before(t.Context(), w.dir, []string{"a.fake", "a.ts"})
	w.write("a.fake", "error new")
	if report := edits.After(t.Context(), w.dir, []string{"a.fake", "a.ts"}) + edits.Summary(t.Context()); report != "" {
		t.Errorf("post-edit diagnostics ran: %s", report)
	}
	if r := w.call("lsp_status", nil); r.Trusted || r.Problem != "" || !strings.Contains(r.raw, `"servers":[]`) || !strings.Contains(r.raw, `"action"`) {
		t.Errorf("status: %s", r.raw)
	}
	for _, command := range []string{"status", "policy"} {
		if text, _ := w.command(command); strings.Contains(text, "linco-lsp") {
			t.Errorf("%s read the project's settings: %s", command, text)
		}
	}
	if w.trust.asked.Load() != 0 {
		t.Error("merely looking raised the question of trust")
	}
	for _, tool := range lsp.Tools() {
		if tool.Name != "lsp_status" {
			w.wantError(tool.Name, object{"filePath": "missing.ts", "even": "bad arguments"}, fault.Untrusted, "trust")
		}
	}
	if _, err := w.command("warmup", "fake"); !fault.Is(err, fault.Untrusted) {
		t.Errorf("warmup: %v", err)
	}
	if len(w.runner.started()) > 0 || w.triedToInstall() || w.trust.asked.Load() == 0 {
		t.Errorf("started %v, asked %d times", w.runner.started(), w.trust.asked.Load())
	}
	// The one exception gets as far as needing Node.js, which the project's broken settings would have prevented.
	if text, err := w.command("install", "typescript"); !fault.Is(err, fault.InstallFailed) || !strings.Contains(text, "needs node") {
		t.Errorf("install: %s", text)
	}
	w.settings(object{"network": "offline"})
	if text, err := w.command("install", "pyright"); !fault.Is(err, fault.Unavailable) || !strings.Contains(text, "offline") {
		t.Errorf("install against the user's own settings: %s", text)
	}
}

func TestOnlyARequestInstalls(t *testing.T) {
	w := bareWorld(t, files{"a.ts": ""})
	w.call("lsp_status", nil)
	w.call("lsp_diagnostics", object{"servers": []string{"fake"}}) // discovery passes a.ts by
	w.Edits().Before(t.Context(), w.dir, []string{"a.ts"})
	for _, command := range []string{"status", "policy", "audit"} {
		_, err := w.command(command)
		need.Must(t, err)
	}
	if _, err := w.command("warmup", "typescript"); !fault.Is(err, fault.Unavailable) || w.triedToInstall() {
		t.Fatalf("something tried to install, or warmup gave %v", err)
	}
	for range 2 {
		w.wantError("lsp_diagnostics", object{"filePath": "a.ts"}, fault.InstallFailed, "needs node")
	}
	if text, _ := w.command("audit"); strings.Count(text, "typescript (automatic") != 1 {
		t.Errorf("want one attempt, and none for a while after it: %s", text)
	}
}

func TestSettingsStopInstalls(t *testing.T) {
	for _, c := range []struct {
		name, global, project, why string
		onRequestToo               bool
	}{
		{"offline", `{"version": 1, "network": "offline"}`, "", "offline", true},
		{"offline project", "", `{"version": 1, "network": "offline"}`, "offline", true},
		{"disabled", `{"version": 1, "servers": {"typescript": {"enabled": false}}}`, "", "typescript is disabled", true},
		{"typo", `{"version": 1, "net": "offline"}`, "", `linco-tray's lsp.json is corrected: unknown field "net"`, true},
		{"broken project", "", "{\n,", "the project's .linco-lsp.json is corrected: line 2", true},
		{"manual route", `{"version": 1, "servers": {"typescript": {"command": "absent"}}}`, "", "Correct its command", true},
		{"not automatic", `{"version": 1, "autoInstall": false}`, "", "lsp install typescript", false},
		{"not this one", "", `{"version": 1, "servers": {"typescript": {"autoInstall": false}}}`, "lsp install typescript", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := bareWorld(t, files{"a.ts": ""})
			if c.global != "" {
				w.write("../home/lsp.json", c.global)
			} else {
				w.write(".linco-lsp.json", c.project)
			}
			if r, err := w.try("lsp_diagnostics", object{"filePath": "a.ts"}); err == nil || !strings.Contains(r.raw, c.why) || w.triedToInstall() {
				t.Errorf("a request gave %s", r.raw)
			}
			if text, _ := w.command("install", "typescript"); w.triedToInstall() == c.onRequestToo {
				t.Errorf("the install command gave %s", text)
			}
		})
	}
	w := bareWorld(t, nil)
	for _, id := range []string{"clangd", "fake", "left-pad", "../x"} {
		if text, err := w.command("install", id); err == nil || w.triedToInstall() {
			t.Errorf("install %s gave %s", id, text)
		}
	}
}

func TestAProjectCannotSupplyARoute(t *testing.T) {
	program, _ := os.Executable()
	route := fmt.Sprintf(`{"version": 1, "servers": {"own": {"command": %q, "args": [], "extensions": [".own"], "languageIds": ["x"], "roles": ["diagnostics"]}}}`, program)
	w := bareWorld(t, files{"a.own": "", ".linco-lsp.json": route, "lsp.json": route, "pi-lsp.json": route, ".pi/pi-lsp-manager.json": route})
	w.wantError("lsp_diagnostics", object{"filePath": "a.own"}, fault.InvalidSettings, "cannot be added")
	need.Must(t, os.Remove(w.path(".linco-lsp.json")))
	if w.wantError("lsp_diagnostics", object{"filePath": "a.own"}, fault.InvalidFile, "unsupported_file"); len(w.runner.started()) > 0 {
		t.Errorf("started %v", w.runner.started())
	}
}

func TestAServerStartsPlainly(t *testing.T) {
	route := fakeRoute("pull")
	route["args"] = []string{"$HOME; echo", "*"}
	bin := t.TempDir()
	w := newWorld(t, files{"a.fake": ""}, setup{env: []string{"API_KEY=" + secret, "NODE_OPTIONS=--no-warnings", "PATH=." + string(filepath.ListSeparator) + bin}})
	w.settings(object{"servers": object{"fake": route}})
	link := filepath.Join(t.TempDir(), "link")
	if os.Symlink(w.dir, link) == nil {
		w.client = w.Client(link, nil)
	}
	w.wantClean("a.fake", "")
	cmd := w.runner.started()[0]
	if cmd.Dir != w.dir || !slices.Equal(cmd.Args[1:], []string{"$HOME; echo", "*"}) || !slices.Contains(cmd.Env, "TOKEN="+secret) || !slices.Contains(cmd.Env, "PATH="+bin) {
		t.Errorf("it ran as %q in %s, or without its PATH and TOKEN", cmd.Args, cmd.Dir)
	}
	for _, pair := range cmd.Env {
		if strings.HasPrefix(pair, "API_KEY") || strings.HasPrefix(pair, "NODE_OPTIONS") {
			t.Errorf("it inherited %s", pair)
		}
	}
	if r := w.call("lsp_status", nil); strings.Contains(r.raw, "echo") || strings.Contains(r.raw, bin) || !strings.Contains(r.raw, `"runtime":"active"`) || r.Total != 0 {
		t.Errorf("status: %s", r.raw)
	}
}

func TestShellsAndRelativeCommandsAreRefused(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("uses sh")
	}
	w := newWorld(t, files{"a.fake": ""}, setup{})
	need.Must(t, os.Symlink(need.Program(t, "sh", "dash"), filepath.Join(w.home, "server")))
	program, _ := os.Executable()
	for command, hint := range map[string]string{
		"sh": "shell", "/usr/bin/env": "shell", filepath.Join(w.home, "server"): "shell",
		"./server": "absolute path", "bin/server": "absolute path", "/usr/.." + program: "absolute path", program + " --stdio": "not installed",
	} {
		route := fakeRoute("pull")
		route["command"] = command
		w.settings(object{"servers": object{"fake": route}})
		w.wantError("lsp_diagnostics", aFake, fault.Unavailable, hint)
	}
	if len(w.runner.started()) > 0 {
		t.Errorf("started %v", w.runner.started())
	}
}

func TestOutputHoldsNothingPrivate(t *testing.T) {
	w := fakeWorld(t, files{"a.fake": "leak", "../outside.fake": "private source"}, setup{})
	if got, want := w.errorsIn("a.fake").Diagnostics[0].Message, "in a.fake see <path> and <path>, <hidden> from https://example.test/x"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	targets := []string{w.path("../outside.fake")}
	if os.Symlink(targets[0], w.path("link.fake")) == nil {
		need.Must(t, os.Symlink("..", w.path("up")))
		targets = append(targets, w.path("link.fake"), w.path("up/outside.fake"))
		w.wantError("lsp_diagnostics", object{"filePath": "link.fake"}, fault.InvalidFile, "file_outside_workspace")
	}
	for _, target := range targets {
		w.write("a.fake", protocol.URI(target))
		if r := w.call("lsp_definition", object{"filePath": "a.fake", "line": 1, "character": 0}); len(r.Definitions) != 1 || r.Definitions[0].Text != "" {
			t.Errorf("a definition outside the workspace: %s", r.raw)
		}
	}
}

func TestDiscoveryIsBounded(t *testing.T) {
	w := fakeWorld(t, files{
		"a.fake": "error one", "src/b.fake": "warning two", "README": "", "node_modules/c.fake": "error hidden", "made/d.fake": "error hidden",
		"../outside/e.fake": "error hidden", "big.fake": strings.Repeat("x", disk.MaxFileBytes+1),
		".linco-lsp.json": `{"version": 1, "diagnostics": {"excludeDirectories": ["made"]}, "servers": {"json": {"enabled": false}}}`,
	}, setup{})
	if os.Symlink("../outside", w.path("out.fake")) != nil || os.Symlink(".", w.path("cycle")) != nil {
		need.Missing(t, "the right to make symbolic links")
	}
	r := w.call("lsp_diagnostics", object{"paths": []string{".", "a.fake", "../outside", "gone", "README", "out.fake/e.fake"}})
	want := "[{big.fake file_too_large} {cycle symlink} {out.fake symlink} {<external> outside_workspace} {README unsupported_file} " +
		"{gone missing} {out.fake/e.fake symlink} {made directory_excluded} {node_modules directory_excluded}]"
	if got := fmt.Sprint(r.Omissions); got != want || r.FilesChecked != 2 || r.Total != 2 || strings.Contains(r.raw, "hidden") {
		t.Errorf("omissions %s in %s", got, r.raw)
	}
	if r := w.call("lsp_diagnostics", object{"paths": []string{"src"}, "severity": "error"}); !r.Clean {
		t.Errorf("a folder without errors: %s", r.raw)
	}
	if r := w.call("lsp_diagnostics", object{"paths": []string{"src", "gone"}, "severity": "error"}); r.Clean {
		t.Errorf("a missing file was called clean: %s", r.raw)
	}
	for i := range 101 {
		w.write(fmt.Sprintf("many/%03d.fake", i), "")
	}
	if r := w.call("lsp_diagnostics", object{"paths": []string{"many"}}); r.FilesChecked != 100 || !r.Truncated || r.Clean {
		t.Errorf("past the limit on files: %s", r.raw)
	}
	for i := range 10_000 {
		w.write(fmt.Sprintf("wide/%d", i), "")
	}
	w.write("wide/z.fake", "error unreached")
	if r := w.call("lsp_diagnostics", object{"paths": []string{"wide"}}); r.FilesChecked != 0 || !r.Truncated || r.Clean {
		t.Errorf("past the limit on entries: %s", r.raw)
	}
}

// fading is a trust that is revoked just after it is first consulted.
type fading struct{ trust }

func (f *fading) Trusted(string) bool { return !f.refused.Swap(true) }

func TestARevocationDuringARequestStartsNothing(t *testing.T) {
	w := fakeWorld(t, files{"a.fake": ""}, setup{})
	m := lsp.New(lsp.Options{Home: w.home, Runner: w.runner, Trust: &fading{}})
	defer m.Close()
	w.client = m.Client(w.dir, nil)
	if w.wantError("lsp_diagnostics", aFake, fault.Untrusted, ""); len(w.runner.started()) > 0 {
		t.Error("a server was started")
	}
}
