package messenger

import (
	"cmp"
	"slices"
	"strings"

	"linco-tray/bridge/render"
)

// maxButtons is the most choices that get a button. The text lists the rest.
const maxButtons = 30

// A button's data is one of these, then up to three arguments. It only names things, since it holds 64 bytes.
const (
	verdictButton = "v" // request, verdict
	optionButton  = "o" // request, question, option
	menuButton    = "m" // menu, item
	stopButton    = "s" // reply
)

func button(label, kind string, args ...string) Button {
	return Button{Label: cmp.Or(render.Line(label, 59), "(no name)"), Data: kind + ":" + strings.Join(args, ":")}
}

func (t Traits) hasButtons() bool { return t.ButtonRows > 0 }

// room is how many choices get a button, beside so many rows of other buttons.
func (t Traits) room(beside int) int {
	if !t.hasButtons() {
		return maxNumbered
	}
	return min(maxButtons, (t.ButtonRows-beside)*t.ButtonsPerRow)
}

// arrange fits a message's buttons to the service: more in each row if there are too many rows, or else reactions.
func (t Traits) arrange(m Message) Message {
	if !t.hasButtons() {
		return withLegend(m)
	}
	if most := t.ButtonRows; len(m.Buttons) > most {
		all := slices.Concat(m.Buttons...)
		m.Buttons = slices.Collect(slices.Chunk(all, (len(all)+most-1)/most))
	}
	return m
}

func parseButton(data string) (kind string, args [3]string) {
	kind, rest, _ := strings.Cut(data, ":")
	copy(args[:], strings.Split(rest, ":"))
	return kind, args
}

func ticked(label string, on bool) string {
	if on {
		return "✓ " + label
	}
	return label
}
