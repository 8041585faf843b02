package matrix

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	"maunium.net/go/mautrix/crypto/attachment"

	"linco-tray/bridge/channel/messenger"
)

// sealedFile says where an encrypted file lies, and holds its key and hash. Its JSON is a messenger.File's ID.
type sealedFile struct {
	attachment.EncryptedFile
	URL string `json:"url"`
}

func (b *bot) Upload(ctx context.Context, to messenger.Place, f messenger.Upload) error {
	file, err := b.store(ctx, f)
	if failureIn(err).status == http.StatusRequestEntityTooLarge {
		return messenger.Refusal("the file is larger than the homeserver allows")
	} else if err != nil {
		return err
	}
	kind := "m.file"
	if f.Picture {
		kind = "m.image"
	}
	_, err = b.post(ctx, to, newAttempt(), related(object{
		"msgtype": kind, "body": f.Name, "filename": f.Name, "file": file, "m.mentions": object{},
		"info": object{"size": f.Size, "mimetype": cmp.Or(mime.TypeByExtension(filepath.Ext(f.Name)), "application/octet-stream")},
	}, to.Thread, ""))
	return err
}

// store encrypts a file on its way to the homeserver, which learns neither its name nor its type.
func (b *bot) store(ctx context.Context, f messenger.Upload) (*sealedFile, error) {
	// Homeservers hang up on a file that is too large, which would look like a broken link, and be tried for ever.
	var config bytes.Buffer
	_ = b.media(ctx, "config", &config, 1<<20) // without it, the upload tells
	if limit := gjson.GetBytes(config.Bytes(), `m\.upload\.size`).Int(); limit > 0 && f.Size > limit {
		return nil, failure{status: http.StatusRequestEntityTooLarge}
	}
	file := &sealedFile{EncryptedFile: *attachment.NewEncryptedFile()}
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
	err := b.callWithin(ctx, messenger.FilePatience, http.MethodPost, "/_matrix/media/v3/upload", messenger.Stream{Type: "application/octet-stream", Reader: body, Length: f.Size}, &stored)
	err = cmp.Or(err, body.Close(), <-fed)
	file.URL = stored.URL
	return file, err
}

// media gets something from the media API, which moved in Matrix 1.11. Newer homeservers serve no new file at the old place.
func (b *bot) media(ctx context.Context, what string, to io.Writer, limit int64) error {
	n, err := b.Fetch(ctx, b.address+"/_matrix/client/v1/media/"+what, b.header(), to, limit)
	if err != nil && n == 0 {
		_, err = b.Fetch(ctx, b.address+"/_matrix/media/v3/"+what, b.header(), to, limit)
	}
	return err
}

func (b *bot) Download(ctx context.Context, f messenger.File, to io.Writer, limit int64) (int64, error) {
	var file sealedFile
	if json.Unmarshal([]byte(f.ID), &file) != nil || file.PrepareForDecryption() != nil {
		return 0, messenger.Refusal("it is not encrypted, so the homeserver could have changed it")
	}
	server, id, _ := strings.Cut(strings.TrimPrefix(file.URL, "mxc://"), "/")
	body, feed := io.Pipe()
	defer body.Close()
	go func() {
		feed.CloseWithError(b.media(ctx, "download/"+url.PathEscape(server)+"/"+url.PathEscape(id), feed, limit))
	}()
	stream := file.DecryptStream(body)
	n, err := io.Copy(to, stream)
	if err == nil && n < limit && stream.Close() != nil { // a file that reaches the limit is thrown away
		err = messenger.Refusal("it is not the file that was sent")
	}
	return n, err
}
