//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/channel"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "claude" {
		faultyClaude()
		return
	}
	os.Exit(m.Run())
}

// user has the app set up for one account on a loopback platform, and one trusted project.
type user struct {
	*harness.App
	t       *testing.T
	server  *platform.Server
	model   *model.Server
	project string
}

func newUser(t *testing.T, channelName string, agent func(*user)) *user {
	server := platform.New(t) // first, so that it outlives the app
	u := &user{App: harness.New(t), t: t, server: server}
	agent(u)
	u.Env = append(u.Env, "LINCO_IM_RECONNECT_MIN_MS=20", "LINCO_IM_RECONNECT_MAX_MS=100")
	u.project = filepath.Dir(u.Write("shop/README.md", "A shop.\n"))
	u.Run("init", "--token", platform.Token, "--agent", "claude", "--channel", channelName, "--account", "claude_1", "--ws-url", server.URL, "--allow-insecure-ws")
	u.Run("trust", u.project)
	return u
}

func realClaude(u *user) { u.model = u.WithClaude() }

// start starts the app, and moves the chat named "chat" into the project.
func (u *user) start(flags ...string) {
	u.t.Helper()
	u.Start(flags...)
	u.waitLink(channel.Connected)
	u.expect(u.server.Say("chat", "/cd "+u.project), "completed", u.project)
}

func (u *user) waitLink(state channel.LinkState) (detail string) {
	u.t.Helper()
	need.Until(u.t, "the link is "+string(state), func() bool {
		for _, link := range u.Status().Links {
			if !link.Local && link.State == state {
				detail = link.Detail
				return true
			}
		}
		return false
	})
	return detail
}

// expect waits for a turn's own turn_end.
func (u *user) expect(turn *platform.Turn, reason, text string) {
	u.t.Helper()
	if end := turn.End(); end.Str("reason") != reason || !strings.Contains(end.Str("text"), text) || end.Str("messageId") != turn.ID {
		u.t.Errorf("%q ended as %s with %.500q under %s, want %s with %q", turn.Text, end.Str("reason"), end.Str("text"), end.Str("messageId"), reason, text)
	}
}

// touch has the agent ask to create a file in the project.
func (u *user) touch(name string) *platform.Turn {
	return u.server.Say("chat", u.model.Script(model.Shell("touch "+name), model.Say("All ", "done.")))
}

func (u *user) has(name string) bool {
	_, err := os.Stat(filepath.Join(u.project, name))
	return err == nil
}
