//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

func TestClaudeIsAnsweredByRealClicksOnGNOMEAndPlasma(t *testing.T) {
	need.Slow(t)
	for shell, surfaces := range map[desktop.Shell][]string{
		desktop.GNOME:         {"notification"},
		desktop.GNOMEWithTray: {"notification", "menu"},
		desktop.Plasma:        {"notification", "menu"},
	} {
		t.Run(string(shell), func(t *testing.T) {
			rig := desktop.New(t, desktop.Options{Shell: shell})
			u := newUser(t, "linco", realClaude)
			u.Env = append(u.Env, rig.Env()...)
			u.start()
			for _, surface := range surfaces {
				for button, verdict := range map[string]string{"Approve": "allow", "Deny": "deny"} {
					name := surface + "-" + verdict
					turn := u.touch(name)
					u.Requests(approval.Permission, 1)
					need.Must(t, rig.WaitText("Deny"))
					if surface == "menu" {
						need.Must(t, rig.ClickIcon())
						need.Must(t, rig.ClickText("shop: touch"))
						need.Must(t, rig.WaitText("Approve for this chat"))
					}
					need.Must(t, rig.Shoot(string(shell)+"-"+name))
					if u.has(name) {
						t.Fatalf("%s exists before any answer", name)
					}
					if surface == "menu" {
						need.Must(t, rig.ClickTextBeside(button, "Approve for this chat"))
					} else {
						need.Must(t, rig.ClickText(button))
					}

					u.expect(turn, "completed", "All done.")
					need.Equal(t, u.has(name), button == "Approve", name+" exists")
					need.Until(t, "no request has a notification", func() bool {
						for _, n := range rig.OpenNotifications() {
							if len(n.Buttons) > 0 {
								return false
							}
						}
						return true
					})
					audit, _ := os.ReadFile(filepath.Join(u.Home, "audit.jsonl"))
					lines := strings.Split(strings.TrimSpace(string(audit)), "\n")
					need.Has(t, lines[len(lines)-1], "touch "+name, `"verdict":"`+verdict+`"`, `"via":"`+surface+`"`)
				}
			}
		})
	}
}
