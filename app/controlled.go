package app

import (
	"linco-tray/app/control"
	"linco-tray/bridge/approval"
)

// controlled is the app as the command line sees it.
type controlled struct{ app *App }

var byCLI = approval.Origin{Local: true, Via: "cli"}

func (c controlled) Status() control.Status {
	a := c.app
	return control.Status{Snapshot: a.hub.Snapshot(), ConfigProblem: *a.problem.Load(), Page: a.page.Address(), Tray: a.hasTray()}
}

// Reload is also how a person says "try again", which a mere change of the file is not.
func (c controlled) Reload() error {
	err := c.app.reload()
	for _, link := range c.app.hub.Snapshot().Links {
		c.app.hub.Retry(link.ID)
	}
	return err
}

func (c controlled) SetMode(mode approval.Mode) error          { return c.app.hub.SetMode(mode, byCLI) }
func (c controlled) Answer(id string, a approval.Answer) error { return c.app.hub.Answer(id, a) }
func (c controlled) Trust(dirs ...string) error                { return c.app.trust.grantBy(byCLI, dirs) }
func (c controlled) Revoke(dir string) error                   { return c.app.trust.revokeBy(byCLI, dir) }
func (c controlled) Quit()                                     { c.app.quit() }
func (c controlled) PageURL() (string, error)                  { return c.app.pageURL("") }
