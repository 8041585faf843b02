package config

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/files"
)

// TestMain keeps the developer's own variables out of the tests.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for _, prefix := range strings.Fields("LINCO_ MAX_ ALLOW_ UNSAFE_ ATTACHMENTS_ CLAUDE_ CODEX_ HERMES_ OPENCLAW_ HOST PORT LOG_LEVEL") {
			if strings.HasPrefix(name, prefix) {
				os.Unsetenv(name)
			}
		}
	}
	m.Run()
}

// afterInit is a file in the form that linco-connect's init leaves.
const afterInit = `{
  "defaultChannel": "linco-demo", "defaultAgent": "claude", "activeChannels": ["linco-demo"],
  "channels": {"linco-demo": {"agents": {"claude": {"defaultAccount": "claude_1a", "accounts": {"claude_1a":
    {"appId": "id", "appSecret": "hunter2", "enabled": true, "wsUrl": "ws://127.0.0.1:3300/bridge/ws/claude", "allowInsecureWs": true}}}}}},
  "maxMessageQueue": 7,
  "localWeb": {"token": "page-token"}
}`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func homeWith(t *testing.T, text string) string {
	t.Helper()
	home := t.TempDir()
	if err := os.WriteFile(File(home), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return home
}

func load(t *testing.T, text string, env ...string) *Config {
	t.Helper()
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	cfg, err := Load(homeWith(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestAFileFromLincoConnect(t *testing.T) {
	cfg := load(t, afterInit)
	need.Equal(t, cfg.Accounts, []Account{{Channel: "linco-demo", Agent: "claude", Name: "claude_1a", Linco: Linco{
		URL: "ws://127.0.0.1:3300/bridge/ws/claude", AppID: "id", AppSecret: "hunter2", AgentID: "main", AllowInsecure: true,
		MaxFrameBytes: 350 << 20, ReconnectMin: time.Second, ReconnectMax: 30 * time.Second, Heartbeat: 30 * time.Second, ConnectTimeout: 15 * time.Second, EarlyReply: 8 * time.Second,
	}}})
	need.Equal(t, cfg.Secrets(), []string{"hunter2", "page-token"})
	need.Equal(t, []bool{cfg.Agents["claude"].Enabled, cfg.Agents["codex"].Enabled, cfg.Agents["codex"].Off}, []bool{true, false, false})
	need.Equal(t, len(cfg.Warnings), 0)
}

func TestDefaults(t *testing.T) {
	home := filepath.Join(t.TempDir(), "missing")
	cfg := must(Load(home))
	need.Equal(t, cfg.Page, Page{Host: "127.0.0.1", Port: 3011, Agent: "claude"})
	need.Equal(t, fmt.Sprint(cfg.Limits), "{{50 52428800 262144000 "+fmt.Sprint(files.DefaultBlocked)+"} "+
		"attachments 720h0m0s 2147483648 10 15m0s 64 8 0s}")
	need.Equal(t, []any{cfg.DataDir, cfg.LogLevel, len(cfg.Accounts)}, []any{home, slog.LevelInfo, 0})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := load(t, afterInit)
	for name, text := range map[string]string{
		"BOM":     "\ufeff" + afterInit,
		"CRLF":    "\r\n " + strings.ReplaceAll(afterInit, "\n", "\r\n") + "\r\n",
		"UTF-16":  must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(afterInit)),
		"strings": strings.NewReplacer("true", `"True"`, ": 7", `: " 7 "`, `["linco-demo"]`, `"linco-demo, "`).Replace(afterInit),
		"spaces":  strings.NewReplacer(`"hunter2"`, `" hunter2\n"`, `"appId"`, `"appId "`, `"claude_1a":`, `" claude_1a":`).Replace(afterInit),
		"case":    strings.NewReplacer("appSecret", "AppSecret", "wsUrl", "wsURL", `"claude"`, `"Claude"`, `"linco-demo"`, `"Linco-Demo"`).Replace(afterInit),
	} {
		t.Run(name, func(t *testing.T) {
			got := load(t, text)
			need.Equal(t, []any{got.Accounts, got.Limits, got.Agents, got.Page, got.Secrets()}, []any{want.Accounts, want.Limits, want.Agents, want.Page, want.Secrets()})
		})
	}
}

func TestABrokenFileNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1,\n}":                     "line 3",
		"{\r\n\"a\": 1\r\n\"b\": 2}":          "line 3",
		"{\n\"a\": \"cut":                     "line 2",
		"{\n\"a\": \"caf\xe9\"}":              "line 2: the text is not UTF-8",
		"[]":                                  "must be a JSON object",
		" \n":                                 "is empty",
		"\n{\n\"maxMessageQueue\": \"lots\"}": `line 3: "maxMessageQueue" must be a whole number`,
		"{\"maxAttachmentBytes\": -1}":        "must be a whole number",
		"{\"approvalTimeoutMs\": 1e30}":       "must be a whole number",
		"{\"im\": {\n\n\"heartbeatMs\": 1},\n\"agents\": {\"codex\":\n{\"x\": [\n],\n\"enabled\": \"maybe\"}}}": `line 7: "enabled" must be true or false`,
		"{\"channels\": []}":                         `"channels" must be an object`,
		"{\"agents\": {\"x\": {\"args\": \"a b\"}}}": `"args" must be a list`,
		"{\"attachmentsDirName\": \"..\"}":           "one folder name",
		"{\"attachmentsDirName\": \"Workspace\"}":    "one folder name",
		strings.Repeat(" ", 1<<20) + "{}":            "at most 1 MiB",
	} {
		_, err := Load(homeWith(t, text))
		need.Fails(t, err, want)
	}
}

func TestThePageStaysOnLoopback(t *testing.T) {
	for host, want := range map[string]string{"0.0.0.0": "127.0.0.1", "::": "127.0.0.1", "laptop": "127.0.0.1", "LOCALHOST": "127.0.0.1", "[::1]": "::1"} {
		need.Equal(t, load(t, "{}", "HOST="+host).Page.Host, want)
		need.Equal(t, load(t, `{"host":"`+host+`"}`, "HOST=").Page.Host, want)
	}
	need.Equal(t, load(t, `{"port": 4000}`, "PORT=0.0.0.0:80").Page.Port, 4000)
	need.Equal(t, load(t, `{"port": 4000}`, "PORT=4001").Page.Port, 4001)
}

func TestTopLevelKeysAndTheirVariables(t *testing.T) {
	const text = `{"lincoHome": "data", "logLevel": "WARNING", "localWeb": {"imEnabled": true}, "defaultLocalAgent": "Pi",
		"maxAttachmentCount": 1, "maxAttachmentBytes": 2, "maxTotalAttachmentBytes": 3, "unsafeAttachmentExtensions": ["SH", "*.py"],
		"attachmentsDirName": "in", "attachmentMaxAgeDays": 4, "maxAttachmentDiskBytes": 5, "maxMessageQueue": 0,
		"approvalTimeoutMs": 8, "maxWorkingAgents": 9, "maxIdleAgents": 11, "im": {"idleSessionMs": 12}}`
	cfg := load(t, text)
	need.Equal(t, fmt.Sprint(cfg.Limits, cfg.Page, cfg.LogLevel), "{{1 2 3 [.sh .py]} in 96h0m0s 5 10 8ms 9 11 12ms} {true 127.0.0.1 3011 pi} WARN")
	need.Equal(t, cfg.DataDir, filepath.Join(cfg.Home, "data"))

	cfg = load(t, text, "LINCO_HOME=elsewhere", "LOG_LEVEL=debug", "LINCO_LOCAL_WEB_ENABLED=off", "LINCO_LOCAL_AGENT=codex",
		"MAX_ATTACHMENT_COUNT=21", "MAX_ATTACHMENT_BYTES=22", "MAX_TOTAL_ATTACHMENT_BYTES=23", "UNSAFE_ATTACHMENT_EXTENSIONS=a, .B", "ALLOW_UNSAFE_ATTACHMENTS=0",
		"ATTACHMENTS_DIR_NAME=files", "MAX_MESSAGE_QUEUE=27", "LINCO_IM_IDLE_SESSION_MS=28")
	need.Equal(t, fmt.Sprint(cfg.Limits, cfg.Page, cfg.LogLevel), "{{21 22 23 [.a .b]} files 96h0m0s 5 27 8ms 9 11 28ms} {false 127.0.0.1 3011 codex} DEBUG")
	need.Equal(t, cfg.DataDir, cfg.Home)
	need.Equal(t, len(load(t, text, "ALLOW_UNSAFE_ATTACHMENTS=1").Limits.Attachments.Blocked), 0)
}

func TestAgents(t *testing.T) {
	cfg := load(t, `{"defaultAgent": "claude.", "codexBin": "low", "agents": {
		"claude": {"bin": "file", "model": "opus", "effort": "High", "addRuntimeDir": false, "enabled": false},
		"codex": {"networkAccess": false, "reasoningEffort": "low", "compactionTimeoutMs": 5},
		"hermes": {"bin": "low", "hermesBin": "h", "baseUrl": "http://127.0.0.1:1", "apiKey": "hermes-key", "profile": "work", "autoStartGateway": false, "gatewayStartTimeoutMs": 9},
		"Goose": {"command": "goose", "args": ["acp", " a b "], "env": {"MY_API_KEY": "goose-key", "N": 1}, "sandbox": false, "stateDirs": ["~/.block"]},
		"../up": {"command": "x"}, "logs": {"command": "x"}, "cluade": {"model": "x"}}}`,
		"CLAUDE_BIN=below-the-file", "CODEX_BIN=env", "LINCO_HERMES_ACP_MODEL=m", "LINCO_OPENCLAW_AGENT_ID=ops", "LINCO_PI_ENABLED=yes")
	claude, codex, hermes, goose := cfg.Agents["claude"], cfg.Agents["codex"], cfg.Agents["hermes"], cfg.Agents["goose"]
	need.Equal(t, []any{claude.Bin, claude.Model, claude.Effort, claude.AddRuntimeDir, claude.Off}, []any{"file", "opus", "high", false, true})
	need.Equal(t, []any{codex.Bin, codex.NetworkAccess, codex.Effort, codex.CompactionTimeout}, []any{"env", false, "low", 5 * time.Millisecond})
	need.Equal(t, []any{hermes.Bin, hermes.Profile, fmt.Sprint(hermes.Gateway)}, []any{"h", "work", "{http://127.0.0.1:1 hermes-key  false true 9 0}"})
	need.Equal(t, []any{goose.Bin, goose.Args, goose.Env}, []any{"goose", []string{"acp", " a b "}, map[string]string{"MY_API_KEY": "goose-key", "N": "1"}})
	need.Equal(t, []any{goose.NoSandbox, goose.StateDirs, cfg.Agents["hermes-acp"].NoSandbox}, []any{true, []string{"~/.block"}, false})
	need.Equal(t, []any{cfg.Agents["hermes-acp"].Model, cfg.Agents["openclaw"].Profile, cfg.Agents["pi"].Enabled}, []any{"m", "ops", true})
	need.Equal(t, len(cfg.Agents), len(BuiltinAgents())+1)
	need.Equal(t, len(cfg.Warnings), 4)
	need.Equal(t, cfg.Secrets(), []string{"goose-key", "hermes-key"})
}

const several = `{"defaultChannel": "own", "defaultAgent": "claude", "activeChannels": ["own", "linco-demo"], "channels": {
	"own": {"agents": {
		"claude": {"defaultAccount": "a", "accounts": {
			"a": {"enabled": true, "appId": "a", "appSecret": "sa", "wsUrl": "ws://localhost/a", "allowInsecureWs": true},
			"b": {"enabled": true, "token": "b:s:b", "wsUrl": "ws://localhost/b"},
			"bare": {"enabled": true, "wsUrl": "wss://localhost/bare"},
			"nowhere": {"enabled": true, "appId": "n", "appSecret": "sn"},
			"twin": {"enabled": true, "token": "b:s:b", "wsUrl": "ws://localhost/b"},
			"off": {"enabled": "false", "appId": "o", "appSecret": "so", "wsUrl": "wss://localhost/o"}}}}},
	"linco-demo": {"agents": {"codex": {"accounts": {"c": {"enabled": true, "appId": "c", "appSecret": "sc"}}}}},
	"inactive": {"agents": {"codex": {"accounts": {"d": {"enabled": true, "token": "d:sd", "wsUrl": "wss://localhost/d"}}}}}}}`

func brief(cfg *Config) (lines []string) {
	for _, a := range cfg.Accounts {
		lines = append(lines, fmt.Sprintf("%s %s:%s %s %t", a.ID(), a.Linco.AppID, a.Linco.AppSecret, a.Linco.URL, a.Linco.AllowInsecure))
	}
	return lines
}

func TestAccountsBorrowNothingFromEachOther(t *testing.T) {
	cfg := load(t, several, "LINCO_TOKEN=env:senv", "LINCO_CLAUDE_APP_ID=env", "LINCO_CLAUDE_APP_SECRET=senv", "LINCO_IM_ALLOW_INSECURE_WS=1")
	need.Equal(t, brief(cfg), []string{
		"own/claude/a a:sa ws://localhost/a true",
		"own/claude/b b:s:b ws://localhost/b false",
		"linco-demo/codex/c c:sc ws://127.0.0.1:3300/bridge/ws/codex false",
	})
	need.Fails(t, cfg.Accounts[1].Linco.CheckURL(), "not encrypted")
	need.Equal(t, len(cfg.Warnings), 3)
	for _, unused := range []string{"so", "sd", "senv"} {
		if !slices.Contains(cfg.Secrets(), unused) {
			t.Errorf("%q is not among the secrets", unused)
		}
	}
}

func TestVariablesSelectAccounts(t *testing.T) {
	const c = "linco-demo/codex/c c:sc ws://127.0.0.1:3300/bridge/ws/codex false"
	for _, test := range []struct{ text, env, want string }{
		{several, "LINCO_CHANNEL=linco-demo", c},
		{several, "LINCO_AGENT=Codex", c},
		{several, "LINCO_CLAUDE_ENABLED=0", c},
		{several, "LINCO_ACCOUNT=c LINCO_TOKEN=x:y LINCO_CODEX_WS_URL=wss://localhost/env", "linco-demo/codex/c x:y wss://localhost/env false"},
		{several, "LINCO_ACCOUNT=bare LINCO_APP_ID=x LINCO_APP_SECRET=y LINCO_WS_URL=wss://localhost/env", "own/claude/bare x:y wss://localhost/bare false"},
		{several, "LINCO_ACCOUNT=off LINCO_TOKEN=x:y", ""},
		{"{}", "LINCO_TOKEN=x:y LINCO_WS_URL=ws://localhost/env", ""},
		{"{}", "LINCO_TOKEN=x:y LINCO_WS_URL=ws://localhost/env LINCO_CLAUDE_ENABLED=1 LINCO_IM_ALLOW_INSECURE_WS=1", "linco/claude/default x:y ws://localhost/env true"},
	} {
		t.Run(test.env, func(t *testing.T) {
			need.Equal(t, strings.Join(brief(load(t, test.text, strings.Fields(test.env)...)), "\n"), test.want)
		})
	}
}

func TestDeviceCarriesOverOrIsMadeOnce(t *testing.T) {
	cfg := load(t, "{}")
	made := must(cfg.Device())
	need.Equal(t, must(cfg.Device()), made)
	need.Equal(t, len(made.ID), len("linco-")+36)
	need.Equal(t, os.WriteFile(filepath.Join(cfg.DataDir, "device.json"), []byte(`{"id":"linco-old","name":"desk"}`), 0o600), nil)
	need.Equal(t, must(cfg.Device()), Device{"linco-old", "desk"})
	t.Setenv("LINCO_DEVICE_NAME", "other")
	need.Equal(t, must(cfg.Device()), Device{"linco-old", "other"})
}

// FuzzSettings holds that any file is refused or resolved, and that rewriting it changes no setting.
func FuzzSettings(f *testing.F) {
	f.Add(afterInit)
	f.Add(several)
	f.Add(`{"a":1,"a":{"b":"\ud800"},"A ":[{}],"agents":{"x":{"env":{"":null}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		root, err := parse("file", []byte(text))
		if err != nil || len(text) > 4096 {
			return
		}
		before, err := resolve("home", root)
		after, errAfter := resolve("home", must(parse("file", root.json.Tidy())))
		if need.Equal(t, errAfter == nil, err == nil); err == nil {
			need.Equal(t, []any{after.Accounts, after.Page, after.Limits.Queue, after.Secrets()}, []any{before.Accounts, before.Page, before.Limits.Queue, before.Secrets()})
		}
	})
}
