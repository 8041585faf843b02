//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/config"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/app/dev/testkit/telegram"
	"linco-tray/app/version"
	"linco-tray/bridge/channel"
)

func savedConfig(a *harness.App) string {
	data, _ := os.ReadFile(config.File(a.Home))
	return string(data)
}

func TestInitTakesATokenInEveryWay(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	const own = "--ws-url=wss://localhost/ws"
	a.Write(".linco/config.json", "")
	a.Env = append(a.Env, "CLAUDE_BIN=/bin/sh") // init only looks for it
	a.Run("init", own, "--account", "halves", "--app-id", "a", "--app-secret", "from-flags")
	piped := a.Command("init", own, "--account", "piped", "--token", "-")
	piped.Stdin = strings.NewReader("b:from-stdin\r\n")
	need.Must(t, piped.Run())
	a.Env = append(a.Env, "LINCO_TOKEN=c:from-env")
	a.Run("init", own)
	need.Has(t, savedConfig(a), `"from-flags"`, `"from-stdin"`, `"from-env"`)

	need.Has(t, refused(t, a, "init", own, "--token", "c:other"), "--force")
	a.Run("init", "--token", "c:other", "--force")
	lacks(t, savedConfig(a), "from-env")
	need.Has(t, a.Run("ws-prefix", "localhost:1"), "linco/claude/piped: wss://localhost:1/socket/ai/claude")
	need.Has(t, a.Run("remove-account", "piped"), "linco/claude/piped")
}

func TestSlipsChangeNothing(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	a.Configure(map[string]any{"agents": map[string]any{"claude": map[string]any{"bin": "/missing/claude"}, "codex": map[string]any{"bin": "/bin/sh"}}})
	a.Run("init", "--token", "a:hunter2", "--ws-url", "wss://localhost/ws", "--agent", "codex")
	bot := telegram.New(t)
	need.Has(t, refused(t, a, "telegram", "add", "--token", telegram.Token, "--api-url", bot.URL), "Claude Code is not installed")
	lacks(t, savedConfig(a), telegram.Token)
	before := savedConfig(a)
	for line, want := range map[string]string{
		"init a:hunter2":                        "too many arguments",
		"init --token a:hunter2":                "one that is installed: --agent codex",
		"init --token":                          "needs an argument",
		"init --token a:hunter2 --agent claude": "is not installed",
		"init --token a:hunter2 --agent cluade": "There is no agent",
		"remove-account --acount other":         "unknown flag",
		"remove-account --account=":             "name is empty",
		"remove-account other":                  "no account",
		"ws-prefix":                             "either an address or --clear",
		"ws-prefix localhost --clear":           "either an address or --clear",
		"mode yes":                              "not an approval mode",
		"autostart maybe":                       "not on, off or status",
		"help statu":                            "status",
		"statu":                                 "status",
		"telegram hunter2":                      "Use one of add, pair, list, unpair, allow-group.",
		"telegram pair":                         "No Telegram bot is in use",
		"trust nowhere":                         "There is no folder nowhere",
		"status":                                "linco-tray start --daemon",
		"approve A1":                            "not running",
	} {
		out := refused(t, a, strings.Fields(line)...)
		need.Has(t, out, want)
		lacks(t, out, "hunter2")
	}
	if after := savedConfig(a); after != before {
		t.Errorf("the settings became:\n%s", after)
	}
}

func TestAMisspeltKeyIsNamedAndKept(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	a.Configure(map[string]any{"agents": map[string]any{"codex": map[string]any{"netwrokAccess": false, "bin": "/bin/sh"}}})
	const hint = `"netwrokAccess" in agents.codex is ignored. Did you mean "networkAccess"?`
	need.Has(t, refused(t, a, "status"), hint)
	a.Start()
	need.Has(t, a.Run("status"), hint)
	need.Has(t, a.Run("status", "--json"), `"warnings"`, "netwrokAccess")
	need.Has(t, a.Run("start", "--daemon"), hint)
	doctor, _ := a.Command("doctor").CombinedOutput() // its verdict depends on this machine
	need.Has(t, string(doctor), hint)
	a.Stop()
	need.Has(t, a.Run("init", "--token", "a:b", "--ws-url", "wss://localhost/ws", "--agent", "codex"), hint)
	need.Has(t, savedConfig(a), "netwrokAccess")
}

func TestVersionHelpAndCompletions(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	if got := a.Run("version") + a.Run("--version"); got != strings.Repeat(version.Version+"\n", 2) {
		t.Errorf("got %q", got)
	}
	need.Has(t, a.Run("help"), "remove-account", "approvals")
	need.Has(t, a.Run("completion", "bash"), "complete -o default -F __start_linco-tray linco-tray")
	need.Has(t, a.Run("__complete", "init", "--agent", ""), "codex")
	if _, err := os.Stat(a.Home); err == nil {
		t.Error("the home was created")
	}
}

func TestAutostartKeepsTheHome(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	need.Has(t, a.Run("autostart", "status"), "is off")
	need.Has(t, a.Run("autostart", "on", "--headless", "--home", "work"), "is on")
	var entries []byte
	for _, pattern := range []string{".config/autostart/*", "Library/LaunchAgents/*"} {
		paths, _ := filepath.Glob(filepath.Join(a.UserHome, pattern))
		for _, path := range paths {
			entries, _ = os.ReadFile(path)
		}
	}
	need.Has(t, string(entries), "--headless", "--home", filepath.Join(a.UserHome, "work"))
	need.Has(t, a.Run("autostart", "off"), "is off")
}

func TestModeAndTrustWithAndWithoutTheApp(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	shop, blog := filepath.Dir(a.Write("shop/api/x", "")), filepath.Dir(a.Write("blog/x", ""))
	need.Has(t, a.Run("mode"), "manual")
	a.Run("mode", "AUTO")
	a.Run("trust", "shop")
	need.Has(t, refused(t, a, "trust", "."), "cannot be trusted whole")

	a.Start()
	need.Has(t, a.Run("mode"), "auto")
	a.Run("mode", "yolo")
	a.Run("trust", "blog")
	need.Has(t, a.Run("trust"), filepath.Dir(shop)+"\n", blog+"\n")
	need.Has(t, refused(t, a, "trust", "--revoke", shop, "blog"), "still trusted", blog+" is no longer trusted")
	a.Stop()

	need.Has(t, a.Run("mode"), "yolo")
	a.Run("trust", "--revoke", "shop")
	need.Has(t, a.Run("trust"), "No folder is trusted")
}

func TestDoctorChecksTheRealAgentAndDialsNothing(t *testing.T) {
	t.Parallel()
	server, a := platform.New(t), harness.New(t)
	a.WithClaude()
	others := map[string]any{} // whatever else this machine has stays out of it
	for _, name := range config.BuiltinAgents() {
		others[name] = map[string]any{"enabled": name == "claude"}
	}
	a.Configure(map[string]any{"agents": others})
	a.Run(initArgs(server, "claude", "one")...)
	need.Has(t, a.Run("doctor"), "ok    claude: Claude Code 2.", "no link was checked")

	a.Start()
	awaitLinks(t, a, channel.Connected, 1)
	need.Has(t, a.Run("doctor"), "ok    one (claude) on linco-demo")
	if n := len(server.Dials()); n != 1 {
		t.Errorf("the server was dialled %d times", n)
	}

	a.Run(append(initArgs(server, "claude", "one"), "--force", "--token", "wrong:token")...)
	awaitLinks(t, a, channel.Rejected, 1)
	a.Env = append(a.Env, "ANTHROPIC_API_KEY=")
	need.Has(t, refused(t, a, "doctor"), "FAIL  one (claude) on linco-demo", "FAIL  claude")
}
