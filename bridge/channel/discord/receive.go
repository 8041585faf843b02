package discord

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// The types of channels that matter here.
const (
	textChannel   = 0
	newsChannel   = 5
	newsThread    = 10
	publicThread  = 11
	privateThread = 12
	forum         = 15
)

// The types of messages that people write. The others are notices.
const ordinary, reply = 0, 19

type user struct {
	ID, Username string
	Name         string `json:"global_name"`
	Bot          bool
}

type message struct {
	ID, Content string
	ChannelID   string `json:"channel_id"`
	GuildID     string `json:"guild_id"` // the history leaves it out
	Type, Flags int
	Author      user
	Attachments []struct {
		ID, Filename, URL string
		MIME              string `json:"content_type"`
		Size              int64
	}
	RepliesTo *message                    `json:"referenced_message"`
	Forwards  []struct{ Message message } `json:"message_snapshots"`
}

// unwrap makes what a message forwards a part of it.
func (m *message) unwrap() {
	for _, forward := range m.Forwards {
		m.Content, m.Flags = strings.TrimSpace(m.Content+"\n"+forward.Message.Content), m.Flags|forward.Message.Flags
		m.Attachments = append(m.Attachments, forward.Message.Attachments...)
	}
}

// room is a server's channel, a thread or a private chat.
type room struct {
	ID          string
	Type        int
	GuildID     string      `json:"guild_id"`
	ParentID    string      `json:"parent_id"`
	LastMessage string      `json:"last_message_id"`
	Overwrites  []overwrite `json:"permission_overwrites"`
}

// place is where a channel's messages are, without their User.
func (c room) place() messenger.Place {
	if c.Type == newsThread || c.Type == publicThread || c.Type == privateThread {
		return messenger.Place{Chat: c.ParentID, Thread: c.ID}
	}
	return messenger.Place{Chat: c.ID}
}

func (b *bot) placeOf(ctx context.Context, m *message) (messenger.Place, error) {
	if m.GuildID == "" {
		return messenger.Private(m.Author.ID), nil
	}
	known, ok := b.places.Load(m.ChannelID)
	if !ok {
		var c room
		if err := b.get(ctx, "/channels/"+m.ChannelID, &c); err != nil {
			return messenger.Place{}, err
		}
		known, _ = b.places.LoadOrStore(m.ChannelID, c.place())
	}
	place := known.(messenger.Place)
	place.User = m.Author.ID
	return place, nil
}

// receive hands a message over, if it is for the bot.
func (b *bot) receive(ctx context.Context, feed *messenger.Feed, m *message) error {
	var ours bool
	if m.Content, ours = b.withoutMention(m.Content); !ours || m.Author.Bot || m.Type != ordinary && m.Type != reply {
		return nil
	}
	place, err := b.placeOf(ctx, m)
	if err != nil {
		return messenger.UnlessRefused(err)
	}
	m.unwrap()
	incoming := messenger.Incoming{
		Place: place, ID: m.ID, Name: cmp.Or(m.Author.Name, m.Author.Username), Username: m.Author.Username, Text: m.Content, Forwarded: len(m.Forwards) > 0,
	}
	if m.RepliesTo != nil {
		incoming.ReplyTo, incoming.RepliedText = m.RepliesTo.ID, m.RepliesTo.Content
	}
	for _, file := range m.Attachments {
		incoming.Files = append(incoming.Files, messenger.File{
			ID: m.ChannelID + "/messages/" + m.ID + "#" + file.ID, Name: file.Filename, MIME: file.MIME, Size: file.Size, Voice: m.Flags&voiceNote != 0,
		})
	}
	feed.Take(incoming, parseID(m.ID).time(), func() {})
	return nil
}

// withoutMention takes the bot's name off a text's start. It is not ours if it starts with someone else's.
func (b *bot) withoutMention(text string) (_ string, ours bool) {
	mention, rest, closed := strings.Cut(text, ">")
	user, opened := strings.CutPrefix(mention, "<@")
	if user = strings.TrimPrefix(user, "!"); !opened || !closed || parseID(user) == 0 {
		return text, true
	}
	return strings.TrimSpace(rest), user == b.id
}

// Download implements messenger.Service. A file's address expires, so its message is asked for a new one.
func (a *api) Download(ctx context.Context, f messenger.File, to io.Writer, limit int64) (int64, error) {
	path, id, _ := strings.Cut(f.ID, "#")
	var m message
	if err := a.get(ctx, "/channels/"+path, &m); err != nil {
		return 0, err
	}
	m.unwrap()
	for _, file := range m.Attachments {
		if file.ID != id {
			continue
		}
		if err := a.mayFollow(file.URL); err != nil {
			return 0, err
		}
		return a.Fetch(ctx, file.URL, http.Header{"User-Agent": {userAgent}}, to, limit)
	}
	return 0, messenger.Error{Cause: messenger.Gone, Text: "it was deleted there"}
}

// press is a press on a button.
type press struct {
	ID, Token string
	Type      int
	App       string `json:"application_id"`
	Channel   room
	User      user
	Member    *member // in place of User, in a server
	Message   struct{ ID string }
	Data      struct {
		Button string `json:"custom_id"`
	}
}

func (p press) place() messenger.Place {
	if p.Member == nil {
		return messenger.Private(p.User.ID)
	}
	place := p.Channel.place()
	place.User = p.Member.User.ID
	return place
}

// takePress hands one over. Discord wants it acknowledged within three seconds, and takes a text only after that.
func (a *api) takePress(ctx context.Context, in messenger.Inbox, p press) {
	const changeNothing = 6
	acknowledged := make(chan struct{})
	go func() {
		defer close(acknowledged)
		// This fails for a press that waited out a broken link, which still counts.
		_ = a.call(ctx, http.MethodPost, "/interactions/"+p.ID+"/"+p.Token+"/callback", object{"type": changeNothing}, nil)
	}()
	in.Press(messenger.Press{Place: p.place(), ID: p.ID, Message: p.Message.ID, Data: p.Data.Button, Answer: func(ctx context.Context, text string) error {
		if <-acknowledged; text == "" {
			return nil
		}
		return a.call(ctx, http.MethodPost, "/webhooks/"+p.App+"/"+p.Token, content(render.Literal(text), nil, ephemeral), nil)
	}})
}
