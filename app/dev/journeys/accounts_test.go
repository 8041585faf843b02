//go:build linux

package journeys

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"rsc.io/qr"

	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/app/dev/testkit/telegram"
)

func accountsView(t *testing.T, app *harness.App) *browser.Tab {
	app.Env = append(app.Env, "PORT=0")
	app.Start("--headless")
	return browser.Start(t).Open(strings.TrimSpace(app.Run("page", "--no-open")) + "#view=connect")
}

// webSite is what a mistyped address leads to.
func webSite(t *testing.T) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Welcome</html>") }))
	t.Cleanup(site.Close)
	return site.URL
}

// refused submits a token, and checks that the person gets plain words and that the settings stay as they are.
func refused(t *testing.T, app *harness.App, tab *browser.Tab, token, says string) {
	t.Helper()
	settings := filepath.Join(app.Home, "config.json")
	before := read(settings)
	submit(tab, token)
	problem := tab.See(".connect .problem", "Nothing was saved")
	t.Log(problem)
	need.Has(t, problem, says)
	for _, jargon := range []string{"context ", "invalid character", "--force", "websocket:", "dial tcp"} {
		if strings.Contains(problem, jargon) {
			t.Errorf("the person reads %q", problem)
		}
	}
	need.Equal(t, read(settings), before)
}

func TestALincoAccountChangesOnlyOnceItsServerAccepts(t *testing.T) {
	t.Parallel()
	server, app := platform.New(t), harness.New(t)
	command := func(token, url, more string) string {
		return fmt.Sprintf(`linco-connect init --token "%s" --channel linco-demo --agent demo --account demo_1 --ws-url %s --allow-insecure-ws %s`, token, url, more)
	}
	right := command(platform.Token, server.URL, "")
	app.WithClaude()
	tab := accountsView(t, app)
	tab.Click(".connect .option", "Linco")
	server.RefuseHTTP(http.StatusServiceUnavailable)
	refused(t, app, tab, right, "503")
	server.Up()
	server.Mute()
	refused(t, app, tab, right, "try again")

	dials := len(server.Dials())
	submit(tab, right)
	server.WaitDials(dials + 1)
	tab.See(".connect [aria-disabled=true]", "Checking…")
	tab.Reload() // in the middle of the check
	tab.Click(".connect .option", "Linco")
	server.Up()
	refused(t, app, tab, command("app:mistyped", server.URL, ""), "Get a new token")
	need.Equal(t, read(filepath.Join(app.Home, "config.json")), "")

	submit(tab, right)
	tab.Click(".connect button", "Done")
	tab.Click(".connect button", "Add an account")
	tab.Click(".connect .option", "Linco")
	refused(t, app, tab, command(platform.AppID+":mistyped", server.URL, "--force"), "Get a new token")
	refused(t, app, tab, command(platform.Token, "ws"+strings.TrimPrefix(webSite(t), "http"), "--force"), "Check the address")
	refused(t, app, tab, command(platform.Token, server.URL, "--account demo_2"), "already uses this token")
	refused(t, app, tab, command(platform.Token, server.URL, "--agent claude"), "already uses this token")
	refused(t, app, tab, command("other:mistyped", server.URL, "--agent claude"), "Get a new token") // of the same name
	tab.Click(".connect button", "Cancel")
	tab.Click(".connect button", "Replace token")
	tab.See(".connect h2", "Replace")
	refused(t, app, tab, platform.AppID+":mistyped", "Get a new token")
	tab.Click(".connect button", "Cancel")
	tab.See(".connect li .connected", "Connected")
	need.Has(t, server.Say("chat", "/status").Wait().Text, "Demo")

	tab.Click(".connect button", "Remove")
	tab.Click("#confirm-yes", "")
	tab.See(".connect h2", "from your phone")
	if settings := read(filepath.Join(app.Home, "config.json")); strings.Contains(settings, platform.AppID) {
		t.Errorf("the account is still in %s", settings)
	}
}

func TestReplacingARevokedTokenKeepsTheAccount(t *testing.T) {
	t.Parallel()
	linco, bot, app := platform.New(t), telegram.New(t), harness.New(t)
	channels, _ := json.Marshal(bot.Account("demo", telegram.Ann))
	app.Configure(map[string]any{"channels": json.RawMessage(strings.Replace(string(channels), telegram.Token, wrongToken, 1))})
	app.Run("init", "--token", platform.AppID+":revoked", "--channel", "linco-demo", "--agent", "demo", "--account", "demo_1", "--ws-url", linco.URL, "--allow-insecure-ws")
	tab := accountsView(t, app)
	for _, account := range []struct{ name, token string }{{"demo_1", platform.Token}, {"shop_bot", telegram.Token}} {
		row := ".connect .rows > li:not(:has(.people))"
		if account.token == telegram.Token {
			row = ".connect .rows > li:has(.people)"
		}
		need.Has(t, tab.See(row, "Not working"), account.name)
		tab.Survey("connect-rejected-"+account.name, nil)
		tab.Click(row+" button", "Replace token")
		tab.See(".connect h2", "Replace the token of "+account.name)
		submit(tab, account.token)
		need.Has(t, tab.See(".connect section", "The token was replaced"), account.name, "is connected")
		tab.Click(".connect button", "Done")
		need.Has(t, tab.See(row, "Connected"), account.name)
	}
	need.Has(t, linco.Say("chat", "/status").Wait().Text, "Demo")
	ann := bot.Chat(telegram.Ann) // who is still paired
	ann.Say("/status")
	ann.See("Demo")
	if settings := read(filepath.Join(app.Home, "config.json")); strings.Contains(settings, "revoked") || strings.Contains(settings, wrongToken) {
		t.Errorf("an old token is still in %s", settings)
	}
}

func TestPairingOutlivesAReloadAndCanBeCancelledOrDenied(t *testing.T) {
	t.Parallel()
	server, app := telegram.New(t), harness.New(t)
	app.WithClaude()
	app.Configure(map[string]any{"channels": server.Account("demo")})
	tab := accountsView(t, app)
	tab.Click(".connect button", "Add an account")
	tab.Click(".connect .option", "Claude Code")
	tab.Click(".connect summary", "")
	tab.Type(".connect [name=apiUrl]", webSite(t))
	refused(t, app, tab, telegram.Token, "address")

	tab.Eval(`() => { document.querySelector("[name=apiUrl]").value = "" }`)
	submit(tab, telegram.Token)
	tab.See(".connect p", "still start with demo")
	cancelled := tab.See(".connect .code", "")
	tab.Reload()
	tab.See(".connect .code", cancelled)
	tab.Until("the QR code is drawn", `() => document.querySelector(".qr").naturalWidth > 0`)
	code, err := qr.Encode("https://t.me/shop_bot?start="+cancelled, qr.M)
	need.Must(t, err)
	need.Has(t, tab.Eval(`() => document.querySelector(".qr").src`), base64.StdEncoding.EncodeToString(code.PNG()))
	tab.Click(".connect button", "Cancel")
	tab.See(".connect .problem", "cancelled")
	stranger := server.Chat(telegram.Stranger)
	stranger.Say(cancelled)

	tab.Click(".connect button", "Back")
	tab.See(".connect button", "Pair someone")
	// The app is held still, so that making the code takes long enough to be seen.
	need.Must(t, syscall.Kill(app.PID(), syscall.SIGSTOP))
	resume := func() { _ = syscall.Kill(app.PID(), syscall.SIGCONT) }
	defer resume()
	tab.Click(".connect button", "Pair someone")
	tab.See(".connect [aria-disabled=true]", "Making a code…")
	resume()
	stranger.Say(tab.See(".connect .code", ""))
	tab.See(".card", "Pair with")
	tab.Click(".card .deny", "")
	tab.See(".connect .problem", "denied")
	stranger.See("not paired")
	need.Equal(t, len(stranger.Messages()), 2) // that, and that the second code was right
}
