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

// relay remembers which of the bot's messages came from another conversation, such as a terminal's, also across restarts.
type relay struct {
	*bot
	known  *stored[[]relayed] // by chat
	latest *stored[string]    // the About of each chat's latest outcome, by its key
}

func newRelay(b *bot) *relay {
	return &relay{b, load[[]relayed](b, ".relayed.json"), load[string](b, ".latest.json")}
}

// pagesOf splits an outcome into messages.
func pagesOf(limit render.Limit, text render.Text, about string) []render.Text {
	if about == "" {
		return limit.Split(text)
	}
	mark := render.Literal(relayedMark)
	pages := limit.Beside(mark).Split(text)
	for i, page := range pages {
		pages[i] = render.Text{Plain: relayedMark + page.Plain, Spans: slices.Clone(page.Spans)}
		for j := range page.Spans {
			pages[i].Spans[j].Start += len(relayedMark)
			pages[i].Spans[j].End += len(relayedMark)
		}
	}
	return pages
}

// keep saves what a message that has been sent is about, for a reply after a restart.
func (r *relay) keep(m *message) {
	if m.about == "" {
		return
	}
	r.note("cannot save where a reply would go", r.known.change(func(all map[string][]relayed) {
		known := all[m.to.Chat]
		all[m.to.Chat] = slices.Concat(known[max(0, len(known)+1-maxRelayed):], []relayed{{m.id, m.about}})
	}))
}

// about returns the About of the message that m replies to. recent is that message, if this run remembers it.
func (r *relay) about(m Incoming, recent sentMessage) string {
	if recent.id != "" || m.ReplyTo == "" {
		return recent.about
	}
	for _, known := range r.known.all()[m.Chat] {
		if known.ID == m.ReplyTo {
			return known.About
		}
	}
	if strings.HasPrefix(m.RepliedText, strings.TrimSpace(relayedMark)) {
		return channel.Forgotten
	}
	return ""
}

// noteLatest records the About, if any, of a chat's latest outcome.
func (r *relay) noteLatest(in Place, about string) {
	key := r.groups.key(in)
	if r.latest.all()[key] == about {
		return
	}
	r.note("cannot save where a message would go", r.latest.change(func(all map[string]string) {
		if all[key] = about; about == "" {
			delete(all, key)
		}
	}))
}
