package slack

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"linco-tray/app/dev/testkit/chatapp"
)

// Message is one as people see it now.
type Message struct {
	TS, Thread, Text string
	// ReplyTo is the stamp that follows "re " in its text block's id.
	ReplyTo string
	// Marked has the stretches of each style and kind of paragraph: "bold", "code", "preformatted", "quote".
	Marked  map[string][]string
	Links   []string
	Buttons []Button
	File    *File
	// Pings says that it notifies someone whom it names, and Preview that Slack may fetch its addresses.
	Pings, Preview bool
	Edits          int

	user, raw string
	blocks    json.RawMessage
	more      object // other fields of a person's
}

// Button is one in a block of actions.
type Button struct{ Text, Action string }

// File is one that was shared.
type File struct {
	Name     string
	Data     []byte
	External bool   // kept by another service
	Subtype  string // "slack_audio" for a clip that was recorded in the app

	id     string
	length int
}

// Shown implements chatapp.Message.
func (m Message) Shown() chatapp.Shown {
	shown := chatapp.Shown{Text: m.Text}
	for _, b := range m.Buttons {
		shown.Buttons = append(shown.Buttons, b.Text)
	}
	if m.File != nil {
		shown.FileName, shown.File = m.File.Name, m.File.Data
	}
	return shown
}

// Button returns the first button whose label starts with a text, if there is one.
func (m Message) Button(label string) (Button, bool) {
	i := m.Shown().Button(label)
	if i < 0 {
		return Button{}, false
	}
	return m.Buttons[i], true
}

type channel struct {
	id             string
	public, shared bool
	members        []string // besides the bot
	messages       []*Message
}

func (s *Server) direct(user string) *channel {
	id := "D" + user[1:]
	if s.channels[id] == nil {
		s.channels[id] = &channel{id: id, members: []string{user}}
	}
	return s.channels[id]
}

func (c *channel) find(ts string) *Message {
	if i := slices.IndexFunc(c.messages, func(m *Message) bool { return m.TS == ts }); i >= 0 {
		return c.messages[i]
	}
	return nil
}

// json is a message as the history has it, without its channel.
func (c *channel) json(m *Message) object {
	out := object{"type": "message", "user": m.user, "ts": m.TS, "text": m.raw}
	if m.user == BotUser {
		out["bot_id"] = "B07BOT"
	}
	if m.blocks != nil {
		out["blocks"] = m.blocks
	}
	if m.Thread != "" {
		out["thread_ts"] = m.Thread
		if parent := c.find(m.Thread); parent != nil {
			out["parent_user_id"] = parent.user
		}
	}
	if m.File != nil {
		out["files"] = []object{{"id": m.File.id, "name": m.File.Name, "size": len(m.File.Data), "subtype": m.File.Subtype}}
	}
	maps.Copy(out, m.more)
	return out
}

// stamp makes a message's id. One for the present is later than all before it.
func (s *Server) stamp(at time.Time) string {
	if s.serial++; time.Since(at) > time.Minute {
		return fmt.Sprintf("%d.%06d", at.Unix(), s.serial)
	}
	if s.clock = s.clock.Add(time.Microsecond); at.After(s.clock) {
		s.clock = at
	}
	return fmt.Sprintf("%d.%06d", s.clock.Unix(), s.clock.Nanosecond()/1000)
}

// add posts a message. The bot is told of its own too.
func (s *Server) add(c *channel, m *Message, at time.Time) {
	m.TS = s.stamp(at)
	c.messages = append(c.messages, m)
	slices.SortStableFunc(c.messages, func(a, b *Message) int { return strings.Compare(a.TS, b.TS) })
	s.tell(c, m)
}

func (s *Server) tell(c *channel, m *Message) {
	event := c.json(m)
	if event["channel"] = c.id; m.File != nil {
		event["subtype"] = "file_share"
	}
	s.event(event)
}

// Chat is one person's view of a channel, or of one thread in it.
type Chat struct {
	chatapp.View[Message]
	s            *Server
	channel      *channel
	user, thread string
	ago          time.Duration
}

// viewed has the waits follow the chat as it is now.
func (c Chat) viewed() Chat {
	c.View = chatapp.NewView(c.s.T, c.Messages)
	return c
}

// Chat opens a person's direct messages with the bot.
func (s *Server) Chat(user string) (c Chat) {
	s.Locked(func() { c = Chat{s: s, channel: s.direct(user), user: user} })
	return c.viewed()
}

// Channel makes a private channel of the bot and some people, as the first of them sees it.
func (s *Server) Channel(members ...string) (c Chat) {
	s.Locked(func() {
		c = Chat{s: s, channel: &channel{id: s.newID("C"), members: members}, user: members[0]}
		s.channels[c.ID()] = c.channel
	})
	return c.viewed()
}

// ID is the channel's.
func (c Chat) ID() string { return c.channel.id }

// As is the same chat for another person.
func (c Chat) As(user string) Chat {
	c.user = user
	return c
}

// Thread is the one under a message.
func (c Chat) Thread(ts string) Chat {
	c.thread = ts
	return c.viewed()
}

// Ago is the same chat at an earlier time, over a minute back.
func (c Chat) Ago(d time.Duration) Chat {
	c.ago = d
	return c
}

// Join adds someone to a channel.
func (c Chat) Join(user string) {
	c.s.Locked(func() { c.channel.members = append(c.channel.members, user) })
}

// MakePublic lets the whole workspace read a channel.
func (c Chat) MakePublic() { c.s.Locked(func() { c.channel.public = true }) }

// Share connects a channel with another organisation.
func (c Chat) Share() { c.s.Locked(func() { c.channel.shared = true }) }

// Send sends a message with these fields of Slack's, and returns its stamp.
func (c Chat) Send(fields map[string]any) string { return c.send(&Message{more: fields}) }

func (c Chat) send(m *Message) string {
	m.user, m.Thread = c.user, c.thread
	c.s.Locked(func() { c.s.add(c.channel, m, time.Now().Add(-c.ago)) })
	return m.TS
}

// typed escapes a text as Slack's apps do. They keep one that starts with a slash for themselves.
func (c Chat) typed(text string) string {
	if strings.HasPrefix(text, "/") {
		c.s.T.Fatalf("Slack would not send %q", text)
	}
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@"+BotName, "<@"+BotUser+">").Replace(text)
}

// Say sends a text, in which @ and BotName mention the bot.
func (c Chat) Say(text string) (ts string) { return c.send(&Message{raw: c.typed(text)}) }

// Attach sends a file.
func (c Chat) Attach(text string, f File) (ts string) {
	c.s.Locked(func() {
		f.id = c.s.newID("F")
		c.s.files[f.id] = &f
	})
	return c.send(&Message{raw: c.typed(text), File: &f})
}

// Repeat sends a message's event again, as Slack does if it misses the acknowledgement.
func (c Chat) Repeat(ts string) { c.s.Locked(func() { c.s.tell(c.channel, c.channel.find(ts)) }) }

// Press presses a button of a message as it was when it was seen.
func (c Chat) Press(m Message, label string) {
	c.s.T.Helper()
	b, ok := m.Button(label)
	if !ok {
		c.s.T.Fatalf("%q has no button %q, only %v", m.Text, label, m.Buttons)
	}
	c.s.Locked(func() {
		message := c.channel.json(&m)
		if slices.ContainsFunc(c.channel.messages, func(other *Message) bool { return other.Thread == m.TS }) {
			message["thread_ts"] = m.TS
		}
		c.s.push("interactive", object{
			"type": "block_actions", "user": object{"id": c.user}, "channel": object{"id": c.ID()}, "message": message,
			"actions": []object{{"type": "button", "action_id": b.Action, "action_ts": c.s.stamp(time.Now())}},
		})
	})
}

// Delete removes a message.
func (c Chat) Delete(ts string) {
	c.s.Locked(func() {
		c.channel.messages = slices.DeleteFunc(c.channel.messages, func(m *Message) bool { return m.TS == ts })
	})
}

// Messages lists the bot's messages, oldest first.
func (c Chat) Messages() (list []Message) {
	c.s.Locked(func() {
		for _, m := range c.channel.messages {
			if m.user == BotUser && m.Thread == c.thread {
				list = append(list, *m)
			}
		}
	})
	return list
}
