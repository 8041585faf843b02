package matrix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// deliver returns nil for an event that says nothing to the bot.
func (b *bot) deliver(in messenger.Inbox, from messenger.Place, device e2ee.Device, w *waiting, o e2ee.Opened) <-chan struct{} {
	content := gjson.ParseBytes(o.Content)
	if relation := content.Get(`m\.relates_to`); o.Type == reaction {
		return in.React(messenger.Reaction{Place: from, ID: w.Event.ID, Message: relation.Get("event_id").Str, Emoji: relation.Get("key").Str})
	}
	m, ok := incoming(from, content)
	if o.Type != message || !ok {
		return nil
	}
	// The device's key is what a Matrix app shows as its session key, so a person can compare it when they pair.
	m.ID, m.Sent, m.Name, m.RepliedText = w.Event.ID, w.Sent, "session key "+device.Signing, b.recall(m.ReplyTo).text
	if b.paired(from.User) {
		b.remember(m.ID, m.Text, false)
	}
	return in.ReceiveOrReact(m)
}

// incoming reads a message's content, unless it is an edit, a bot's notice, or another kind that is no prompt.
func incoming(from messenger.Place, content gjson.Result) (m messenger.Incoming, ok bool) {
	relation := content.Get(`m\.relates_to`)
	m = messenger.Incoming{Place: from, Text: content.Get("body").Str}
	if relation.Get("rel_type").Str == "m.thread" {
		m.Thread = relation.Get("event_id").Str
	}
	if !relation.Get("is_falling_back").Bool() {
		m.ReplyTo = relation.Get(`m\.in_reply_to.event_id`).Str
	}
	// Older apps repeat the message that is answered, as a quote that ends at an empty line.
	if _, own, cut := strings.Cut(m.Text, "\n\n"); cut && relation.Get(`m\.in_reply_to`).Exists() && strings.HasPrefix(m.Text, "> <@") {
		m.Text = own
	}
	switch content.Get("msgtype").Str {
	case "m.text", "m.emote", "m.location":
	case "m.file", "m.image", "m.audio", "m.video":
		name := cmp.Or(content.Get("filename").Str, m.Text)
		if m.Text == name { // else it is a caption
			m.Text = ""
		}
		m.Files = []messenger.File{{ID: content.Get("file").Raw, Name: name, MIME: content.Get("info.mimetype").Str, Size: content.Get("info.size").Int()}}
		m.Files[0].Voice = content.Get(`org\.matrix\.msc3245\.voice`).Exists()
	default:
		return m, false
	}
	return m, !content.Get(`m\.new_content`).Exists()
}

// maxRecent is how many messages are remembered, since a reply carries only the id of the one that it answers.
const maxRecent = 200

type remembered struct {
	id, text string
	asks     bool // it has a legend
}

func (b *bot) remember(id, text string, asks bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recent = slices.DeleteFunc(b.recent, func(r remembered) bool { return r.id == id })
	b.recent = append(slices.Delete(b.recent, 0, max(0, len(b.recent)+1-maxRecent)), remembered{id, strings.Clone(render.Shorten(text, 1000)), asks})
}

func (b *bot) recall(id string) remembered {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.recent, func(r remembered) bool { return r.id == id }); i >= 0 {
		return b.recent[i]
	}
	return remembered{}
}
