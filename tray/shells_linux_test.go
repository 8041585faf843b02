package tray

import (
	"fmt"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/status"
)

// These tests read the screen, so they also fail for an entry that is off its edge or scrolled out of sight.

func (p *puppet) choose(path ...string) {
	p.t.Helper()
	need.Must(p.t, p.ClickIcon())
	for i, text := range path {
		if i == len(path)-1 {
			p.shoot(strings.ReplaceAll(p.t.Name(), "/", "-") + "-" + text)
		}
		need.Must(p.t, p.ClickText(text))
	}
}

func TestAFullMenuOnGNOMEAndPlasma(t *testing.T) {
	need.Slow(t)
	for _, shell := range []desktop.Shell{desktop.GNOMEWithTray, desktop.Plasma} {
		t.Run(string(shell), func(t *testing.T) {
			p := onDesktop(t, desktop.Options{Shell: shell})
			p.send("Everything", true)
			p.ask()
			p.choose("Settings", "Start at login")
			p.hear("autostart true")

			long := bash("A", "python __init__.py\n"+strings.Repeat("rm -rf my_dir\n", 20))
			long.Dangers = []string{"deletes a folder and everything in it", "overwrites the remote's history"}
			s := crowded(12, 0)
			s.Requests[0], s.Chats = long, []status.Chat{chat("one", status.Working)}
			p.send("State", s.Snapshot)
			p.item("python")
			p.choose("shop: python", "Approve for this chat")
			p.hear("answer A allow-for-chat menu true")

			// The chat came after the panel had read the menu.
			p.choose("Chats", "test one", "Stop")
			p.hear("stop one")

			for i := range 2 * maxRequests { // until every row has held another request
				command := fmt.Sprintf("make round%02d", i)
				p.ask(bash(command, command))
				p.item(command)
			}
			p.ask(bash("Z", "make last"))
			p.item("make last")
			p.choose("shop: make last", "Approve for this chat")
			p.hear("answer Z allow-for-chat menu true")
		})
	}
}

// GNOME keeps three notifications of an app, and shows one at a time.
func TestNoRequestLosesItsBannerOnGNOME(t *testing.T) {
	need.Slow(t)
	p := onDesktop(t, desktop.Options{Shell: desktop.GNOME})
	p.ask(bash("A", "make apples"))
	need.Must(t, p.WaitText("make apples"))
	for i := range 4 {
		p.alert(status.Alert{Title: fmt.Sprint("News ", i)})
		p.notification(fmt.Sprint("News ", i))
	}
	need.Until(t, "the request is shown again", func() bool {
		return count(p.Notifications(), func(n desktop.Notification) bool { return n.Body == "make apples" }) > 1
	})
	need.Must(t, p.ClickText("make apples"))
	p.hear("page A")
	need.Must(t, p.ClickText("Deny"))
	p.hear("answer A deny notification true")
}
