//go:build linux

package journeys

import (
	"path/filepath"
	"testing"

	"linco-tray/app/dev/testkit/harness"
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
	u.outcome("Undid the changes to")
	need.Equal(u.t, []bool{u.has("README.md"), u.has("ABOUT.md"), u.has("cart.go")}, []bool{true, false, false})
	u.remembers("The user undid the changes")
}

func TestThePageShowsAChatsChanges(t *testing.T) {
	t.Parallel()
	app := harness.New(t)
	llm, page := app.WithClaude(), overPage(t, app).(*pageChat)
	project := filepath.Dir(app.Write("shop/cart.go", "package cart\n\n// Total adds the prices.\nfunc Total(prices []int) (sum int) {\n\tfor _, price := range prices {\n\t\tsum -= price\n\t}\n\treturn sum\n}\n"))
	app.Run("trust", project)
	app.Run("mode", "yolo")
	page.open()
	page.say("/cd " + project)
	page.outcome(project)
	page.say(llm.Script(model.Shell(`sed -i 's/-=/+=/' cart.go; seq -f '<b>%g</b>' 400 > list.html; echo KEY=1 > .env`), model.Say("Fixed.")))
	page.outcome("Changed 3 files, +402 −1.")
	page.Click(".turn button", "Diff")
	page.outcome("changes.html")
	file := app.Write("changes.html", string(page.Browser.Downloaded("changes.html")))

	page.Click("#views a", "Overview")
	page.Click(".overview a", "3 files, +402 −1")
	page.See(".changes .diff .added", "sum += price")
	page.See(".changes .diff .added", "<b>400</b>")
	page.Survey("changes", func(string) {})

	page.Go("file://" + file)
	page.See(".removed", "sum -= price")
	page.Survey("diff-file", func(string) {})
}
