package tray

import "linco-tray/tray/notify"

// Check is one finding of Diagnose.
type Check struct {
	Name   string // "session bus", "panel" or "notifications"
	OK     bool
	Detail string // what was found
	Fix    string // the next step, when not OK
}

const (
	withoutDesktop = "Start linco-tray from a desktop session. Without one, answer requests from the chat or with `linco-tray approvals`."
	withoutPanel   = "On GNOME, enable the AppIndicator extension. Elsewhere, add a status tray to the panel."
)

func notificationsCheck() Check {
	found, fix := notify.Diagnose()
	return Check{Name: "notifications", OK: fix == "", Detail: found, Fix: fix}
}
