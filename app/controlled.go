package app

import (
	"linco-tray/app/control"
	"linco-tray/bridge/approval"
)

// controlled is the app as the command line sees it.
type controlled struct{ app *App }

func (c controlled) Status() control.Status {
	a := c.app
	return control.Status{Snapshot: a.hub.Snapshot(), ConfigProblem: *a.problem.Load(), Page: a.page.Address(), Tray: a.hasTray()}
}

func (c controlled) SetMode(mode approval.Mode) error {
	return c.app.hub.SetMode(mode, approval.Origin{Local: true, Via: "cli"})
}

func (c controlled) Answer(id string, a approval.Answer) error { return c.app.hub.Answer(id, a) }
func (c controlled) Trust(dirs ...string) error                { return c.app.trust.Grant(dirs...) }
func (c controlled) Revoke(dir string) error                   { return c.app.trust.Revoke(dir) }
func (c controlled) Reload() error                             { return c.app.reload() }
func (c controlled) Quit()                                     { c.app.quit() }
func (c controlled) PageURL() (string, error)                  { return c.app.pageURL("") }
