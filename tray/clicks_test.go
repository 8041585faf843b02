//go:build !darwin || cgo

package tray

import (
	"sync/atomic"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func TestAClickReachesItsOwnEntryWhileTheMenuChanges(t *testing.T) {
	c := listenForClicks(t.Context())
	var heard [200]atomic.Int32
	for i := range heard {
		signal(c.add(func() { heard[i].Add(1) })) // as systray sends, without waiting
		c.remove(c.add(func() { t.Error("an entry that nobody clicked was called") }))
	}
	for i := range heard {
		need.Until(t, "each click is heard once", func() bool { return heard[i].Load() == 1 })
	}
}
