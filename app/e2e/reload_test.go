//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/testkit/need"
	"linco-tray/app/testkit/platform"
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
	must(t, err)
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
