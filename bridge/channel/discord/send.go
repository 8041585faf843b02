package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// A message's flags.
const (
	noPreviews = 1 << 2
	ephemeral  = 1 << 6
	silent     = 1 << 12
	voiceNote  = 1 << 13
)

var buttonStyles = [...]int{0: 2, messenger.Approving: 3, messenger.Refusing: 4} // grey, green and red

// withButtons also says that nobody may be pinged, which any edit that left it out would allow again.
func withButtons(buttons [][]messenger.Button) object {
	const row, button = 1, 2
	rows := []object{} // never null, so that in an edit an empty list removes the buttons
	for _, side := range buttons {
		var list []object
		for _, b := range side {
			list = append(list, object{"type": button, "label": b.Label, "custom_id": b.Data, "style": buttonStyles[b.Style]})
		}
		rows = append(rows, object{"type": row, "components": list})
	}
	return object{"components": rows, "allowed_mentions": object{"parse": []string{}}}
}

// content shows no previews. For one, Discord would fetch any address that an agent writes, with whatever it has put into it.
func content(text render.Text, buttons [][]messenger.Button, flags int) object {
	args := withButtons(buttons)
	args["content"], args["flags"] = markup(text), flags|noPreviews
	return args
}

func sound(quiet bool) int {
	if quiet {
		return silent
	}
	return 0
}

// channelOf returns Discord's id of a place. To Discord a thread is a channel, and so is a private chat.
func (a *api) channelOf(ctx context.Context, p messenger.Place) (string, error) {
	if p.Group() {
		return cmp.Or(p.Thread, p.Chat), nil
	}
	if id, ok := a.privates.Load(p.User); ok {
		return id.(string), nil
	}
	var private struct{ ID string }
	err := a.call(ctx, http.MethodPost, "/users/@me/channels", object{"recipient_id": p.User}, &private)
	if err == nil {
		a.privates.Store(p.User, private.ID)
	}
	return private.ID, err
}

// change makes a call about a place's messages or, with a path of a slash and an id, about one of them.
func (a *api) change(ctx context.Context, method string, in messenger.Place, path string, args, result any) error {
	channel, err := a.channelOf(ctx, in)
	if err != nil {
		return err
	}
	return a.call(ctx, method, "/channels/"+channel+"/messages"+path, args, result)
}

func (a *api) Send(ctx context.Context, to messenger.Place, m messenger.Message) (string, error) {
	args := content(m.Text, m.Buttons, sound(m.Quiet))
	args["nonce"], args["enforce_nonce"] = m.Key, true // a repeat within some minutes then returns the first message
	if m.ReplyTo != "" {
		args["message_reference"] = object{"message_id": m.ReplyTo, "fail_if_not_exists": false}
	}
	var sent struct{ ID string }
	err := a.change(ctx, http.MethodPost, to, "", args, &sent)
	return sent.ID, err
}

func (a *api) Edit(ctx context.Context, in messenger.Place, id string, m messenger.Message) error {
	return a.change(ctx, http.MethodPatch, in, "/"+id, content(m.Text, m.Buttons, 0), nil)
}

func (a *api) Delete(ctx context.Context, in messenger.Place, id string) error {
	return a.change(ctx, http.MethodDelete, in, "/"+id, nil, nil)
}

func (a *api) RemoveButtons(ctx context.Context, in messenger.Place, id string) error {
	return a.change(ctx, http.MethodPatch, in, "/"+id, withButtons(nil), nil)
}

// Upload implements messenger.Service. Discord shows any picture in the chat, and keeps it as it is.
func (a *api) Upload(ctx context.Context, to messenger.Place, f messenger.Upload) error {
	// A picture's answer has just made a sound.
	payload, _ := json.Marshal(object{"attachments": []object{{"id": 0, "filename": f.Name}}, "flags": sound(f.Picture), "nonce": f.Key, "enforce_nonce": true})
	return a.change(ctx, http.MethodPost, to, "", f.Form("files[0]", map[string]string{"payload_json": string(payload)}), nil)
}
