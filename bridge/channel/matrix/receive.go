package matrix

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/matrix/homeserver"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// deliver returns nil for an event that says nothing to the bot.
func (t *intake) deliver(in messenger.Inbox, from messenger.Place, device e2ee.Device, w *waiting, o e2ee.Opened) <-chan struct{} {
	content := gjson.ParseBytes(o.Content)
	if relation := content.Get(`m\.relates_to`); o.Type == homeserver.Reaction {
		return in.React(messenger.Reaction{Place: from, ID: w.Event.ID, Message: relation.Get("event_id").Str, Emoji: relation.Get("key").Str})
	}
	m, ok := incoming(from, content)
	if o.Type != homeserver.Message || !ok {
		return nil
	}
	// The device's key is what a Matrix app shows as its session key, so a person can compare it when they pair.
	m.ID, m.Sent, m.Name, m.RepliedText = w.Event.ID, w.Sent, "session key "+device.Signing, t.recent.get(m.ReplyTo).text
	if t.people.paired(from.User) {
		t.recent.add(m.ID, m.Text, false)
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

// recent has the latest messages, the bot's and paired people's.
type recent struct {
	mu   sync.Mutex
	list []remembered // oldest first
}

type remembered struct {
	id, text string
	asks     bool // it has a legend
}

func (r *recent) add(id, text string, asks bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	others := slices.DeleteFunc(r.list, func(old remembered) bool { return old.id == id })
	r.list = messenger.AppendLatest(others, remembered{id, strings.Clone(render.Shorten(text, 1000)), asks}, maxRecent)
}

func (r *recent) get(id string) remembered {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.list, func(old remembered) bool { return old.id == id }); i >= 0 {
		return r.list[i]
	}
	return remembered{}
}
