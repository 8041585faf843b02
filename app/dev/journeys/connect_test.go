//go:build linux

package journeys

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/accounts"
	"linco-tray/app/control"
	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
)

const wrongToken = "7001001:AAwrong-one-0123456789_abcdefghijkl"

func connected(t *testing.T, app *harness.App) {
	t.Helper()
	need.Until(t, "an account is connected", func() bool {
		return slices.ContainsFunc(app.Status().Links, func(l status.Link) bool { return !l.Local && l.State == channel.Connected })
	})
}

func keepsSecret(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(text, telegram.Secret) {
			t.Errorf("the token is in %.2000q", text)
		}
	}
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// dialogue is a command that asks questions.
type dialogue struct {
	t      *testing.T
	stdin  io.WriteCloser
	output string // a file
	wait   func() error
}

func converse(t *testing.T, app *harness.App, args ...string) *dialogue {
	cmd := app.Command(args...)
	out, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	stdin, _ := cmd.StdinPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return &dialogue{t, stdin, out.Name(), cmd.Wait}
}

// expect waits for a pattern, and returns its last group.
func (d *dialogue) expect(pattern string) string {
	d.t.Helper()
	var match []string
	need.Until(d.t, "the command prints "+pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(read(d.output))
		return match != nil
	})
	return match[len(match)-1]
}

func TestOneCommandSetsUpTelegram(t *testing.T) {
	t.Parallel()
	server := telegram.New(t)
	app := harness.New(t)
	llm := app.WithClaude()
	ann, stranger := server.Chat(telegram.Ann), server.Chat(telegram.Stranger)
	for token, says := range map[string]string{wrongToken: "does not accept", "nonsense": "not a bot's token"} {
		out, code := app.Try("telegram", "add", "--api-url", server.URL, "--token", token)
		if need.Has(t, out, says); code != 1 || read(filepath.Join(app.Home, "config.json")) != "" {
			t.Errorf("%s gave the exit code %d, or was saved", token, code)
		}
	}

	app.Env = append(app.Env, "MY_BOT=https://example.invalid/bot"+telegram.Token)
	add := converse(t, app, "telegram", "add", "--api-url", server.URL)
	fmt.Fprint(add.stdin, telegram.Token+"\r\ny\n") // a yes that comes before any name counts for nothing
	stranger.Say("/start " + add.expect(`in Telegram: (\w+)`))
	add.expect(`sent by user 6660, Stranger(?s:.*)Pair it\?`)
	if r := app.Requests(approval.Danger, 1)[0]; !r.LocalOnly {
		t.Errorf("%+v can be answered from a chat", r)
	}
	fmt.Fprintln(add.stdin, "n")
	if add.expect("nobody was paired"); add.wait() == nil {
		t.Error("a refused pairing exited with 0")
	}
	stranger.See("not paired")
	stranger.Say("/help")

	pair := converse(t, app, "telegram", "pair")
	ann.Say("/start " + pair.expect(`t\.me/shop_bot\?start=(\w+)`))
	pair.expect(`Pair it\?`)
	fmt.Fprintln(pair.stdin, "Y")
	pair.expect("Keep it awake")
	fmt.Fprintln(pair.stdin, "y")
	if err := pair.wait(); err != nil {
		t.Fatal(err, read(pair.output))
	}
	ann.See("Paired.")
	need.Has(t, read(filepath.Join(app.Home, "settings.json")), `"connected"`)

	marker := llm.Script(model.Shell("env > environment"), model.Say("Written"))
	ann.Say(marker)
	ann.Press(ann.SeeButton("env > environment", "Approve"), "Approve")
	ann.See("Written")
	dumps, _ := filepath.Glob(filepath.Join(app.Home, "claude", "sessions", "*", "workspace", "environment"))
	if len(dumps) != 1 {
		t.Fatalf("the agent's environment is in %v", dumps)
	}
	need.Has(t, read(dumps[0]), "HOME=")
	doctor, _ := app.Try("doctor")
	state, list := app.Run("status"), app.Run("telegram", "list")
	need.Has(t, doctor, "ok    shop_bot on Telegram")
	need.Has(t, state, "shop_bot on Telegram: connected")
	need.Has(t, list, "@shop_bot, for claude", "4201  Ann (@ann)")
	keepsSecret(t, read(dumps[0]), doctor, state, list, app.Run("status", "--json"), app.Log(), read(add.output), read(filepath.Join(app.Home, "audit.jsonl")))

	ann.Say(llm.Script(model.Shell("touch late")))
	app.Requests(approval.Permission, 1)
	app.Run("telegram", "unpair", "4201")
	app.Requests(approval.Permission, 0)
	ann.Say(marker)
	server.Sync()
	if n, told := len(llm.Requests(marker)), len(stranger.Messages()); n != 2 || told != 2 {
		t.Errorf("the model got %d requests and the stranger %d messages, want 2 and 2", n, told)
	}
	app.Run("remove-account", "shop_bot", "--channel", "telegram")
	need.Has(t, app.Run("telegram", "list"), "No Telegram bot")
}

// firstRun starts the app with no account on a desktop, and follows "Connect a chat…" into a browser.
func firstRun(t *testing.T) (*harness.App, *desktop.Rig, *browser.Tab) {
	rig := desktop.New(t, desktop.Options{})
	app := harness.New(t)
	opener := app.Write("bin/xdg-open", "#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n")
	if err := os.Chmod(opener, 0o700); err != nil {
		t.Fatal(err)
	}
	app.Env = append(app.Env, append(rig.Env(), "PORT=0", "PATH="+filepath.Dir(opener)+":/usr/bin:/bin")...)
	app.Start()
	if err := rig.Click("Connect a chat…"); err != nil {
		t.Fatal(err)
	}
	opened := filepath.Join(app.UserHome, "opened")
	need.Until(t, "the page is opened", func() bool { return strings.HasSuffix(read(opened), "\n") })
	return app, rig, browser.Start(t).Open(strings.TrimSpace(read(opened)))
}

func submit(tab *browser.Tab, token string) {
	tab.Eval(`() => { document.querySelector(".connect textarea").value = "" }`)
	tab.Type(".connect textarea", token)
	tab.Click(".connect .primary", "Check and connect")
}

func TestFirstRunWithTelegram(t *testing.T) {
	t.Parallel()
	server := telegram.New(t)
	app, _, tab := firstRun(t)
	tab.Click(".connect .option", "Demo")
	tab.Click(".connect summary", "")
	tab.Type(".connect [name=apiUrl]", server.URL)
	submit(tab, wrongToken)
	tab.See(".connect .problem", "does not accept")
	tab.Survey("connect-form", nil)

	submit(tab, "Use this token to access the HTTP API:\n"+telegram.Token+"\nKeep it secure.")
	code := tab.See(".connect .code", "")
	tab.Survey("connect-code", nil)
	ann := server.Chat(telegram.Ann)
	ann.Send(map[string]any{"text": code, "from": map[string]any{"id": telegram.Ann, "first_name": "Ann <img src=x>"}})
	tab.See(".connect", "user 4201, Ann <img src=x>")
	tab.See(".card", "Pair with @shop_bot")
	tab.Survey("connect-confirm", nil)
	tab.Click(".card .allow", "Approve")
	tab.Click(".connect .option", "Keep awake")
	need.Until(t, "keep awake is saved", func() bool { return strings.Contains(read(filepath.Join(app.Home, "settings.json")), `"connected"`) })
	tab.Survey("connect-paired", nil)
	ann.See("goes to demo")

	tab.Click(".connect button", "Done")
	tab.See(".connect li", "user 4201")
	tab.Survey("connect-list", nil)
	tab.Click(".people button", "Unpair")
	tab.Click("#confirm-yes", "")
	tab.See(".connect section", "Nobody is paired")
	keepsSecret(t, app.Log(), tab.Eval(`() => document.body.innerText`))
}

func TestFirstRunWithLinco(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	server := platform.New(t)
	app, rig, tab := firstRun(t)
	command := func(token string) string {
		return fmt.Sprintf("npm install -g linco-connect\nlinco-connect init --token \"%s\" --channel linco-demo --account demo_1 --ws-url %s --allow-insecure-ws\nlinco-connect start --daemon", token, server.URL)
	}
	tab.Click(".connect .option", "Linco")
	tab.Click(".connect .option", "Demo")
	submit(tab, command("app:wrong"))
	tab.See(".connect .problem", "Nothing was saved")
	if _, err := rig.WaitItem("Connect a chat…"); err != nil {
		t.Error(err)
	}
	submit(tab, command(platform.Token))
	tab.See(".connect", "demo_1 on linco-demo is connected")
	need.Has(t, server.Say("chat", "/status").Wait().Text, "Demo")
	connected(t, app)
}

func TestPairingTriesARejectedBotAgain(t *testing.T) {
	t.Parallel()
	server, app := telegram.New(t), harness.New(t)
	server.Before(func(telegram.Call) *telegram.Fault { return &telegram.Fault{Code: 401, Description: "Unauthorized"} })
	app.Configure(map[string]any{"channels": server.Account("demo")})
	app.Start("--headless")
	need.Until(t, "the bot is rejected", func() bool { return strings.Contains(app.Run("status"), "rejected") })
	server.Before(nil)
	pairing, err := control.Call[accounts.Pairing](t.Context(), app.Home, accounts.CallPair, "telegram/demo/shop_bot")
	if err != nil || pairing.Code == "" {
		t.Errorf("got %+v, %v", pairing, err)
	}
}

func TestStatusAndDoctorShowABotThatMayNotSend(t *testing.T) {
	t.Parallel()
	server, app := telegram.New(t), harness.New(t)
	server.Before(func(c telegram.Call) *telegram.Fault {
		if strings.HasPrefix(c.Method, "send") {
			return &telegram.Fault{Code: 429, Description: "Too Many Requests: retry after 3600", RetryAfter: 3600}
		}
		return nil
	})
	app.Configure(map[string]any{"channels": server.Account("demo", telegram.Ann)})
	app.Start("--headless")
	server.Chat(telegram.Ann).Say("/status")
	need.Until(t, "status shows it", func() bool { return strings.Contains(app.Run("status"), "lets the bot send nothing") })
	out, code := app.Try("doctor")
	need.Has(t, out, "lets the bot send nothing")
	need.Equal(t, code, 1)
}
