package app

import (
	"cmp"
	"context"
	"slices"
	"time"

	"linco-tray/app/awake"
	"linco-tray/app/control"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
	"linco-tray/tray"
)

// addKeepAwake follows the hub with two locks, so that the end of a turn leaves no gap in the other.
func (a *App) addKeepAwake() {
	working := &awake.Lock{Why: "An agent is working", RetryGap: time.Minute, Log: a.log.Logger}
	connected := &awake.Lock{Why: "Waiting for chat messages", MainsOnly: true, RetryGap: time.Minute, Log: a.log.Logger}
	a.menu = append(a.menu, func(s *tray.State) {
		s.KeepAwake = &tray.KeepAwake{When: a.settings.get().keepAwake(), Set: a.setKeepAwake}
	})
	control.Handle(a.control, SwitchesCall, func(_ context.Context, change Switches) (Switches, error) {
		defer a.hub.Changed()
		now, err := a.settings.flip(change)
		switch now.KeepAwake {
		case tray.AwakeWorking:
			now.Problem = working.Problem()
		case tray.AwakeConnected:
			now.Problem = cmp.Or(working.Problem(), connected.Problem())
		}
		return now, err
	})
	changes := a.pacedChanges()
	a.tasks.Go(func() {
		defer working.Close()
		defer connected.Close()
		for {
			select {
			case <-a.ctx.Done():
				return
			case <-changes:
			}
			when, now := a.settings.get().keepAwake(), a.hub.Snapshot()
			connected.Set(when == tray.AwakeConnected && reachable(now))
			working.Set(when != tray.AwakeNever && now.Busy())
		}
	})
}

func (a *App) setKeepAwake(when tray.Awake) error {
	defer a.hub.Changed()
	_, err := a.settings.flip(Switches{KeepAwake: when})
	return err
}

// reachable counts a link that is trying again: a computer that slept during a hiccup would never reconnect.
func reachable(s status.Snapshot) bool {
	return slices.ContainsFunc(s.Links, func(l status.Link) bool { return !l.Local && l.State != channel.Rejected })
}
