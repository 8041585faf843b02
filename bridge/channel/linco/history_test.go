package linco

import (
	"testing"
	"time"

	"linco-tray/bridge/event"
)

func TestRoundIDsAreLincoConnects(t *testing.T) {
	round := event.Round{Offset: 120, User: event.Utterance{Text: " a  <b>\nc ", Time: time.UnixMilli(1767225600000)}}
	if got := roundDigest("claude", "s1", round); got != "b66aeccee55fedfe2c873a00" {
		t.Error(got)
	}
}
