// Package schedules adds scheduled prompts to the app.
package schedules

import (
	"path/filepath"

	"linco-tray/app/feature"
	"linco-tray/bridge/schedule"
	"linco-tray/bridge/status"
)

// Add gives chats /schedule. Call it before the hub is made, and run once the accounts are connecting.
func Add(a *feature.App) (run func()) {
	jobs := schedule.Open(filepath.Join(a.Config().DataDir, "schedule.json"), a.Log.Logger, a.Alert)
	a.Commands = append(a.Commands, jobs.Command())
	a.Hooks = append(a.Hooks, schedule.OfferToGoOn, jobs.NoticeReturn)
	if err := jobs.Problem(); err != nil {
		a.Log.Error("cannot read the schedule", "error", err)
		a.Alert(status.Alert{Title: "Scheduled prompts are off", Text: err.Error()})
	}
	return func() { jobs.Run(a.Ctx, a.Hub) }
}
