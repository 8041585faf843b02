package app

import (
	"linco-tray/app/control"
	"linco-tray/bridge/approval"
)

// controlled is the app as the command line sees it.
type controlled struct{ app *running }

var byCLI = approval.Origin{Local: true, Via: "cli"}

func (c controlled) Status() control.Status {
	a := c.app
	return control.Status{Snapshot: a.Hub.Snapshot(), ConfigProblem: a.ConfigProblem(), Page: a.page.Address(), Tray: a.HasTray()}
}

// Reload is also how a person says "try again", which a mere change of the file is not.
func (c controlled) Reload() error {
	err := c.app.reload()
	for _, link := range c.app.Hub.Snapshot().Links {
		c.app.Hub.Retry(link.ID)
	}
	return err
}

func (c controlled) SetMode(mode approval.Mode) error          { return c.app.Hub.SetMode(mode, byCLI) }
func (c controlled) Answer(id string, a approval.Answer) error { return c.app.Hub.Answer(id, a) }
func (c controlled) Trust(dirs ...string) error                { return c.app.trust.GrantBy(byCLI, dirs) }
func (c controlled) Revoke(dir string) error                   { return c.app.trust.RevokeBy(byCLI, dir) }
func (c controlled) Quit()                                     { c.app.Quit() }
func (c controlled) PageURL() (string, error)                  { return c.app.page.SignInURL("") }
