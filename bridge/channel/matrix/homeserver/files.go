package homeserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
	"maunium.net/go/mautrix/crypto/attachment"

	"linco-tray/bridge/channel/messenger"
)

// SealedFile says where an encrypted file lies, and holds its key and hash. Its JSON is a messenger.File's ID.
type SealedFile struct {
	attachment.EncryptedFile
	URL string `json:"url"`
}

var errTooLarge = messenger.Refusal("the file is larger than the homeserver allows")

// Store encrypts a file on its way to the homeserver, which learns neither its name nor its type.
func (c *Client) Store(ctx context.Context, f messenger.Upload) (*SealedFile, error) {
	// Homeservers hang up on a file that is too large, which would look like a broken link, and be tried for ever.
	var config bytes.Buffer
	_ = c.media(ctx, "config", &config, 1<<20) // without it, the upload tells
	if limit := gjson.GetBytes(config.Bytes(), `m\.upload\.size`).Int(); limit > 0 && f.Size > limit {
		return nil, errTooLarge
	}
	file := &SealedFile{EncryptedFile: *attachment.NewEncryptedFile()}
	stream := file.EncryptStream(f.Reader())
	body, feed := io.Pipe()
	fed := make(chan error, 1)
	go func() {
		_, err := io.Copy(feed, stream)
		feed.CloseWithError(err)
		fed <- cmp.Or(err, stream.Close()) // which sets the hash
	}()
	var stored struct {
		URL string `json:"content_uri"`
	}
	content := messenger.Stream{Type: "application/octet-stream", Reader: body, Length: f.Size}
	err := c.callWithin(ctx, messenger.FilePatience, http.MethodPost, "/_matrix/media/v3/upload", content, &stored)
	if err = cmp.Or(err, body.Close(), <-fed); FailureIn(err).Status == http.StatusRequestEntityTooLarge {
		err = errTooLarge
	}
	file.URL = stored.URL
	return file, err
}

// media gets something from the media API, which moved in Matrix 1.11. Newer homeservers serve no new file at the old place.
func (c *Client) media(ctx context.Context, what string, to io.Writer, limit int64) error {
	n, err := c.Fetch(ctx, c.Address+"/_matrix/client/v1/media/"+what, c.header(), to, limit)
	if err != nil && n == 0 {
		_, err = c.Fetch(ctx, c.Address+"/_matrix/media/v3/"+what, c.header(), to, limit)
	}
	return err
}

// Download decrypts at most limit bytes of a file.
func (c *Client) Download(ctx context.Context, f messenger.File, to io.Writer, limit int64) (int64, error) {
	var file SealedFile
	if json.Unmarshal([]byte(f.ID), &file) != nil || file.PrepareForDecryption() != nil {
		return 0, messenger.Refusal("it is not encrypted, so the homeserver could have changed it")
	}
	server, id, _ := strings.Cut(strings.TrimPrefix(file.URL, "mxc://"), "/")
	body, feed := io.Pipe()
	defer body.Close()
	go func() {
		feed.CloseWithError(c.media(ctx, "download/"+url.PathEscape(server)+"/"+url.PathEscape(id), feed, limit))
	}()
	stream := file.DecryptStream(body)
	n, err := io.Copy(to, stream)
	if err == nil && n < limit && stream.Close() != nil { // a file that reaches the limit is thrown away
		err = messenger.Refusal("it is not the file that was sent")
	}
	return n, err
}
