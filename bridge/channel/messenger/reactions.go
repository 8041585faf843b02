package messenger

import (
	"slices"
	"strings"

	"linco-tray/bridge/render"
)

// Where a service has no buttons, a reaction stands for each, and the message says which.

const (
	// maxNumbered is how many choices have a keycap.
	maxNumbered = 9
	// legendRoom holds the longest legend.
	legendRoom = 2000

	stopEmoji, approveEmoji, refuseEmoji = "🛑", "👍", "👎"
)

// Reaction is an emoji that anyone has put on a message.
type Reaction struct {
	Place
	ID      string // unique among reactions, and the same if it comes again
	Message string
	Emoji   string
}

// React takes a reaction. One that stands for no button of the bot's latest messages means nothing.
func (in Inbox) React(r Reaction) <-chan struct{} {
	return in.take(r.Place, func() {
		for _, b := range in.c.prompts.recall(r.Place, r.Message).buttons {
			if b.standsFor(r.Emoji) {
				in.c.presses.press(Press{Place: r.Place, ID: r.ID, Message: r.Message, Data: b.Data})
			}
		}
	})
}

// ReceiveOrReact is Receive, but takes a reply that is only an emoji of its message's legend for that reaction.
// Apps that encrypt messages may leave reactions open to forgery, so the legend asks for such a reply.
func (in Inbox) ReceiveOrReact(m Incoming) <-chan struct{} {
	emoji := strings.TrimSpace(m.Text)
	if len(m.Files) > 0 || m.ReplyTo == "" || !in.c.paired(m.User) {
		return in.Receive(m)
	}
	switch replied := in.c.prompts.recall(m.Place, m.ReplyTo); {
	case slices.ContainsFunc(replied.buttons, func(b Button) bool { return b.standsFor(emoji) }):
		return in.React(Reaction{m.Place, m.ID, m.ReplyTo, emoji})
	case onlyInLegends(emoji) && len(replied.buttons) == 0 && (replied.request != "" || replied.id == "" && m.RepliedText == ""):
		// It is for a request that is settled, or a message from before a restart, and must not run as a prompt.
		return in.Press(Press{Place: m.Place, ID: m.ID, Message: m.ReplyTo})
	}
	return in.Receive(m)
}

// onlyInLegends reports whether a text is one of their emoji, and no plain digit.
func onlyInLegends(text string) bool {
	bare := bareEmoji(text)
	return bare == stopEmoji || bare == approveEmoji || bare == refuseEmoji || len(bare) == 1 && strings.HasSuffix(text, "\u20E3")
}

func (b Button) standsFor(emoji string) bool {
	return b.Emoji != "" && bareEmoji(b.Emoji) == bareEmoji(emoji)
}

// bareEmoji drops the variation selector, a skin tone, and the key around a digit.
func bareEmoji(emoji string) string {
	return strings.Map(func(c rune) rune {
		if c == 0xFE0F || c == 0x20E3 || c >= 0x1F3FB && c <= 0x1F3FF {
			return -1
		}
		return c
	}, emoji)
}

// withLegend gives each button its emoji, and lists them below the text.
func withLegend(m Message) Message {
	buttons, numbered := slices.Concat(m.Buttons...), rune(0)
	if len(buttons) == 0 {
		return m
	}
	var legend []string
	for i := range buttons {
		b := &buttons[i]
		switch kind, _ := parseButton(b.Data); {
		case kind == stopButton:
			b.Emoji = stopEmoji
		case b.Style == Approving:
			b.Emoji = approveEmoji
		case b.Style == Refusing:
			b.Emoji = refuseEmoji
		default:
			numbered++
			b.Emoji = string('0'+numbered) + "\uFE0F\u20E3"
		}
		legend = append(legend, b.Emoji+" "+b.Label)
	}
	m.Text, m.Buttons = render.Join(2, m.Text, render.Literal("Reply to this with:\n"+strings.Join(legend, "\n"))), [][]Button{buttons}
	return m
}
