package slack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel/messenger"
)

// take hands a message over, unless it is not for the bot. It calls confirm once that is on disk or needs nothing.
func (b *bot) take(ctx context.Context, feed *messenger.Feed, channel string, event gjson.Result, confirm func()) {
	m, ours := b.read(feed, channel, event)
	if !ours {
		confirm()
		return
	}
	if !m.Group() {
		b.directs.Store(m.User, channel)
	}
	// An event leaves out the name of someone who may be pairing, and the text that a reply answers. The message matters
	// more, so it goes on without them after a failure.
	if paired := feed.Paired(m.User); !paired && !m.Group() && feed.Inviting() {
		person, _ := b.call(ctx, "users.info", args{"user": m.User})
		m.Name, m.Username = person.Get("user.real_name").Str, person.Get("user.name").Str
	} else if paired && m.ReplyTo != "" {
		thread, _ := b.call(ctx, "conversations.replies", args{"channel": channel, "ts": m.ReplyTo, "limit": "1"})
		m.RepliedText = plain(thread.Get("messages.0.text").Str)
	}
	feed.Take(m, timeOf(m.ID), confirm)
}

// placeOf is where a person wrote a message, or pressed its button.
func placeOf(channel, user string, message gjson.Result) messenger.Place {
	place := messenger.Place{Chat: channel, User: user}
	if strings.HasPrefix(channel, "D") {
		place.Chat = user
	}
	if thread := message.Get("thread_ts").Str; thread != message.Get("ts").Str { // one that has replies names itself as their thread
		place.Thread = thread
	}
	return place
}

// read leaves out what bots wrote, edits, notices, and what people in a channel say to each other.
func (b *bot) read(feed *messenger.Feed, channel string, event gjson.Result) (m messenger.Incoming, ours bool) {
	self, _ := b.self.Load().(string)
	m = messenger.Incoming{Place: placeOf(channel, event.Get("user").Str, event), ID: event.Get("ts").Str}
	if event.Get("bot_id").Str != "" || m.User == "" || m.User == self || !slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message"}, event.Get("subtype").Str) {
		return m, false
	}
	mention, text := "<@"+self+">", strings.TrimSpace(event.Get("text").Str)
	switch parent := cmp.Or(event.Get("parent_user_id").Str, event.Get("root.user").Str); {
	case !m.Group() && parent == self: // a thread is Slack's only way to reply to a message, such as a request
		m.Thread, m.ReplyTo = "", m.Thread
	case !m.Group():
	case strings.Contains(text, mention):
		m.Thread = cmp.Or(m.Thread, m.ID)
	case m.Thread == "" || strings.HasPrefix(text, "<@") || !feed.Threads(m.Chat)[m.Thread]:
		return m, false
	}
	m.Text = plain(strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(text, mention), mention)))
	for _, a := range event.Get("attachments").Array() {
		if a.Get("ts").Exists() && a.Get("author_id").Exists() { // a message that is passed on, and no link's preview
			m.Quote = strings.TrimSpace(m.Quote + "\n\n" + plain(a.Get("text").Str))
		}
		m.Text = strings.TrimSpace(m.Text + tables(a.Get("blocks")))
	}
	if m.Text = strings.TrimSpace(m.Text + tables(event.Get("blocks"))); m.Text == "" && m.Quote != "" {
		m.Text, m.Quote, m.Forwarded = m.Quote, "", true
	}
	for _, f := range event.Get("files").Array() {
		id := f.Get("id").Str
		m.Files = append(m.Files, messenger.File{
			ID: id, Name: cmp.Or(f.Get("name").Str, id), MIME: f.Get("mimetype").Str, Size: f.Get("size").Int(), Voice: f.Get("subtype").Str == "slack_audio",
		})
	}
	return m, true
}

// plain returns what the person typed. Slack escapes three characters, and makes links even of names like setup.py.
func plain(text string) string {
	text = shapes().markup.ReplaceAllStringFunc(text, func(markup string) string {
		target, label, _ := strings.Cut(markup[1:len(markup)-1], "|")
		switch {
		case strings.HasPrefix(target, "!"): // @here, a group or a date
			return cmp.Or(label, "@"+target[1:])
		case label == "":
			return target
		case strings.HasPrefix(target, "#"), strings.HasPrefix(target, "@"):
			return target[:1] + label
		case slices.Contains([]string{"", "http://", "https://", "mailto:", "tel:"}, strings.TrimSuffix(target, label)):
			return label
		}
		return "[" + label + "](" + target + ")"
	})
	return strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(text)
}

// tables writes pasted tables, which a message's text leaves out, as Markdown.
func tables(blocks gjson.Result) string {
	var out strings.Builder
	for _, block := range blocks.Get(`#(type=="table")#`).Array() {
		out.WriteString("\n")
		for _, row := range block.Get("rows").Array() {
			out.WriteString("\n|")
			for _, cell := range row.Array() {
				out.WriteString(" " + words(cell) + " |")
			}
		}
	}
	return out.String()
}

func words(element gjson.Result) string {
	text := cmp.Or(element.Get("text").Str, element.Get("url").Str, element.Get("value").String())
	for _, part := range element.Get("elements").Array() {
		text += words(part)
	}
	return text
}
