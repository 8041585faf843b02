package chat

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/files"
	"linco-tray/bridge/render"
)

// transcribe replaces the message's voice notes by their words, and shows those. What the message is has been decided
// long before, so the words can be neither a command nor an answer to a request.
func (in *input) transcribe(ctx context.Context, t *Turn) error {
	hub, isVoice := t.chat.hub, func(f channel.Attachment) bool { return f.Voice }
	if hub.deps.Transcribe == nil || !slices.ContainsFunc(in.files, isVoice) {
		return nil
	}
	if err := files.Check(in.files, hub.config.Load().Attachments); err != nil {
		return err
	}
	t.Send(event.Notice{Passing: true, Text: "Listening to the voice note…"})
	for i := slices.IndexFunc(in.files, isVoice); i >= 0; i = slices.IndexFunc(in.files, isVoice) {
		words, err := hub.deps.Transcribe(ctx, in.files[i])
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		if words = strings.Join(strings.Fields(words), " "); words == "" {
			return errors.New("No words were heard in the voice note, so nothing ran. Record it again, or type the message.")
		}
		in.spoken = paragraphs(in.spoken, words)
		files.Discard(in.files[i : i+1])
		in.files = slices.Concat(in.files[:i], in.files[i+1:])
	}
	heard := "Heard: " + render.InlineCode(in.spoken)
	t.Send(event.Notice{Text: heard}) // before anything runs, and again where it stays
	t.Note(heard)
	return nil
}
