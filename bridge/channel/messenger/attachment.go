package messenger

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"linco-tray/bridge/channel"
)

// attachment leaves the download to the message's turn, so that nothing else waits for it.
func attachment(b *bot, file File) channel.Attachment {
	if most := b.traits.MaxDownload; most > 0 && file.Size > most {
		return channel.Attachment{Name: file.Name, Err: fmt.Errorf("%s lets a bot fetch at most %d MB. Compress or split the file.", b.kind.Label, most>>20)}
	}
	return channel.Attachment{Name: file.Name, MIME: file.MIME, Voice: file.Voice, Fetch: func(ctx context.Context) (string, int64, error) { return download(ctx, b, file) }}
}

func download(ctx context.Context, b *bot, file File) (path string, size int64, err error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		var spool *os.File
		if spool, err = b.host.Spool(); err != nil {
			return "", 0, fmt.Errorf("The computer could not store the file: %w. Check its disk.", err)
		}
		// One byte over the limit is enough for the chat to refuse it.
		size, err = b.service.Download(ctx, file, spool, b.host.Limits().FileBytes+1)
		if err = cmp.Or(err, spool.Close()); err == nil {
			return spool.Name(), size, nil
		}
		_ = os.Remove(spool.Name())
		if attempt == attempts || refused(err) || !Sleep(ctx, b.backoff(err, attempt)) {
			return "", 0, fmt.Errorf("The file could not be fetched from %s: %s. Send it again.", b.kind.Label, b.describe(err))
		}
	}
}
