package tray

import "strings"

// menuStyle is what differs between the programs that draw the menu.
type menuStyle struct {
	escape   *strings.Replacer // for the character that marks a shortcut key in a label
	requests int               // how many are listed, maxRequests at most
	rows     int               // how much of a request's text stands above its answers
}

var (
	macStyle     = menuStyle{strings.NewReplacer(), maxRequests, menuRows}
	windowsStyle = menuStyle{strings.NewReplacer("&", "&&"), maxRequests, menuRows}
	xdgStyle     = menuStyle{strings.NewReplacer("_", "__"), maxRequests, menuRows}
	// GNOME's tray extension drops one underscore and shows the others, doubled or not, so a look-alike stands in.
	// It also unfolds a submenu inside the menu, where the answers must still fit on a screen of 800 pixels.
	gnomeStyle = menuStyle{strings.NewReplacer("_", "\u02cd"), 2, 4}
)
