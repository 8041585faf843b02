package messenger

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
)

func TestTroubleShowsWhileCallsFailAndNoLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, narrow, nil)
		offline := func() bool {
			return slices.ContainsFunc(r.Hub.Snapshot().Links, func(l status.Link) bool { return l.ID == r.in.c.Info().ID && l.State == channel.Offline })
		}
		broken := errors.New("bad gateway")
		r.fail(broken)
		r.say(ann, "!pwd")
		need.Until(t, "the trouble shows", offline)
		for range 600 {
			time.Sleep(time.Second)
			need.Equal(t, offline(), true)
		}
		r.fail(nil)
		need.Until(t, "the answer's arrival ends it", func() bool { return !offline() })

		for range troubleFailures { // as progress does, which is never repeated
			_ = r.in.c.sender.attempt(t.Context(), ann, func(Place) error { return broken })
		}
		need.Equal(t, offline(), true)
		time.Sleep(time.Minute)
		need.Equal(t, offline(), false)
	})
}
