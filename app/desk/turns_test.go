package desk

import (
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/event"
)

func TestATurnsNoticeShowsWhereItWasCut(t *testing.T) {
	fits := strings.Repeat("é", 200)
	need.Equal(t, TurnNotice("/shop", event.End{Text: fits}).Text, fits)
	need.Equal(t, TurnNotice("/shop", event.End{Text: fits + "x"}).Text, fits+"…")
}

func TestATurnsNoticeIsPlainText(t *testing.T) {
	for markdown, want := range map[string]string{
		"## Done\n\n**Fixed** `a_b*c` in [cart.go](/shop/cart.go).": "Done\n\nFixed a_b*c in cart.go.",
		"- one\n- *two*\n\n```sh\ngo test ./...\n```":               "• one\n• two\n\ngo test ./...",
		"2 * 3 < 7 &amp; snake_case_name":                           "2 * 3 < 7 &amp; snake_case_name",
		// The cut comes after the marks are read.
		"**" + strings.Repeat("a", 300) + "**": strings.Repeat("a", 200) + "…",
	} {
		need.Equal(t, TurnNotice("/shop", event.End{Text: markdown}).Text, want)
	}
	failed := event.End{Reason: event.Failed, Error: "C:\\me\\.pi\\__a__ is missing. Run `pi`."}
	need.Equal(t, TurnNotice("/shop", failed).Text, `C:\me\.pi\__a__ is missing. Run pi.`)
}
