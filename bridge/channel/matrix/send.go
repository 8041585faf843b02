package matrix

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net/http"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/matrix/homeserver"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// sender posts, edits and removes the bot's messages.
type sender struct {
	*rooms
	recent *recent
}

func (s sender) Send(ctx context.Context, to messenger.Place, m messenger.Message) (string, error) {
	id, err := s.arrived(ctx, to, m.Attempt)
	if id == "" && err == nil {
		id, err = s.post(ctx, to, m.Key, related(textContent(m), to.Thread, m.ReplyTo))
	}
	if err == nil {
		s.recent.add(id, m.Text.Plain, len(m.Buttons) > 0)
	}
	return id, err
}

func (s sender) Upload(ctx context.Context, to messenger.Place, f messenger.Upload) error {
	if id, err := s.arrived(ctx, to, f.Attempt); id != "" || err != nil {
		return err
	}
	file, err := s.server.Store(ctx, f)
	if err != nil {
		return err
	}
	kind := "m.file"
	if f.Picture {
		kind = "m.image"
	}
	_, err = s.post(ctx, to, f.Key, related(object{
		"msgtype": kind, "body": f.Name, "filename": f.Name, "file": file, "m.mentions": object{},
		"info": object{"size": f.Size, "mimetype": cmp.Or(f.MIME, "application/octet-stream")},
	}, to.Thread, ""))
	return err
}

func (s sender) Download(ctx context.Context, f messenger.File, to io.Writer, limit int64) (int64, error) {
	return s.server.Download(ctx, f, to, limit)
}

// arrived looks for an earlier attempt among the bot's latest events. Using its transaction again is not enough:
// homeservers forget those in time, and Dendrite at once if the call was cut, though it keeps the event.
func (s sender) arrived(ctx context.Context, to messenger.Place, a messenger.Attempt) (id string, err error) {
	if err := s.device.Started(ctx); err != nil || !a.Again || s.last(to) == "" {
		return "", err
	}
	latest, err := s.server.Own(ctx, s.last(to))
	for _, e := range latest {
		if e.Text(`linco-tray\.key`) == a.Key {
			return e.ID, nil
		}
	}
	return "", messenger.UnlessRefused(err) // if the room is gone, sending finds the next
}

// post encrypts a message, sends it, and returns its id. The key may be empty.
func (s sender) post(ctx context.Context, to messenger.Place, key string, content object) (string, error) {
	readers, err := s.readers(ctx, to)
	if err != nil {
		return "", err
	}
	room, err := s.open(ctx, to)
	if err != nil {
		return "", err
	}
	event := struct {
		e2ee.Sealed
		Key string `json:"linco-tray.key"`
	}{Key: cmp.Or(key, rand.Text())}
	if event.Sealed, err = s.device.Seal(ctx, room, readers, content); err != nil {
		return "", err
	}
	return s.server.Put(ctx, room, homeserver.Encrypted, event.Key, event)
}

func (s sender) Edit(ctx context.Context, in messenger.Place, id string, m messenger.Message) error {
	// The outer text is only for apps that know no edits, and the whole of it would halve the room in the event.
	content := textContent(messenger.Message{Text: render.Literal("* " + render.Shorten(m.Text.Plain, 100)), Quiet: true})
	content["m.new_content"], content["m.relates_to"] = textContent(m), object{"rel_type": "m.replace", "event_id": id}
	if err := s.editable(ctx, in, id); err != nil {
		return err
	} else if _, err := s.post(ctx, in, "", content); err != nil {
		return err
	}
	s.recent.add(id, m.Text.Plain, len(m.Buttons) > 0)
	return nil
}

// editable fails with Gone for a message that was removed or left behind, whose edit would be taken and never shown.
func (s sender) editable(ctx context.Context, in messenger.Place, id string) error {
	if err := s.device.Started(ctx); err != nil {
		return err
	}
	var e homeserver.Event
	err := s.server.Call(ctx, http.MethodGet, homeserver.Path("rooms", s.last(in), "event", id), nil, &e)
	if refused(err) || err == nil && e.Removed() {
		err = messenger.Error{Cause: messenger.Gone, Text: "the message is gone"}
	}
	return err
}

func (s sender) Delete(ctx context.Context, in messenger.Place, id string) error {
	if err := s.device.Started(ctx); err != nil {
		return err
	}
	return s.server.Call(ctx, http.MethodPut, homeserver.Path("rooms", s.last(in), "redact", id, rand.Text()), object{}, nil)
}

// related puts a message into its thread, and under the one that it answers.
func related(content object, thread, replyTo string) object {
	switch {
	case thread != "":
		content["m.relates_to"] = object{
			"rel_type": "m.thread", "event_id": thread, "is_falling_back": replyTo == "", "m.in_reply_to": object{"event_id": cmp.Or(replyTo, thread)},
		}
	case replyTo != "":
		content["m.relates_to"] = object{"m.in_reply_to": object{"event_id": replyTo}}
	}
	return content
}
