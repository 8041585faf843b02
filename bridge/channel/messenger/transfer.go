package messenger

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"time"
)

const (
	// CallPatience bounds a call that carries no file.
	CallPatience = 15 * time.Second
	// FilePatience lets 50 MB through at under 100 kB/s.
	FilePatience = 10 * time.Minute
)

// NewHTTPClient makes a client for one service.
func NewHTTPClient() *http.Client {
	// With HTTP/1 a call that times out takes its dead connection with it.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, Protocols: new(http.Protocols), IdleConnTimeout: time.Minute}
	transport.Protocols.SetHTTP1(true)
	// A redirect could pass the token on.
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Form makes a multipart form of some values and, in one more field, the file, which is read only as the body is.
func (f Upload) Form(field string, values map[string]string) (contentType string, body io.Reader, length int64) {
	var frame bytes.Buffer // which cannot fail
	form := multipart.NewWriter(&frame)
	for name, value := range values {
		_ = form.WriteField(name, value)
	}
	_, _ = form.CreateFormFile(field, f.Name)
	head := frame.Len()
	_ = form.Close()
	body = io.MultiReader(bytes.NewReader(frame.Bytes()[:head]), f.Reader(), bytes.NewReader(frame.Bytes()[head:]))
	return form.FormDataContentType(), body, int64(frame.Len()) + f.Size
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

// Fetch copies at most limit bytes from an address. The header may be nil. The chat's later messages wait for the file,
// so a stalled download is given up long before a slow one.
func Fetch(ctx context.Context, client *http.Client, address string, header http.Header, to io.Writer, limit int64) (int64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stall := time.AfterFunc(CallPatience, cancel)
	defer stall.Stop()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, err
	}
	maps.Copy(req.Header, header)
	resp, err := client.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return 0, errors.New(resp.Status)
	}
	return io.Copy(io.MultiWriter(to, watchdog{stall}), io.LimitReader(resp.Body, limit))
}

type watchdog struct{ *time.Timer }

func (w watchdog) Write(p []byte) (int, error) {
	w.Reset(CallPatience)
	return len(p), nil
}
