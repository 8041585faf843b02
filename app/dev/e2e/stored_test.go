//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/app/dev/testkit/telegram"
)

// restore copies a stored home into place. Only what tied it to one computer and one day is changed: the home folder,
// the servers' addresses, and the journal's times, which decide what it has forgotten.
func restore(t *testing.T, app *harness.App, from, lincoURL, telegramURL string) {
	places := strings.NewReplacer("{HOME}", app.UserHome, "{LINCO}", lincoURL, "{TELEGRAM}", telegramURL)
	stored := os.DirFS(from)
	need.Must(t, fs.WalkDir(stored, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(stored, name)
		data = regexp.MustCompile(`"at":\d+`).ReplaceAll(data, fmt.Appendf(nil, `"at":%d`, time.Now().UnixMicro()))
		app.Write(name, places.Replace(string(data)))
		return err
	}))
}

// The home was written by the release of format 1, which was killed during a turn. Never write it anew: add the next beside it.
func TestAHomeOfFormat1OpensWhole(t *testing.T) {
	server, bot := platform.New(t), telegram.New(t)
	u := &user{App: harness.New(t), t: t, server: server}
	u.Env = append(u.Env, "PORT=0")
	realClaude(u)
	restore(t, u.App, filepath.Join("testdata", "format-1"), server.URL, bot.URL)
	shop := filepath.Join(u.UserHome, "shop")
	stored := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(u.Home, name))
		return string(data)
	}
	config, audit := stored("config.json"), stored("audit.jsonl")
	u.Start("--headless")

	cut := server.WaitFrame("the outcome of the turn that was cut short", func(f platform.Frame) bool {
		return f.Type() == "turn_end" && f.Str("requestId") == "cut"
	})
	need.Equal(t, cut.Str("reason"), "error", "its reason")
	need.Has(t, fmt.Sprint(server.Frames("presence_event")[0].Fields["device"]), "linco-1d762388-7238-4d1f-aede-6a0547a33726")

	// Its chats are listed before any of them has had a message.
	tab := browser.Start(t).Open(strings.TrimSpace(u.Run("page", "--no-open")) + "#view=overview")
	need.Has(t, tab.See(".overview li", "scene1x"), "linco", "shop", "auto")
	need.Has(t, tab.See(".overview li", "telegram"), "demo", "shop")
	need.Has(t, tab.See(".overview li", "scene4x"), "this page", "no project")

	server.Send(platform.Message{Session: "chat", ID: "seen", Text: "/approve manual"}) // a repeat, which must not run
	need.Has(t, server.Say("chat", "/status").End().Str("text"), shop, "auto", "opus")
	need.Has(t, server.Say("chat", "/session").End().Str("text"), "6b471a48-f830-4376-a2ee-3642c4021ebe")
	need.Has(t, server.Say("chat", "/usage").End().Str("text"), "200", "40")
	u.expect(server.Say("chat", "/last"), "completed", "Made a.")
	attachments, _ := filepath.Glob(filepath.Join(u.Home, "claude", "sessions", "*", "attachments", "*notes.txt"))
	need.Equal(t, len(attachments), 1, "attachments")

	ann := bot.Chat(telegram.Ann)
	ann.Say("/status")
	need.Has(t, ann.See(shop).Text, "Demo")

	need.Equal(t, strings.TrimSpace(u.Run("trust")), shop, "trusted")
	need.Has(t, u.Run("keep-awake"), "never")
	need.Has(t, server.Say("chat", "/lsp policy").End().Str("text"), "offline", "Post-edit diagnostics: no")
	need.Equal(t, stored("config.json"), config, "config.json")
	need.Has(t, stored("audit.jsonl"), audit)
	if log := u.Log(); strings.Contains(log, `"level":"ERROR"`) || strings.Contains(log, `"level":"WARN"`) {
		t.Errorf("the app complained:\n%s", log)
	}

	tab.Click("#chats a", "scene4x")
	tab.See(".turn .reply", "An answer on the page.")
}
