package awake

import (
	"cmp"
	"context"
	"slices"
	"time"

	"linco-tray/app/choices"
	"linco-tray/app/control"
	"linco-tray/app/feature"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
	"linco-tray/tray"
)

// Add keeps the computer awake as the person has chosen. Working and being connected each have a lock, so that the
// end of a turn leaves no moment without one.
// terminalWorks reports whether an agent in a terminal is at work.
func Add(a *feature.App, terminalWorks func() bool) {
	working := &Lock{Why: "An agent is working", RetryGap: time.Minute, Log: a.Log.Logger}
	connected := &Lock{Why: "Waiting for chat messages", MainsOnly: true, RetryGap: time.Minute, Log: a.Log.Logger}
	a.Menu = append(a.Menu, func(s *tray.State) {
		s.KeepAwake = &tray.KeepAwake{When: a.Choices.KeepAwake(), Set: func(when tray.Awake) error { return Choose(a, when) }}
	})
	control.Handle(a.Control, choices.SwitchesCall, func(_ context.Context, change choices.Switches) (choices.Switches, error) {
		defer a.Hub.Changed()
		now, err := a.Choices.Flip(change)
		switch now.KeepAwake {
		case tray.AwakeWorking:
			now.Problem = working.Problem()
		case tray.AwakeConnected:
			now.Problem = cmp.Or(working.Problem(), connected.Problem())
		}
		return now, err
	})
	changes := a.PacedChanges()
	a.Tasks.Go(func() {
		defer working.Close()
		defer connected.Close()
		for {
			select {
			case <-a.Ctx.Done():
				return
			case <-changes:
			}
			when, now := a.Choices.KeepAwake(), a.Hub.Snapshot()
			connected.Set(when == tray.AwakeConnected && reachable(now))
			working.Set(when != tray.AwakeNever && (now.Busy() || terminalWorks()))
		}
	})
}

// Choose saves when to keep the computer awake.
func Choose(a *feature.App, when tray.Awake) error {
	defer a.Hub.Changed()
	_, err := a.Choices.Flip(choices.Switches{KeepAwake: when})
	return err
}

// reachable counts a link that is trying again: a computer that slept during a hiccup would never reconnect.
func reachable(s status.Snapshot) bool {
	return slices.ContainsFunc(s.Links, func(l status.Link) bool { return !l.Local && l.State != channel.Rejected })
}
