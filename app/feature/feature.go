// Package feature holds the running parts that every feature of the app is handed. A feature is a package of its own,
// which one line of app.Run adds.
package feature

import (
	"context"
	"sync"
	"sync/atomic"

	"linco-tray/app/audit"
	"linco-tray/app/choices"
	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/app/logs"
	"linco-tray/app/proc"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/status"
	"linco-tray/tray"
)

// App is the running app. app.Run fills in its fields, and they do not change once the control socket is served.
type App struct {
	Ctx   context.Context // ends when the app begins to shut down
	Quit  context.CancelFunc
	Tasks sync.WaitGroup // the app waits for these before it exits
	// HasTray waits until the desktop has answered.
	HasTray func() bool
	// Reload puts config.json into force. After an error the old settings still apply.
	Reload func() error

	Log     *logs.Log
	Runner  *proc.Runner
	Control *control.Server
	Choices *choices.File
	Audit   *audit.File
	Hub     *chat.Hub
	Alerts  chan status.Alert // read by the tray

	// Features add to these. Commands and hooks count only if they are added before the hub is made.
	Commands []command.Command
	Hooks    []chat.Hook
	Menu     []func(*tray.State)

	config  atomic.Pointer[config.Config]
	problem atomic.Value // a string
}

// Config returns the settings in force.
func (a *App) Config() *config.Config { return a.config.Load() }

// SetConfig replaces them.
func (a *App) SetConfig(cfg *config.Config) { a.config.Store(cfg) }

// ConfigProblem says why config.json is not in force. It is empty if it is.
func (a *App) ConfigProblem() string {
	problem, _ := a.problem.Load().(string)
	return problem
}

// SetConfigProblem records how reading config.json ended, and announces a problem that is new.
func (a *App) SetConfigProblem(err error) {
	problem := ""
	if err != nil {
		problem = a.Log.Redact(err.Error())
	}
	if old := a.problem.Swap(problem); problem != "" && old != problem {
		a.Log.Error("the settings were not applied", "error", problem)
		a.Alert(status.Alert{Title: "The settings were not applied", Text: problem})
	}
	a.Hub.Changed()
}

// Alert shows news at the desk, if there is one. It never waits: under a flood the oldest news is dropped.
func (a *App) Alert(alert status.Alert) {
	for {
		select {
		case a.Alerts <- alert:
			return
		default:
		}
		select {
		case <-a.Alerts:
		default:
		}
	}
}

// Switch draws one of the saved choices as a checkbox.
func (a *App) Switch(field func(*config.Choices) *bool) *tray.Switch {
	current := a.Choices.Get()
	return &tray.Switch{On: *field(&current), Set: func(on bool) error {
		defer a.Hub.Changed()
		return a.Choices.Change(func(s *config.Choices) { *field(s) = on })
	}}
}
