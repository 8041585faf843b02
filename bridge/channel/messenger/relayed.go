package messenger

import (
	"slices"
	"strings"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/render"
)

const (
	// relayedMark begins each message of an outcome that has an About. So a reply to one that is no longer known can be
	// refused, and does not go to the chat's own conversation.
	relayedMark = "❯ "
	// maxRelayed is how many of those are known in each chat.
	maxRelayed = 500
	// maxRelayedPages stands in for maxPages, because a reply to a file does not tell what that was about.
	maxRelayedPages = 50
)

// relayed is such a message.
type relayed struct {
	ID    string `json:"id"`
	About string `json:"about"`
}

// pages splits an outcome into messages.
func (c *Channel) pages(text render.Text, about string) []render.Text {
	if about == "" {
		return c.traits.Text.Split(text)
	}
	mark := render.Literal(relayedMark)
	pages := c.traits.Text.Beside(mark).Split(text)
	for i, page := range pages {
		pages[i] = render.Text{Plain: relayedMark + page.Plain, Spans: slices.Clone(page.Spans)}
		for j := range page.Spans {
			pages[i].Spans[j].Start += len(relayedMark)
			pages[i].Spans[j].End += len(relayedMark)
		}
	}
	return pages
}

// keepAbout saves what a message that has been sent is about, for a reply after a restart.
func (c *Channel) keepAbout(m *message) {
	if m.about == "" {
		return
	}
	c.note("cannot save where a reply would go", c.relayed.change(func(all map[string][]relayed) {
		known := all[m.to.Chat]
		all[m.to.Chat] = slices.Concat(known[max(0, len(known)+1-maxRelayed):], []relayed{{m.id, m.about}})
	}))
}

// about returns the About of the message that m replies to. recent is that message, if this run remembers it.
func (c *Channel) about(m Incoming, recent sentMessage) string {
	if recent.id != "" || m.ReplyTo == "" {
		return recent.about
	}
	for _, known := range c.relayed.all()[m.Chat] {
		if known.ID == m.ReplyTo {
			return known.About
		}
	}
	if strings.HasPrefix(m.RepliedText, strings.TrimSpace(relayedMark)) {
		return channel.Forgotten
	}
	return ""
}
