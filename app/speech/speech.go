// Package speech turns voice notes into text, with a program on this computer or with a service that the user has named.
package speech

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"linco-tray/app/config"
	"linco-tray/app/feature"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
)

const (
	patience = 10 * time.Minute
	// maxText is many hours of speech.
	maxText = 1 << 20
)

// For returns a function that transcribes with the settings then in force.
func For(app *feature.App) func(context.Context, channel.Attachment) (string, error) {
	return func(ctx context.Context, note channel.Attachment) (string, error) {
		cfg := app.Config()
		return Transcriber{cfg.Voice, app.Runner, filepath.Join(cfg.Home, "voice")}.Transcribe(ctx, note)
	}
}

// Transcriber is one way to do so.
type Transcriber struct {
	config.Voice
	Runner agent.Runner
	Models string // the folder in which whisper.cpp's model is looked for
}

// Transcribe returns a recording's words. Its errors are sentences for the person in the chat.
func (t Transcriber) Transcribe(ctx context.Context, note channel.Attachment) (text string, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch {
	case len(t.Command) > 0:
		text, err = withRecording(ctx, note, func(recording string) (string, error) { return t.run(ctx, recording, t.Command...) })
	case t.URL != "":
		text, err = t.post(ctx, note)
	default:
		text, err = t.whisper(ctx, note)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("It took over %.0f minutes. Send a shorter one, or choose a smaller model.", patience.Minutes())
	}
	if err != nil {
		return "", fmt.Errorf("The voice note was not transcribed, so nothing ran. %w", err)
	}
	return text, nil
}
