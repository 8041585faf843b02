package tray

import (
	"strings"
	"time"
)

// menuStyle is what differs between the programs that draw the menu.
type menuStyle struct {
	escape      *strings.Replacer // for the character that marks a shortcut key in a label
	requests    int               // how many are listed, maxRequests at most
	rows        int               // how much of a request's text stands above its answers
	iconRepeats []time.Duration   // the pauses after which a new icon is set again
}

var (
	macStyle     = menuStyle{escape: strings.NewReplacer(), requests: maxRequests, rows: menuRows}
	windowsStyle = menuStyle{escape: strings.NewReplacer("&", "&&"), requests: maxRequests, rows: menuRows}
	xdgStyle     = menuStyle{escape: strings.NewReplacer("_", "__"), requests: maxRequests, rows: menuRows}

	// gnomeStyle is for GNOME's tray extension.
	gnomeStyle = menuStyle{
		// It drops one underscore and shows the others, doubled or not, so a look-alike stands in.
		escape: strings.NewReplacer("_", "\u02cd"),
		// It unfolds a submenu inside the menu, where the answers must still fit on a screen of 800 pixels.
		requests: 2, rows: 4,
		// It ignores an icon that comes while it is loading the one before, which takes seconds on a busy computer.
		// It would go on showing "working" while a request waits.
		iconRepeats: []time.Duration{time.Second, 5 * time.Second, 25 * time.Second},
	}
)
