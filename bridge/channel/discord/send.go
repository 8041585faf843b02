package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/bwmarrin/discordgo"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// nobody is whom a message may ping. An edit that left it out would allow everybody again.
var nobody = &discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}}

var buttonStyles = [...]discordgo.ButtonStyle{
	0: discordgo.SecondaryButton, messenger.Approving: discordgo.SuccessButton, messenger.Refusing: discordgo.DangerButton,
}

// rows is never null, so that in an edit an empty list removes the buttons.
func rows(buttons [][]messenger.Button) []discordgo.ActionsRow {
	list := make([]discordgo.ActionsRow, len(buttons))
	for i, row := range buttons {
		for _, b := range row {
			list[i].Components = append(list[i].Components, discordgo.Button{Label: b.Label, CustomID: b.Data, Style: buttonStyles[b.Style]})
		}
	}
	return list
}

// content shows no previews. For one, Discord would fetch any address that an agent writes, with whatever it has put into it.
func content(text render.Text, buttons [][]messenger.Button, flags discordgo.MessageFlags) object {
	return object{"content": markup(text), "components": rows(buttons), "allowed_mentions": nobody, "flags": flags | discordgo.MessageFlagsSuppressEmbeds}
}

func sound(quiet bool) discordgo.MessageFlags {
	if quiet {
		return discordgo.MessageFlagsSuppressNotifications
	}
	return 0
}

// channelOf returns Discord's id of a place. To Discord a thread is a channel, and so is a private chat.
func (b *bot) channelOf(ctx context.Context, p messenger.Place) (string, error) {
	if p.Group() {
		return cmp.Or(p.Thread, p.Chat), nil
	}
	if id, ok := b.privates.Load(p.User); ok {
		return id.(string), nil
	}
	var private struct{ ID string }
	err := b.call(ctx, http.MethodPost, "/users/@me/channels", object{"recipient_id": p.User}, &private)
	if err == nil {
		b.privates.Store(p.User, private.ID)
	}
	return private.ID, err
}

// change makes a call about a place's messages or, with a path of a slash and an id, about one of them.
func (b *bot) change(ctx context.Context, method string, in messenger.Place, path string, args, result any) error {
	channel, err := b.channelOf(ctx, in)
	if err != nil {
		return err
	}
	return b.call(ctx, method, "/channels/"+channel+"/messages"+path, args, result)
}

func (b *bot) Send(ctx context.Context, to messenger.Place, m messenger.Message) (string, error) {
	args := content(m.Text, m.Buttons, sound(m.Quiet))
	if m.ReplyTo != "" {
		args["message_reference"] = discordgo.MessageReference{MessageID: m.ReplyTo, FailIfNotExists: new(false)}
	}
	var sent struct{ ID string }
	err := b.change(ctx, http.MethodPost, to, "", args, &sent)
	return sent.ID, err
}

func (b *bot) Edit(ctx context.Context, in messenger.Place, id string, m messenger.Message) error {
	return b.change(ctx, http.MethodPatch, in, "/"+id, content(m.Text, m.Buttons, 0), nil)
}

func (b *bot) Delete(ctx context.Context, in messenger.Place, id string) error {
	return b.change(ctx, http.MethodDelete, in, "/"+id, nil, nil)
}

func (b *bot) RemoveButtons(ctx context.Context, in messenger.Place, id string) error {
	return b.change(ctx, http.MethodPatch, in, "/"+id, object{"components": rows(nil), "allowed_mentions": nobody}, nil)
}

// Upload implements messenger.Service. Discord shows any picture in the chat, and keeps it as it is.
func (b *bot) Upload(ctx context.Context, to messenger.Place, f messenger.Upload) error {
	channel, err := b.channelOf(ctx, to)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, messenger.FilePatience)
	defer cancel()
	// A picture's answer has just made a sound.
	payload, _ := json.Marshal(object{"attachments": []object{{"id": 0, "filename": f.Name}}, "flags": sound(f.Picture)})
	contentType, body, length := f.Form("files[0]", map[string]string{"payload_json": string(payload)})
	return b.request(ctx, http.MethodPost, "/channels/"+channel+"/messages", contentType, body, length, nil)
}
