//go:build linux

package journeys

import (
	"path/filepath"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

func undo(u *user) {
	u.say(u.model.Script(model.Shell("mv README.md ABOUT.md"), model.Write(filepath.Join(u.project, "cart.go"), "package cart\n"), model.Say("Tidied")))
	for range 2 {
		u.app.Run("approve", u.app.Requests(approval.Permission, 1)[0].ID)
	}
	u.outcome("Changed 2 files, +1 −0.")
	u.say("/diff")
	u.outcome("+package cart")
	u.say("/undo")
	u.outcome("Undid the changes to 3 files")
	need.Equal(u.t, []bool{u.has("README.md"), u.has("ABOUT.md"), u.has("cart.go")}, []bool{true, false, false})
	u.remembers("The user undid the changes")
}
