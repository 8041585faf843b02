package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel/messenger"
)

// message is the part of one that we read. The library's fails as a whole on a block of an unexpected shape, which
// anyone in a channel could post.
type message struct {
	Type, SubType, Channel, User, TS, Text string

	Thread      string `json:"thread_ts"`
	ParentUser  string `json:"parent_user_id"`
	LatestReply string `json:"latest_reply"`
	BotID       string `json:"bot_id"`

	Root                struct{ User string } // the parent, of a reply that is also sent to the whole chat
	Blocks, Attachments json.RawMessage
	Files               []struct {
		ID, Name, Mimetype, SubType string
		Size                        int64
	}
}

// take hands a message to the inbox, unless it is not for the bot or has been handed over before. It calls settled once
// the message is on disk or needs nothing.
func (b *bot) take(ctx context.Context, in messenger.Inbox, m message, settled func()) {
	incoming, ours := b.read(m)
	if !ours || !b.cursor.begin(m, incoming.Place, in.Paired(m.User)) {
		settled()
		return
	}
	if !incoming.Group() {
		b.directs.Store(m.User, m.Channel)
		b.complete(ctx, in, m.Channel, &incoming)
	}
	saved := in.Receive(incoming)
	b.saving.Go(func() {
		select {
		case <-saved:
		case <-ctx.Done():
		}
		select {
		case <-saved: // also if both are ready
			b.cursor.finish(m)
			settled()
		default:
		}
	})
}

// read leaves out what bots wrote, edits, notices, and what people in a channel say to each other.
func (b *bot) read(m message) (_ messenger.Incoming, ours bool) {
	self, _ := b.self.Load().(string)
	if m.BotID != "" || m.User == "" || m.User == self || !slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message"}, m.SubType) {
		return messenger.Incoming{}, false
	}
	in := messenger.Incoming{Place: placeOf(m.Channel, m.User), ID: m.TS, Sent: timeOf(m.TS).Add(time.Duration(b.clockAhead.Load()))}
	if m.Thread != m.TS {
		in.Thread = m.Thread
	}
	mention, text := "<@"+self+">", strings.TrimSpace(m.Text)
	switch {
	case !in.Group() && cmp.Or(m.ParentUser, m.Root.User) == self: // a thread is Slack's only way to reply to a message, such as a request
		in.Thread, in.ReplyTo = "", in.Thread
	case !in.Group():
	case strings.Contains(text, mention):
		in.Thread = cmp.Or(in.Thread, m.TS)
	case !b.cursor.follows(m.Channel, in.Thread) || strings.HasPrefix(text, "<@"):
		return in, false
	}
	in.Text = plain(strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(text, mention), mention)))
	for _, a := range gjson.ParseBytes(m.Attachments).Array() {
		if a.Get("ts").Exists() && a.Get("author_id").Exists() { // a message that is passed on, and no link's preview
			in.Quote = strings.TrimSpace(in.Quote + "\n\n" + plain(a.Get("text").Str))
		}
		in.Text = strings.TrimSpace(in.Text + tables(a.Get("blocks")))
	}
	if in.Text = strings.TrimSpace(in.Text + tables(gjson.ParseBytes(m.Blocks))); in.Text == "" && in.Quote != "" {
		in.Text, in.Quote, in.Forwarded = in.Quote, "", true
	}
	for _, f := range m.Files {
		in.Files = append(in.Files, messenger.File{ID: f.ID, Name: cmp.Or(f.Name, f.ID), MIME: f.Mimetype, Size: f.Size, Voice: f.SubType == "slack_audio"})
	}
	return in, true
}

// complete fetches what an event leaves out: the name of someone who may be pairing, and the text that a reply answers.
// The message matters more, so it goes on without them after a failure.
func (b *bot) complete(ctx context.Context, in messenger.Inbox, channel string, m *messenger.Incoming) {
	ctx, cancel := context.WithTimeout(ctx, messenger.CallPatience)
	defer cancel()
	if paired := in.Paired(m.User); !paired && in.Inviting() {
		if person, err := b.api.GetUserInfoContext(ctx, m.User); err == nil {
			m.Name, m.Username = person.RealName, person.Name
		}
	} else if paired && m.ReplyTo != "" {
		thread, _, _ := b.list(ctx, "conversations.replies", url.Values{"channel": {channel}, "ts": {m.ReplyTo}, "limit": {"1"}})
		if len(thread) > 0 {
			m.RepliedText = plain(thread[0].Text)
		}
	}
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
