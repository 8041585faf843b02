package policy

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"linco-tray/lsp/catalog"
)

func load(t testing.TB, global, project string) *Policy {
	dir := t.TempDir()
	for name, content := range map[string]string{GlobalFile: global, ProjectFile: project} {
		if content != "" {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	return Load(dir, dir)
}

func v1(keys string) string { return `{"version": 1, ` + keys + `}` }

func TestEveryGlobalKey(t *testing.T) {
	content := v1(`"network": "auto", "autoInstall": true, "postEditDiagnostics": false,
		"diagnostics": {"pushGraceMs": 9000, "settleMs": 10, "pullGraceMs": 20, "requestTimeoutMs": 40000, "excludeDirectories": ["made"]},
		"servers": {"mine": {"enabled": true, "autoInstall": true, "priority": 500, "command": "typescript-language-server", "args": ["--stdio"],
			"env": {"A": "b"}, "initialization": {"locale": "de"}, "extensions": [".TS", ".x", ".y"], "languageIds": ["other", "typescript"],
			"languageIdByExtension": {".y": "why"}, "roles": ["semantic"], "diagnostics": {"settleMs": 7}}}`)
	for _, saved := range []string{content, "\uFEFF" + strings.ReplaceAll(content, "\n", "\r\n") + "\r\n"} {
		p := load(t, saved, "")
		r := p.Routes[0]
		if p.Problem != "" || p.PostEdit || !slices.Contains(p.Exclude, "made") || r.ID != "mine" || r.AutoInstall || r.Dialect != catalog.TypeScript ||
			r.Timing != (Timing{9 * time.Second, 7 * time.Millisecond, 20 * time.Millisecond, 40 * time.Second}) ||
			r.Language("a.ts")+r.Language("a.x")+r.Language("a.y") != "typescriptotherwhy" {
			t.Errorf("problem %q, route %+v", p.Problem, r)
		}
	}
}

func TestAProjectOnlyTakesAway(t *testing.T) {
	p := load(t, "", v1(`"network": "offline", "autoInstall": false, "postEditDiagnostics": false,
		"diagnostics": {"pushGraceMs": 60000, "settleMs": 5, "excludeDirectories": ["made"]},
		"servers": {"gopls": {"enabled": false, "priority": 1}, "ruff": {"priority": 9000}}`))
	if p.Problem != "" || !p.Offline || p.AutoInstall || p.PostEdit || !slices.Contains(p.Exclude, "made") || !slices.Contains(p.Exclude, ".git") ||
		p.Timing.PushGrace != 5*time.Second || p.Route("gopls").Timing.Settle != 5*time.Millisecond ||
		!p.Route("gopls").Disabled || p.Route("gopls").Priority != 1 || p.Route("ruff").Priority != 0 {
		t.Errorf("policy: %+v", p)
	}
	global := v1(`"servers": {"gopls": {"enabled": false, "autoInstall": false}}`)
	base := load(t, global, "")
	for i := range base.Routes {
		base.Routes[i].Disabled = true
	}
	refused := []string{`"network": "auto"`, `"autoInstall": true`, `"postEditDiagnostics": true`, `"pythonInterpreter": "/x"`, `"servers": {"new": {"enabled": false}}`}
	for _, key := range []string{
		`"enabled": true`, `"autoInstall": true`, `"command": "x"`, `"args": []`, `"env": {}`, `"initialization": {}`, `"extensions": [".x"]`, `"roles": []`,
		`"languageIds": ["x"]`, `"languageIdByExtension": {}`, `"diagnostics": {}`, `"package": "x"`, `"registry": "x"`, `"COMMAND": "x"`,
	} {
		refused = append(refused, `"servers": {"gopls": {`+key+`}}`)
	}
	for _, keys := range refused {
		if p := load(t, global, v1(keys)); p.Problem == "" || !p.Offline || !reflect.DeepEqual(p.Routes, base.Routes) {
			t.Errorf("%s was accepted", keys)
		}
	}
}

func TestABrokenFileSaysWhy(t *testing.T) {
	for content, why := range map[string]string{
		`{}`:                                                                      `"version": 1`,
		"{\n\n\"version\": private}":                                              "line 3",
		v1(`"autoInstall": true`) + "{}":                                          "line 1",
		v1(`"network": "private"`):                                                `"auto" or "offline"`,
		v1(`"autoInstall": "private"`):                                            `"autoInstall" has a value of the wrong type`,
		v1(`"pythonInterpreter": "private"`):                                      "absolute",
		v1(`"diagnostics": {"settleMs": 0}`):                                      "1 to 60000",
		v1(`"servers": {"Bad": {}}`):                                              "lower-case",
		v1(`"servers": {"new": {"args": []}}`):                                    "needs command",
		v1(`"servers": {"gopls": {"extensions": ["go"]}}`):                        `such as ".rs"`,
		v1(`"servers": {"gopls": {"roles": ["private"]}}`):                        "roles",
		v1(`"servers": {"gopls": {"priority": 10001}}`):                           "priority",
		v1(`"diagnostics": {"excludeDirectories": ["a/private"]}`):                "not paths",
		v1(`"servers": {"gopls": {"initialization": {"a": [[[[[[1]]]]]]}}}`):      "nest 8 deep",
		v1(`"network": "offline"`) + strings.Repeat(" ", maxFileBytes):            "256 KiB",
		v1(`"pythonInterpreter": "/` + strings.Repeat("private", 1000) + `"`):     "4096 bytes",
		v1(`"servers": {"gopls": {"env": {"TOKEN": "private", "A=B": "value"}}}`): "env",
	} {
		if p := load(t, content, ""); !strings.Contains(p.Problem, why) || strings.Contains(p.Problem, "private") || p.WhyNoInstall(p.Route("gopls"), false) != p.Problem {
			t.Errorf("%.80s: %q, want %q", content, p.Problem, why)
		}
	}
}

func TestOnlyTheUsersOwnLinkIsFollowed(t *testing.T) {
	dir := t.TempDir()
	_ = os.WriteFile(filepath.Join(dir, "target"), []byte(`{"version": 1}`), 0o600)
	if os.Symlink("target", filepath.Join(dir, ProjectFile)) != nil {
		t.Skip("no symbolic links here")
	}
	if p := Load(dir, dir); !strings.Contains(p.Problem, "not a link") {
		t.Errorf("problem: %q", p.Problem)
	}
	_ = os.Symlink("target", filepath.Join(dir, GlobalFile))
	if p := Load(dir); p.Problem != "" {
		t.Errorf("with the user's file linked: %q", p.Problem)
	}
	if _ = os.Remove(filepath.Join(dir, "target")); Load(dir).Problem == "" {
		t.Error("a link to nothing counts as no settings")
	}
}

func FuzzProjectFile(f *testing.F) {
	f.Add(v1(`"servers": {"gopls": {"enabled": false, "priority": 3}}, "diagnostics": {"settleMs": 9}`))
	base := load(f, "", "")
	f.Fuzz(func(t *testing.T, content string) {
		for _, r := range load(t, "", content).Routes {
			was := base.Route(r.ID)
			if was == nil || r.Priority > was.Priority || was.Disabled && !r.Disabled || r.AutoInstall && !was.AutoInstall || r.Timing.Request > was.Timing.Request {
				t.Fatalf("%s gained: %+v", r.ID, r)
			}
			if r.Priority, r.Disabled, r.AutoInstall, r.Timing = was.Priority, was.Disabled, was.AutoInstall, was.Timing; !reflect.DeepEqual(r, *was) {
				t.Fatalf("%s changed: %+v", r.ID, r)
			}
		}
	})
}

func TestTheNetworkIsReadAsTyped(t *testing.T) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, GlobalFile), []byte(`{"version": 1, "network": " Offline "}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if p := Load(home); !p.Offline || p.Problem != "" {
		t.Errorf("offline %v, problem %q", p.Offline, p.Problem)
	}
}
