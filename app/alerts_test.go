package app

import (
	"strings"
	"testing"

	"linco-tray/app/testkit/need"
	"linco-tray/bridge/event"
)

func TestATurnsNoticeShowsWhereItWasCut(t *testing.T) {
	fits := strings.Repeat("é", 200)
	need.Equal(t, turnNotice("/shop", event.End{Text: fits}).Text, fits)
	need.Equal(t, turnNotice("/shop", event.End{Text: fits + "x"}).Text, fits+"…")
}
