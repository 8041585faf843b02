package command

import (
	"context"
	"errors"
	"fmt"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/files"
	"linco-tray/bridge/render"
)

func planGet(call Call) Plan {
	if call.Text == "" {
		return Fail(errors.New("Say which file: `/get PATH`."))
	}
	return Plan{Lane: chat.Background, Run: func(ctx context.Context, t *chat.Turn) (string, error) {
		file, err := call.Chat.Roots().Open(call.Text)
		if err != nil {
			return "", err
		}
		if err := permit(ctx, t, file); err != nil {
			file.Content.Close()
			return "", err
		}
		t.Send(file.File)
		return "File: " + render.InlineCode(file.Name), nil
	}}
}

func permit(ctx context.Context, t *chat.Turn, file *files.Opened) error {
	if limit := t.Channel().MaxFile; limit > 0 && file.Size > limit {
		return fmt.Errorf("%s has %.1f MiB, and this chat's transport carries at most %.1f MiB. Ask the agent to compress or split it.",
			render.InlineCode(file.Name), float64(file.Size)/(1<<20), float64(limit)/(1<<20))
	}
	if file.Class == files.Ordinary {
		return nil
	}
	return t.Confirm(ctx, "get "+file.Stamp, approval.Request{
		Tool: "/get", Paths: []string{file.Path}, Dangers: []string{file.Reason},
		Detail: "Send this file to the chat?", LocalOnly: file.Class == files.OwnCredentials,
	})
}
