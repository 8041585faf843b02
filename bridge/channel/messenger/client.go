package messenger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"linco-tray/bridge/loopback"
)

const (
	// CallPatience bounds a call that carries no file.
	CallPatience = 15 * time.Second
	// FilePatience lets 50 MB through at under 100 kB/s.
	FilePatience = 10 * time.Minute
	// maxAnswer is above any service's page of messages, and the members of any room that a bot belongs in.
	maxAnswer = 64 << 20
)

// CheckURL says why a server's address may not be sent a token.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || strings.ContainsAny(address, "?#") {
		return errors.New("The server's address must look like https://host.")
	}
	if u.Scheme == "http" && !loopback.Is(u.Hostname()) {
		return errors.New("An http:// address sends the token unencrypted, so it must be on this computer. Use https://.")
	}
	return nil
}

// NewHTTPClient makes a client for one service.
func NewHTTPClient() *http.Client {
	// With HTTP/1 a call that times out takes its dead connection with it.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, Protocols: new(http.Protocols), IdleConnTimeout: time.Minute}
	transport.Protocols.SetHTTP1(true)
	// A redirect could pass the token on.
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Client makes an adapter's HTTP calls, and learns the service's clock from their answers.
type Client struct {
	http *http.Client
	// clockAhead is how far this computer's clock is ahead of the service's. It is never too little.
	clockAhead atomic.Int64
}

// NewClient makes a client that follows only those redirects of a GET which follow accepts, and none to a new
// unencrypted address. follow may be nil. Go sends no Authorization on to another domain.
func NewClient(follow func(to *url.URL) bool) *Client {
	c := &Client{http: NewHTTPClient()}
	c.http.CheckRedirect = func(next *http.Request, before []*http.Request) error {
		safe := next.URL.Scheme == "https" || next.URL.Host == before[0].URL.Host && before[0].URL.Scheme == "http"
		if follow == nil || before[0].Method != http.MethodGet || len(before) > 5 || !safe || !follow(next.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return c
}

// Close ends the idle connections. The client can still be used.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Now is the time at the service.
func (c *Client) Now() time.Time { return time.Now().Add(-time.Duration(c.clockAhead.Load())) }

// Local turns a time of the service's into this computer's, so that a wrong clock makes no message look old.
func (c *Client) Local(t time.Time) time.Time { return t.Add(time.Duration(c.clockAhead.Load())) }

// Request is one call.
type Request struct {
	Method, URL string
	Header      http.Header
	// Body is nil, a Stream, url.Values for a form, or any other value for JSON.
	Body any
	// Patience is by default CallPatience, or FilePatience for a Stream.
	Patience time.Duration
}

// Stream is a body that is read only as it is sent.
type Stream struct {
	Type   string
	Reader io.Reader
	Length int64
}

// Response is the answer to a Request, whatever its status.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Seconds reads a header such as Retry-After. It is 0 if that is missing.
func (r Response) Seconds(header string) float64 {
	seconds, _ := strconv.ParseFloat(r.Header.Get(header), 64)
	return seconds
}

// Do makes one attempt at a call.
func (c *Client) Do(ctx context.Context, r Request) (answer Response, err error) {
	var body Stream
	switch given := r.Body.(type) {
	case nil:
	case Stream:
		body, r.Patience = given, cmp.Or(r.Patience, FilePatience)
	case url.Values:
		form := given.Encode()
		body = Stream{"application/x-www-form-urlencoded", strings.NewReader(form), int64(len(form))}
	default:
		data, err := json.Marshal(given)
		if err != nil {
			return answer, err
		}
		body = Stream{"application/json", bytes.NewReader(data), int64(len(data))}
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.Patience, CallPatience))
	defer cancel()
	resp, err := c.send(ctx, r, body)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	if now, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		c.clockAhead.Store(int64(time.Since(now)))
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	return Response{resp.StatusCode, resp.Header, data}, err
}

func (c *Client) send(ctx context.Context, r Request, body Stream) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.Method, r.URL, body.Reader)
	if err != nil {
		return nil, err
	}
	if maps.Copy(req.Header, r.Header); body.Type != "" {
		req.Header.Set("Content-Type", body.Type)
		req.ContentLength = body.Length
	}
	return c.http.Do(req)
}

// Fetch copies at most limit bytes from an address. The header may be nil. The chat's later messages wait for the file,
// so a stalled download is given up long before a slow one.
func (c *Client) Fetch(ctx context.Context, address string, header http.Header, to io.Writer, limit int64) (int64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stall := time.AfterFunc(CallPatience, cancel)
	defer stall.Stop()
	resp, err := c.send(ctx, Request{Method: http.MethodGet, URL: address, Header: header}, Stream{})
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

// Dial opens a WebSocket that is closed when ctx ends, without a close frame. The header may be nil.
func Dial(ctx context.Context, address string, header http.Header) (*websocket.Conn, error) {
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: CallPatience}
	conn, _, err := dialer.DialContext(ctx, address, header) //nolint:bodyclose // the library keeps no body open
	if err == nil {
		conn.SetReadLimit(maxAnswer)
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

// Patiently repeats a call that the service finds TooFast, unless it would have to wait for too long. It is for a call
// far into a series, where starting afresh would only meet the same limit.
func Patiently(ctx context.Context, longest time.Duration, call func() error) error {
	for {
		err := call()
		if e, _ := errors.AsType[Error](err); e.Cause != TooFast || e.Wait > longest || !Sleep(ctx, e.Wait) {
			return err
		}
	}
}
