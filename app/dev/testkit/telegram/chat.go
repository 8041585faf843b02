package telegram

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"linco-tray/app/dev/testkit/chatapp"
)

// Message is one of the bot's, as people see it now.
type Message struct {
	ID, Topic       int
	ReplyTo         int
	Text            string
	Entities        []Entity
	Buttons         []Button
	File            *File
	Silent, Preview bool
	Edits           int
	// Draft is the id of a draft, whose stop button is among Buttons.
	Draft   int64
	drafted time.Time
}

// Entity is a stretch of formatting.
type Entity struct {
	Type           string
	Offset, Length int
	URL, Language  string
}

// Button is one of an inline keyboard.
type Button struct {
	Text string `json:"text"`
	Data string `json:"callback_data"`
}

// File is a photo or a document.
type File struct {
	Name  string // empty for a photo
	Data  []byte
	Album string
}

// Marked returns the stretches of text that have an entity of one type.
func (m Message) Marked(kind string) (texts []string) {
	units := utf16.Encode([]rune(m.Text))
	for _, e := range m.Entities {
		if e.Type == kind {
			texts = append(texts, string(utf16.Decode(units[e.Offset:e.Offset+e.Length])))
		}
	}
	return texts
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

// room is a Telegram chat.
type room struct {
	id       int64
	public   bool
	movedTo  int64
	members  []int64 // besides the bot
	topics   []int
	messages []Message
	commands []string

	debt   float64
	paced  time.Time
	recent []time.Time
	drafts []time.Time
}

func (s *Server) room(id int64) *room {
	if s.chats[id] == nil {
		s.chats[id] = &room{id: id}
	}
	return s.chats[id]
}

func person(id int64) object {
	if id == BotID {
		return object{"id": id, "is_bot": true, "first_name": "Shop", "username": Username}
	}
	name := map[int64]string{Ann: "Ann", Ben: "Ben", Stranger: "Stranger"}[id]
	return object{"id": id, "is_bot": false, "first_name": name, "username": strings.ToLower(name)}
}

func (r *room) json() object {
	chat := object{"id": r.id, "type": "private"}
	if r.id < 0 {
		chat["type"] = "supergroup"
	}
	if r.public {
		chat["username"] = "open_house"
	}
	return chat
}

func (r *room) envelope(id int, from int64, topic int) object {
	m := object{"message_id": id, "date": time.Now().Unix(), "chat": r.json(), "from": person(from)}
	if topic != 0 {
		m["message_thread_id"], m["is_topic_message"] = topic, true
	}
	return m
}

func (r *room) messageJSON(m Message) object {
	out := r.envelope(m.ID, BotID, m.Topic)
	if out["text"] = m.Text; len(m.Buttons) > 0 {
		out["reply_markup"] = object{"inline_keyboard": [][]Button{m.Buttons}}
	}
	return out
}

// Chat is one person's view of a chat or a topic.
type Chat struct {
	chatapp.View[Message]
	s     *Server
	room  *room
	user  int64
	topic int
}

// viewed has the waits follow the chat as it is now.
func (c Chat) viewed() Chat {
	c.View = chatapp.NewView(c.s.T, c.Messages)
	return c
}

// Chat opens a person's private chat with the bot.
func (s *Server) Chat(user int64) (c Chat) {
	s.Locked(func() { c = Chat{s: s, room: s.room(user), user: user} })
	return c.viewed()
}

// Group makes a private group of the bot and some people, as the first of them sees it.
func (s *Server) Group(members ...int64) (c Chat) {
	s.Locked(func() {
		c = Chat{s: s, room: s.room(-1_000_000_000_000 - int64(len(s.chats))), user: members[0]}
		c.room.members = members
	})
	return c.viewed()
}

// As is the same chat for another person.
func (c Chat) As(user int64) Chat {
	c.user = user
	return c
}

// Topic makes or opens a topic.
func (c Chat) Topic(id int) Chat {
	c.s.Locked(func() { c.room.topics, c.topic = append(c.room.topics, id), id })
	return c.viewed()
}

// Join adds someone to a group.
func (c Chat) Join(user int64) { c.s.Locked(func() { c.room.members = append(c.room.members, user) }) }

// Upgrade makes a supergroup of a group, as turning on its topics does. Unless told to be silent, both say so to the bot.
func (c Chat) Upgrade(silent bool) Chat {
	upgraded := c.s.Group(c.room.members...)
	c.s.Locked(func() { c.room.movedTo = upgraded.room.id })
	if !silent {
		c.Send(object{"migrate_to_chat_id": upgraded.room.id})
		upgraded.Send(object{"migrate_from_chat_id": c.room.id})
	}
	return upgraded
}

// MakePublic gives a group a username.
func (c Chat) MakePublic() { c.s.Locked(func() { c.room.public = true }) }

// Send sends a message with these fields of the Bot API's Message, and returns its id.
func (c Chat) Send(fields map[string]any) (id int) {
	c.s.Locked(func() {
		c.s.serial++
		id = c.s.serial
		m := c.room.envelope(id, c.user, c.topic)
		maps.Copy(m, fields)
		c.s.push("message", m)
	})
	return id
}

// Say sends a text.
func (c Chat) Say(text string) { c.Send(object{"text": text}) }

// Reply sends a text as a reply to one of the bot's messages.
func (c Chat) Reply(to Message, text string) {
	var quoted object
	c.s.Locked(func() { quoted = c.room.messageJSON(to) })
	c.Send(object{"text": text, "reply_to_message": quoted})
}

// Speak sends a voice note, as a reply if one of the bot's messages is given.
func (c Chat) Speak(recording []byte, to ...Message) {
	fields := object{}
	c.s.Locked(func() {
		c.s.serial++
		id := "file" + strconv.Itoa(c.s.serial)
		c.s.files[id] = recording
		fields["voice"] = object{"file_id": id, "mime_type": "audio/ogg", "file_size": len(recording)}
		for _, m := range to {
			fields["reply_to_message"] = c.room.messageJSON(m)
		}
	})
	c.Send(fields)
}

// Attach sends a photo or a document, and returns the message's id.
func (c Chat) Attach(caption string, f File) int {
	var id string
	c.s.Locked(func() {
		c.s.serial++
		id = "file" + strconv.Itoa(c.s.serial)
		c.s.files[id], c.s.files[id+"small"] = f.Data, []byte("thumbnail")
	})
	fields := object{"caption": caption, "media_group_id": f.Album}
	if f.Name == "" {
		fields["photo"] = []object{{"file_id": id + "small", "width": 90, "height": 60}, {"file_id": id, "width": 900, "height": 600, "file_size": len(f.Data)}}
	} else {
		fields["document"] = object{"file_id": id, "file_name": f.Name, "file_size": len(f.Data)}
	}
	return c.Send(fields)
}

// Press presses a button of a message as it was when it was seen, and returns the press's id.
func (c Chat) Press(m Message, label string) (id string) {
	c.s.T.Helper()
	b, ok := m.Button(label)
	if !ok {
		c.s.T.Fatalf("%q has no button %q, only %v", m.Text, label, m.Buttons)
	}
	c.s.Locked(func() {
		c.s.serial++
		id = strconv.Itoa(c.s.serial)
		if m.Draft != 0 {
			c.s.push("stopped_message_generation", object{"chat": c.room.json(), "draft_id": strconv.FormatInt(m.Draft, 10)})
			return
		}
		c.s.toasts[id] = nil
		c.s.push("callback_query", object{"id": id, "from": person(c.user), "message": c.room.messageJSON(m), "chat_instance": "1", "data": b.Data})
	})
	return id
}

// Toast waits for the bot's answer to a press.
func (s *Server) Toast(press string) (text string) {
	s.T.Helper()
	s.Until("the press is answered", func() bool { return s.toasts[press] != nil })
	s.Locked(func() { text = *s.toasts[press] })
	return text
}

// Delete removes one of the bot's messages.
func (c Chat) Delete(m Message) {
	c.s.Locked(func() {
		c.room.messages = slices.DeleteFunc(c.room.messages, func(o Message) bool { return o.ID == m.ID })
	})
}

// Messages lists the bot's messages, oldest first, and its draft while that lasts.
func (c Chat) Messages() (list []Message) {
	c.s.Locked(func() { list = slices.Clone(c.room.messages) })
	return slices.DeleteFunc(list, func(m Message) bool {
		return m.Topic != c.topic || m.Draft != 0 && time.Since(m.drafted) > c.s.DraftLife
	})
}

// Commands lists the chat's menu.
func (c Chat) Commands() (names []string) {
	c.s.Locked(func() { names = c.room.commands })
	return names
}
