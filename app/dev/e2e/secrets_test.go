//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
)

func TestNoKnownValueReachesTheChatHoweverItIsRepeated(t *testing.T) {
	u := newUser(t, "linco-demo", realClaude)
	u.Env = append(u.Env, "DEPLOY_TOKEN=cassowary-1")
	u.Write("shop/.env", "DB_PASSWORD=cassowary-2\n")
	u.Write("shop/config.sh", "cat .env\n")
	u.Run("mode", "yolo")
	u.start("--headless")
	marker := u.model.Script(model.Shell("env; sh config.sh; sh config.sh > copy.txt; seq 900 >> copy.txt"),
		model.Say("They are cass", "owary-1, c", "assowary-2 and ", platform.AppSecret))
	turn := u.server.Say("chat", marker)
	u.expect(turn, "completed", "They are ‹hidden DEPLOY_TOKEN›, ‹hidden DB_PASSWORD› and ‹hidden token›")
	need.Has(t, u.model.Requests(marker)[1].Body, "cassowary-1", "cassowary-2")
	u.server.Say("chat", "/history").End()
	page := u.server.Command("chat", "/diff").Wait().File
	if page == nil {
		t.Fatal("no diff came")
	}
	need.Has(t, string(page.Data), "hidden DB_PASSWORD")
	if sent := fmt.Sprint(u.server.Frames(), string(page.Data)); strings.Contains(sent, "cassowary") || strings.Contains(sent, platform.AppSecret) {
		t.Errorf("the chat was sent %s", sent)
	}
}
