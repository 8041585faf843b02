//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
)

func TestReloadTouchesOnlyWhatChanged(t *testing.T) {
	u := startFaulty(t)
	running := u.server.Say("chat", "wait")
	running.WaitProgress("waiting")

	// The platform's pasted set-up, for a second account.
	second := platform.New(t)
	u.Run("init", "--token", platform.Token, "--agent", "demo", "--channel", "linco-demo", "--account", "demo_2", "--ws-url", second.URL, "--allow-insecure-ws")
	u.Run("start", "--daemon")
	if ids := second.Structured("landing", "/accounts --channel linco-demo", "accounts").Wait().Data["accountIds"]; len(ids.([]any)) != 2 {
		t.Errorf("accounts: %v", ids)
	}

	path := filepath.Join(u.Home, "config.json")
	good, err := os.ReadFile(path)
	need.Must(t, err)
	u.Write(".linco/config.json", "{\n\n  oops\n}")
	need.Until(t, "the broken line is named", func() bool { return strings.Contains(u.Status().ConfigProblem, "line 3") })
	u.expect(second.Say("chat", "/status"), "completed", "Demo")
	u.Write(".linco/config.json", string(good))
	need.Until(t, "the file is in force again", func() bool { return u.Status().ConfigProblem == "" })

	second.Say("delete:1", "/remove-account --agent demo --account demo_2")
	second.CloseWith(1008, "Connection deleted")
	need.Until(t, "the account is gone", func() bool { return !strings.Contains(u.Run("status", "--json"), `"label": "demo_2`) })

	u.goOn()
	u.expect(running, "completed", "did wait")
	if n := len(u.server.Dials()); n != 1 {
		t.Errorf("the first account connected %d times", n)
	}
	u.settle("wait")
}

func TestOnlyAPersonsReloadTriesAgainAndNoTurnEnds(t *testing.T) {
	u := startFaulty(t)
	running := u.server.Say("chat", "wait")
	running.WaitProgress("waiting")
	u.server.Refuse("Invalid token")
	u.server.Cut()
	u.waitLink(channel.Rejected)
	u.server.Up()
	dials, reloads := len(u.server.Dials()), strings.Count(u.Log(), "reloaded")

	settings, err := os.ReadFile(filepath.Join(u.Home, "config.json"))
	need.Must(t, err)
	u.Write(".linco/config.json", string(settings)+"\n")
	need.Until(t, "the change is noticed", func() bool { return strings.Count(u.Log(), "reloaded") > reloads })
	u.waitLink(channel.Rejected)
	if n := len(u.server.Dials()) - dials; n > 0 {
		t.Errorf("a change of the file made %d more tries", n)
	}

	u.Run("reload")
	u.waitLink(channel.Connected)
	u.goOn()
	u.expect(running, "completed", "did wait")
}

func TestBrokenSettingsRemoveNoAttachment(t *testing.T) {
	t.Parallel()
	rig, app := desktop.New(t, desktop.Options{}), harness.New(t) // only a tray starts on broken settings
	app.Env = append(app.Env, rig.Env()...)
	old := app.Write(".linco/claude/sessions/sid_1/attachments/1700000000000_0123abcd_a.txt", "")
	need.Must(t, os.Chtimes(old, time.Time{}, time.Now().AddDate(0, -2, 0)))
	app.Write(".linco/config.json", `{"attachmentMaxAgeDays": 365,, }`)
	app.Start()
	need.Until(t, "the app has decided", func() bool { return strings.Contains(app.Log(), "no attachments are removed") })
	app.Stop()
	_, err := os.Stat(old)
	need.Must(t, err)

	app.Write(".linco/config.json", `{}`)
	app.Start()
	need.Until(t, "the default limit applies", func() bool { _, err := os.Stat(old); return err != nil })
}

func TestARemovedChatLeavesNoYolo(t *testing.T) {
	u := startFaulty(t)
	inYolo := func() bool {
		return slices.ContainsFunc(u.Status().Chats, func(c status.Chat) bool { return c.Mode == approval.Yolo })
	}
	u.server.Say("chat", "/approve yolo")
	u.Run("approve", u.Requests(approval.Bypass, 1)[0].ID)
	need.Until(t, "the chat is in yolo", inYolo)
	if u.Run("reload"); !inYolo() {
		t.Fatal("a reload ended yolo")
	}
	u.Run("remove-account", "--channel", "linco-demo", "--agent", "claude", "--account", "claude_1")
	need.Until(t, "no chat is in yolo", func() bool { return !inYolo() })
}
