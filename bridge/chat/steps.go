package chat

import (
	"cmp"
	"strings"
	"sync"

	"linco-tray/bridge/danger"
	"linco-tray/bridge/event"
)

// stepFilter keeps what files of credentials hold out of an agent's tool steps. Every agent's steps pass through it.
// It goes by names, for the filter of values knows no file outside the project, no short value, and none that is yet to be written.
type stepFilter struct {
	open sync.Map // the file that a step under way names, by the step's id
}

func (f *stepFilter) hide(e event.Event, secrets danger.Secrets) event.Event {
	switch e := e.(type) {
	case event.ToolCall:
		use := secrets.Input(e.Input)
		if len(use.Files) > 0 {
			f.open.Store(e.ID, use.Files[0])
		}
		if use.Quotes {
			e.Input, e.Subject = strings.Join(use.Files, "\n"), ""
		}
		return e
	case event.ToolResult:
		named, _ := f.open.LoadAndDelete(e.ID)
		file, _ := named.(string)
		if file = cmp.Or(file, danger.Excerpted(e.Output)); file != "" && e.Output != "" {
			e.Output = danger.Withheld(file)
		}
		return e
	}
	return e
}
