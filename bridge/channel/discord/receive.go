package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// message is one from Discord. The library's type cannot be read if it quotes one with a newer kind of button.
type message struct {
	ID          string
	ChannelID   string `json:"channel_id"`
	GuildID     string `json:"guild_id"` // the history leaves it out
	Type        discordgo.MessageType
	Flags       discordgo.MessageFlags
	Author      discordgo.User
	Content     string
	Attachments []discordgo.MessageAttachment
	RepliesTo   *message                    `json:"referenced_message"`
	Forwards    []struct{ Message message } `json:"message_snapshots"`
}

// room is a server's channel, a thread or a private chat.
type room struct {
	ID          string
	Type        discordgo.ChannelType
	GuildID     string                           `json:"guild_id"`
	ParentID    string                           `json:"parent_id"`
	LastMessage string                           `json:"last_message_id"`
	Overwrites  []*discordgo.PermissionOverwrite `json:"permission_overwrites"`
}

// place is where a channel's messages are, without their User.
func (c room) place() messenger.Place {
	if (&discordgo.Channel{Type: c.Type}).IsThread() {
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

// receive hands a message over, unless that was done before.
func (b *bot) receive(ctx context.Context, in messenger.Inbox, m *message) error {
	text, ours := b.withoutMention(m.Content)
	if !ours || m.Author.Bot || m.Type != discordgo.MessageTypeDefault && m.Type != discordgo.MessageTypeReply {
		return nil
	}
	place, err := b.placeOf(ctx, m)
	if err != nil {
		return unlessRefused(err)
	}
	id := parseID(m.ID)
	incoming := messenger.Incoming{
		Place: place, ID: m.ID, Name: cmp.Or(m.Author.GlobalName, m.Author.Username), Username: m.Author.Username, Text: text,
		Sent: id.time().Add(time.Duration(b.clockAhead.Load())),
	}
	if m.RepliesTo != nil {
		incoming.ReplyTo, incoming.RepliedText = m.RepliesTo.ID, m.RepliesTo.Content
	}
	for _, forward := range m.Forwards {
		incoming.Forwarded, incoming.Text = true, strings.TrimSpace(incoming.Text+"\n"+forward.Message.Content)
	}
	for _, file := range m.files() {
		incoming.Files = append(incoming.Files, messenger.File{
			ID: m.ChannelID + "/messages/" + m.ID + "#" + file.ID, Name: file.Filename, MIME: file.ContentType, Size: int64(file.Size),
			Voice: m.Flags&discordgo.MessageFlagsIsVoiceMessage != 0,
		})
	}
	b.seen.once(id, place.User, in.Paired(place.User), func() <-chan struct{} { return in.Receive(incoming) })
	return nil
}

// unlessRefused overlooks that a channel is deleted, or closed to the bot.
func unlessRefused(err error) error {
	if messenger.CauseOf(err) == messenger.Refused {
		return nil
	}
	return err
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

func (m *message) files() []discordgo.MessageAttachment {
	files := m.Attachments
	for _, forward := range m.Forwards {
		files = append(files, forward.Message.Attachments...)
	}
	return files
}

// Download implements messenger.Service. A file's address expires, so its message is asked for a new one.
func (b *bot) Download(ctx context.Context, f messenger.File, to io.Writer, limit int64) (int64, error) {
	path, id, _ := strings.Cut(f.ID, "#")
	var m message
	if err := b.get(ctx, "/channels/"+path, &m); err != nil {
		return 0, err
	}
	for _, file := range m.files() {
		if file.ID != id {
			continue
		}
		if err := b.mayFollow(file.URL); err != nil {
			return 0, err
		}
		return messenger.Fetch(ctx, b.http, file.URL, http.Header{"User-Agent": {userAgent}}, to, limit)
	}
	return 0, messenger.Error{Cause: messenger.Gone, Text: "it was deleted there"}
}

// press takes a press on a button. Discord wants it acknowledged within three seconds, and takes a text only after that.
func (b *bot) press(ctx context.Context, in messenger.Inbox, data json.RawMessage) {
	var p struct {
		ID, Token string
		Type      discordgo.InteractionType
		App       string `json:"application_id"`
		Channel   room
		User      struct{ ID string }
		Member    *struct{ User struct{ ID string } } // in place of User, in a server
		Message   struct{ ID string }
		Data      struct {
			Button string `json:"custom_id"`
		}
	}
	_ = json.Unmarshal(data, &p)
	place := messenger.Private(p.User.ID)
	if p.Member != nil {
		place = p.Channel.place()
		place.User = p.Member.User.ID
	}
	if p.Type != discordgo.InteractionMessageComponent || !in.Paired(place.User) {
		return
	}
	// Both calls fail for a press that waited out a broken link, and nothing depends on them.
	acknowledged := make(chan struct{})
	go func() {
		defer close(acknowledged)
		_ = b.call(ctx, http.MethodPost, "/interactions/"+p.ID+"/"+p.Token+"/callback", discordgo.InteractionResponse{Type: discordgo.InteractionResponseDeferredMessageUpdate}, nil)
	}()
	in.Press(messenger.Press{Place: place, ID: p.ID, Message: p.Message.ID, Data: p.Data.Button, Answer: func(ctx context.Context, text string) {
		if <-acknowledged; text != "" {
			_ = b.call(ctx, http.MethodPost, "/webhooks/"+p.App+"/"+p.Token, content(render.Literal(text), nil, discordgo.MessageFlagsEphemeral), nil)
		}
	}})
}
