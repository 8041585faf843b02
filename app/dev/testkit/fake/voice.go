package fake

import (
	"context"
	"os"

	"linco-tray/bridge/channel"
)

// HearBytes is an option with which the bytes of a voice note are its words.
func HearBytes(b *Bridge) {
	b.Transcribe = func(_ context.Context, note channel.Attachment) (string, error) {
		words, err := os.ReadFile(note.Path)
		return string(words), err
	}
}
