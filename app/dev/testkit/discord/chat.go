package discord

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"linco-tray/app/dev/testkit/chatapp"
)

// Message is one as it is now.
type Message struct {
	ID, ReplyTo string
	// Content is its Markdown, and Text what people see of that.
	Content, Text string
	Buttons       []Button
	File          *File
	// Pings and Previews say that mentions and addresses in it would take effect.
	Silent, Pings, Previews bool
	Edits                   int

	author, nonce string
	extra         object
}

// Button is one under a message.
type Button struct {
	Type  int    `json:"type"`
	Style int    `json:"style"`
	Label string `json:"label"`
	Data  string `json:"custom_id"`
}

// File is an attachment.
type File struct {
	Name string
	Data []byte
}

// Shown implements chatapp.Message.
func (m Message) Shown() chatapp.Shown {
	shown := chatapp.Shown{Text: m.Text}
	for _, b := range m.Buttons {
		shown.Buttons = append(shown.Buttons, b.Label)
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

// guild is what people call a server.
type guild struct {
	id       string
	members  []string // the bot, the owner, and the others
	admins   []string
	everyone int64 // their permissions
	features []string
	joined   time.Time
}

const adminRole = "77"

func (g *guild) json() object {
	roles := []object{{"id": g.id, "permissions": decimal(g.everyone)}, {"id": adminRole, "permissions": decimal(Administrator)}}
	return object{"id": g.id, "owner_id": g.members[1], "roles": roles, "features": g.features}
}

func (g *guild) member(id string) object {
	roles := []string{}
	if slices.Contains(g.admins, id) {
		roles = append(roles, adminRole)
	}
	return object{"user": person(id), "roles": roles, "joined_at": g.joined}
}

func person(id string) object {
	if id == BotID {
		return object{"id": id, "username": Username, "global_name": nil, "bot": true}
	}
	name := cmp.Or(map[string]string{Ann: "Ann", Ben: "Ben", Stranger: "Stranger"}[id], "Person")
	return object{"id": id, "username": strings.ToLower(name), "global_name": name}
}

// room is a private chat, a channel or a thread.
type room struct {
	id, person       string
	guild            *guild
	parent           *room
	overwrites       []object
	archived, closed bool
	messages         []*Message // oldest first
}

func (r *room) json() object {
	out := object{"id": r.id, "type": 1, "last_message_id": nil}
	if len(r.messages) > 0 {
		out["last_message_id"] = r.messages[len(r.messages)-1].ID
	}
	if r.parent != nil {
		out["type"], out["guild_id"], out["parent_id"] = 11, r.guild.id, r.parent.id
	} else if r.guild != nil { // whose parent is a category
		out["type"], out["guild_id"], out["parent_id"], out["permission_overwrites"] = 0, r.guild.id, "55", r.overwrites
	}
	return out
}

func (r *room) find(id string) *Message {
	if i := slices.IndexFunc(r.messages, func(m *Message) bool { return m.ID == id }); i >= 0 {
		return r.messages[i]
	}
	return nil
}

func (r *room) remove(id string) {
	r.messages = slices.DeleteFunc(r.messages, func(m *Message) bool { return m.ID == id })
}

func (s *Server) add(r *room) *room {
	r.id = s.newID(0)
	s.rooms[r.id] = r
	return r
}

func (s *Server) private(user string) *room {
	for _, r := range s.rooms {
		if r.person == user {
			return r
		}
	}
	return s.add(&room{person: user})
}

func (s *Server) messageJSON(r *room, m *Message, signature string) object {
	out := object{"id": m.ID, "channel_id": r.id, "type": 0, "author": person(m.author), "content": m.Content, "attachments": []object{}}
	if m.File != nil {
		s.files[m.ID] = m.File.Data
		out["attachments"] = []object{{"id": m.ID, "filename": m.File.Name, "size": len(m.File.Data), "url": s.address("http", "/cdn/"+m.ID+"?ex="+signature)}}
	}
	if to := r.find(m.ReplyTo); to != nil {
		out["type"], out["referenced_message"] = 19, s.messageJSON(r, to, signature)
	}
	maps.Copy(out, m.extra)
	return out
}

func (s *Server) post(r *room, m *Message) {
	r.messages, r.archived = append(r.messages, m), false
	slices.SortStableFunc(r.messages, func(a, b *Message) int { return cmp.Compare(number(a.ID), number(b.ID)) })
	s.announce(r, m)
}

// Chat is one person's view of a private chat, a channel or a thread.
type Chat struct {
	chatapp.View[Message]
	s    *Server
	room *room
	user string
	age  time.Duration
}

// viewed has the waits follow the chat as it is now.
func (c Chat) viewed() Chat {
	c.View = chatapp.NewView(c.s.T, c.Messages)
	return c
}

// Chat opens a person's private chat with the bot.
func (s *Server) Chat(user string) (c Chat) {
	s.Locked(func() { c = Chat{s: s, room: s.private(user), user: user} })
	return c.viewed()
}

// Channel makes a server of some people with one channel, as its owner, the first of them, sees it. The bot joined a week ago.
func (s *Server) Channel(members ...string) (c Chat) {
	s.Locked(func() {
		g := &guild{id: s.newID(0), members: append([]string{BotID}, members...), everyone: Usual, joined: time.Now().AddDate(0, 0, -7)}
		s.guilds = append(s.guilds, g)
		c = Chat{s: s, room: s.add(&room{guild: g}), user: members[0]}
	})
	return c.viewed()
}

// ID is the channel's.
func (c Chat) ID() string { return c.room.id }

// As is the same chat for another person.
func (c Chat) As(user string) Chat {
	c.user = user
	return c
}

// Ago is the same chat some time ago.
func (c Chat) Ago(age time.Duration) Chat {
	c.age = age
	return c
}

// Thread starts one in a channel.
func (c Chat) Thread() Chat {
	c.s.Locked(func() { c.room = c.s.add(&room{guild: c.room.guild, parent: c.room}) })
	return c.viewed()
}

// change changes something of a server, and tells the bot by an event.
func (c Chat) change(intent int, event string, change func(*guild)) {
	c.s.Locked(func() {
		change(c.room.guild)
		c.s.gateway.emit(intent, event, object{"guild_id": c.room.guild.id})
	})
}

// Join adds people to the server.
func (c Chat) Join(users ...string) {
	c.change(guildMembers, "GUILD_MEMBER_ADD", func(g *guild) { g.members = append(g.members, users...) })
}

// InviteAnew makes the bot a member only from now on.
func (c Chat) InviteAnew() {
	c.change(guilds, "GUILD_CREATE", func(g *guild) { g.joined = time.Now() })
}

// Promote makes a member an administrator.
func (c Chat) Promote(user string) {
	c.change(guildMembers, "GUILD_MEMBER_UPDATE", func(g *guild) { g.admins = append(g.admins, user) })
}

// Permit sets what all members may do.
func (c Chat) Permit(permissions int64) {
	c.change(guilds, "GUILD_ROLE_UPDATE", func(g *guild) { g.everyone = permissions })
}

// MakeDiscoverable lets anyone look into the server.
func (c Chat) MakeDiscoverable() {
	c.change(guilds, "GUILD_UPDATE", func(g *guild) { g.features = []string{"DISCOVERABLE"} })
}

// MakePrivate shows a channel only to the bot, and to those who see everything.
func (c Chat) MakePrivate() {
	c.change(guilds, "CHANNEL_UPDATE", func(g *guild) {
		c.room.overwrites = []object{{"id": g.id, "type": 0, "allow": "0", "deny": decimal(View)}, {"id": BotID, "type": 1, "allow": decimal(View), "deny": "0"}}
	})
}

// Close hides a channel from the bot.
func (c Chat) Close() { c.change(guilds, "CHANNEL_UPDATE", func(*guild) { c.room.closed = true }) }

// Archive archives a thread, until its next message.
func (c Chat) Archive() { c.change(guilds, "THREAD_UPDATE", func(*guild) { c.room.archived = true }) }

// Send sends a message, with more fields of Discord's message object, and returns its id.
func (c Chat) Send(m Message, fields map[string]any) string {
	c.s.Locked(func() {
		m.ID, m.author, m.extra = c.s.newID(c.age), c.user, fields
		posted := m
		c.s.post(c.room, &posted)
	})
	return m.ID
}

// Say sends a text, and returns its id.
func (c Chat) Say(text string) string { return c.Send(Message{Content: text}, nil) }

// Delete removes a message.
func (c Chat) Delete(id string) { c.s.Locked(func() { c.room.remove(id) }) }

// Messages lists the bot's messages, oldest first.
func (c Chat) Messages() (list []Message) {
	c.s.Locked(func() {
		for _, m := range c.room.messages {
			if m.author == BotID {
				list = append(list, *m)
			}
		}
	})
	return list
}
