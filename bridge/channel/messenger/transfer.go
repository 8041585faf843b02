package messenger

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime/multipart"
	"os"

	"linco-tray/bridge/channel"
)

// Form makes a multipart form of some values and, in one more field, the file, which is read only as the body is.
func (f Upload) Form(field string, values map[string]string) Stream {
	var frame bytes.Buffer // which cannot fail
	form := multipart.NewWriter(&frame)
	for name, value := range values {
		_ = form.WriteField(name, value)
	}
	_, _ = form.CreateFormFile(field, f.Name)
	head := frame.Len()
	_ = form.Close()
	body := io.MultiReader(bytes.NewReader(frame.Bytes()[:head]), f.Reader(), bytes.NewReader(frame.Bytes()[head:]))
	return Stream{form.FormDataContentType(), body, int64(frame.Len()) + f.Size}
}

// Reader reads the file from its start.
func (f Upload) Reader() io.Reader {
	return &exactReader{r: io.NewSectionReader(f.Content, 0, f.Size), left: f.Size}
}

// exactReader makes a file that has shrunk or cannot be read a refusal, which is not tried again.
type exactReader struct {
	r    io.Reader
	left int64
}

func (e *exactReader) Read(p []byte) (int, error) {
	n, err := e.r.Read(p)
	if e.left -= int64(n); err != nil && e.left > 0 {
		err = Error{Cause: Refused, Text: "the file could not be read to its end"}
	}
	return n, err
}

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
