package choices

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"

	"linco-tray/app/config"
	"linco-tray/bridge/render"
	"linco-tray/tray"
)

// KeepAwake says when the computer is kept awake.
func (f *File) KeepAwake() tray.Awake {
	if when := tray.Awake(f.Get().KeepAwake); when == tray.AwakeConnected || when == tray.AwakeNever {
		return when
	}
	return tray.AwakeWorking
}

// SwitchesCall is the control call that is FlipSwitches for a running app.
const SwitchesCall = "switches"

// Switches are the menu's choices that the command line makes too. In a change, what is empty stays as it is.
type Switches struct {
	KeepAwake   tray.Awake `json:"keepAwake,omitempty"`
	TurnNotices *bool      `json:"turnNotices,omitempty"`
	// Problem says why the running app could not keep the computer awake.
	Problem string `json:"problem,omitempty"`
}

// FlipSwitches makes a change while the app is not running, and returns all the choices.
func FlipSwitches(home string, change Switches) (Switches, error) {
	return Open(home, slog.New(slog.DiscardHandler)).Flip(change)
}

// Flip makes a change, and returns all the choices.
func (f *File) Flip(change Switches) (now Switches, err error) {
	if !slices.Contains([]tray.Awake{"", tray.AwakeWorking, tray.AwakeConnected, tray.AwakeNever}, change.KeepAwake) {
		return now, fmt.Errorf("%q is not a choice. Use working, connected or never.", render.Shorten(string(change.KeepAwake), 20))
	}
	if change != (Switches{}) {
		err = f.Change(func(s *config.Choices) {
			s.KeepAwake = cmp.Or(string(change.KeepAwake), s.KeepAwake)
			s.TurnNotices = *cmp.Or(change.TurnNotices, &s.TurnNotices)
		})
	}
	s := f.Get()
	return Switches{KeepAwake: f.KeepAwake(), TurnNotices: &s.TurnNotices}, err
}
