//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

// withSavedProjects starts the app in a home whose saved chats name these projects, which its first start offers.
func withSavedProjects(t *testing.T, names ...string) (app *harness.App, dirs []string) {
	app = harness.New(t)
	for i, name := range names {
		dirs = append(dirs, filepath.Dir(filepath.Dir(app.Write("code/"+name+"/.git/HEAD", ""))))
		app.Write(fmt.Sprintf(".linco/claude/sessions/sid_%032d/session.json", i), fmt.Sprintf(`{"workspace": %q}`, dirs[i]))
	}
	app.Start("--headless")
	return app, dirs
}

func trustRecords(app *harness.App) string {
	audit, _ := os.ReadFile(filepath.Join(app.Home, "audit.jsonl"))
	return string(audit)
}

func TestAFolderThatHasGoneDoesNotStopTheOthersBeingTrusted(t *testing.T) {
	app, dirs := withSavedProjects(t, "gone", "kept")
	question := app.Requests(approval.Trust, 1)[0]
	need.Equal(t, len(question.Paths), 2, "folders offered")
	need.Must(t, os.RemoveAll(dirs[0]))
	app.Run("approve", question.ID)
	need.Until(t, "the trust is recorded", func() bool { return trustRecords(app) != "" })
	need.Equal(t, strings.TrimSpace(app.Run("trust")), dirs[1], "trusted")
	need.Has(t, trustRecords(app), fmt.Sprintf(`"subject":%q,"verdict":"allow"`, dirs[1]))
	need.Equal(t, strings.Count(trustRecords(app), "\n"), 1, "records")
	need.Has(t, app.Log(), "Cannot trust "+dirs[0])
}

func TestTrustThatCannotBeSavedIsAskedAgainAndNotAudited(t *testing.T) {
	app, _ := withSavedProjects(t, "shop")
	question := app.Requests(approval.Trust, 1)[0]
	app.Write(".linco/trust.json", "{broken")
	app.Run("approve", question.ID)
	need.Has(t, app.Requests(approval.Trust, 1)[0].Detail, "Nothing was trusted", "trust.json")
	need.Equal(t, trustRecords(app), "", "the audit")
}
