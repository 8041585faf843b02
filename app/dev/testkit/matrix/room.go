package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/chatapp"
)

// Room is a room as one phone shows it.
type Room struct {
	*Phone
	chatapp.View[Message]
	ID string
}

func (p *Phone) room(id string) Room {
	r := Room{Phone: p, ID: id}
	r.View = chatapp.NewView(p.t, r.Messages)
	return r
}

// Message is someone else's, as it shows after its edits.
type Message struct {
	Event
	Text, Thread, ReplyTo string
}

// messages lists those of a room or, without one, of all.
func (p *Phone) messages(room string) (shown []Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.events {
		if room != "" && e.Room != room {
			continue
		}
		content := gjson.ParseBytes(e.Content)
		relation := content.Get(`m\.relates_to`)
		m := Message{Event: e, Text: content.Get("body").Str, ReplyTo: relation.Get(`m\.in_reply_to.event_id`).Str}
		switch target := relation.Get("event_id").Str; {
		case e.Type == "m.room.redaction":
			shown = slices.DeleteFunc(shown, func(m Message) bool { return m.ID == e.Redacts || m.ID == content.Get("redacts").Str })
		case relation.Get("rel_type").Str != "m.replace":
			m.Thread = target
			shown = append(shown, m)
		default:
			if i := slices.IndexFunc(shown, func(m Message) bool { return m.ID == target }); i >= 0 {
				shown[i].Text = content.Get(`m\.new_content.body`).Str
			}
		}
	}
	return shown
}

func (p *Phone) screen() string {
	var all strings.Builder
	for _, m := range p.messages("") {
		fmt.Fprintf(&all, "%s %s: %.300q\n", m.Room, m.Sender, m.Text)
	}
	return all.String()
}

// Messages lists the bot's, oldest first.
func (r Room) Messages() []Message {
	return slices.DeleteFunc(r.messages(r.ID), func(m Message) bool { return m.Sender != Bot })
}

// Shown implements chatapp.Message. A legend stays part of the text, so See also finds a running turn's.
func (m Message) Shown() chatapp.Shown { return chatapp.Shown{Text: m.Text, FileName: m.FileName()} }

// SeeFile waits for an encrypted file, and returns what is in it.
func (r Room) SeeFile(name string) []byte {
	r.t.Helper()
	return r.Download(r.Wait("the file "+name, func(m Message) bool { return m.FileName() == name }))
}

// FileName is empty unless the message holds a file.
func (m Message) FileName() string { return gjson.GetBytes(m.Content, "filename").Str }

// Download returns what is in a message's file.
func (r Room) Download(m Message) (data []byte) {
	r.t.Helper()
	r.call(&data, "download", gjson.GetBytes(m.Content, "file").Value())
	return data
}

// AwaitBot returns once the bot has joined.
func (r Room) AwaitBot() Room {
	r.t.Helper()
	r.call(nil, "awaitMember", r.ID, Bot)
	return r
}

// DiscardSession is the app's command /discardsession.
func (r Room) DiscardSession() { r.call(nil, "discard", r.ID) }

// Leave leaves the room.
func (r Room) Leave() { r.call(nil, "leave", r.ID) }

// Text is the content of a plain message.
func Text(text string) Object { return Object{"msgtype": "m.text", "body": text} }

// Reaction is the content of one.
func Reaction(to Message, emoji string) Object {
	return Object{"m.relates_to": Object{"rel_type": "m.annotation", "event_id": to.ID, "key": emoji}}
}

// Send sends an event as the app would, which leaves a reaction unencrypted, and returns its id.
func (r Room) Send(kind string, content Object) string { return r.text("send", r.ID, kind, content) }

// Seal returns the content of an encrypted event, without sending it.
func (r Room) Seal(kind string, content Object) (sealed Object) {
	r.call(&sealed, "seal", r.ID, kind, content)
	return sealed
}

// SendAsIs sends an event without encrypting it, as a homeserver could in the account's name.
func (r Room) SendAsIs(kind string, content Object) { r.call(nil, "sendAsIs", r.ID, kind, content) }

// Replay sends an event's ciphertext again, as a new event.
func (r Room) Replay(id string) { r.call(nil, "replay", r.ID, id) }

// Say sends a text, and returns its id.
func (r Room) Say(text string) string { return r.Send("m.room.message", Text(text)) }

// Reply answers a message.
func (r Room) Reply(to Message, text string) {
	content := Text(text)
	content["m.relates_to"] = Object{"m.in_reply_to": Object{"event_id": to.ID}}
	r.Send("m.room.message", content)
}

// Upload encrypts a file, stores it at the homeserver, and returns a message's "file".
func (r Room) Upload(data []byte) (file Object) {
	r.call(&file, "upload", data)
	return file
}

// Attach sends an uploaded file with a caption, and returns its id.
func (r Room) Attach(caption, name string, file Object) string {
	return r.Send("m.room.message", Object{"msgtype": "m.file", "body": caption, "filename": name, "file": file})
}
