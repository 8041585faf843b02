package speech

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

const checkService = "Check `voice` in `config.json` on the computer."

// post sends the recording as it is to an OpenAI-compatible service.
func (t Transcriber) post(ctx context.Context, note channel.Attachment) (string, error) {
	recording, err := os.Open(note.Path)
	if err != nil {
		return "", diskError(err)
	}
	defer recording.Close()
	info, err := recording.Stat()
	if err != nil {
		return "", diskError(err)
	}

	fields := map[string]string{"model": cmp.Or(t.Model, "whisper-1")}
	if t.Language != "" {
		fields["language"] = t.Language
	}
	form := messenger.Upload{Name: fileName(note), Size: info.Size(), Content: recording}.Form("file", fields)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL, form.Reader)
	if err != nil {
		return "", t.failure(err)
	}
	request.ContentLength, request.Close = form.Length, true
	request.Header.Set("Content-Type", form.Type)
	if t.Key != "" {
		request.Header.Set("Authorization", "Bearer "+t.Key)
	}

	response, err := messenger.NewHTTPClient().Do(request)
	if err != nil {
		return "", t.failure(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxText))
	text := gjson.GetBytes(data, "text")
	switch {
	case err != nil:
		return "", t.failure(err)
	case response.StatusCode == http.StatusUnauthorized: // its message may repeat a part of the key
		return "", errors.New("The service did not accept its key. Correct `voice.apiKey` in `config.json` on the computer.")
	case response.StatusCode != http.StatusOK:
		return "", t.failure(fmt.Errorf("%s %s", response.Status, gjson.GetBytes(data, "error.message").Str))
	case !gjson.ValidBytes(data) || text.Type != gjson.String:
		return "", errors.New("What answers at the service's address sent no text. " + checkService)
	}
	return text.Str, nil
}

func (t Transcriber) failure(err error) error {
	return fmt.Errorf("The service failed: %s. %s", render.InlineCode(render.Line(messenger.Describe(err, t.Key), 300)), checkService)
}
