package matrix

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/messenger"
)

const (
	// callPatience is long, because a homeserver may have to ask another.
	callPatience = 2 * messenger.CallPatience
	// maxAnswer is above a page of the largest events, and the members of any room that a bot belongs in.
	maxAnswer = 64 << 20
)

type object = e2ee.Object

// api makes calls to a homeserver.
type api struct {
	http           *http.Client
	address, token string
}

func newAPI(address, token string) *api {
	client := messenger.NewHTTPClient()
	// Files may lie elsewhere, and Go sends no token to another host. A password in a body must not follow.
	client.CheckRedirect = func(_ *http.Request, via []*http.Request) error {
		if via[0].Method != http.MethodGet || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return &api{client, address, token}
}

// path makes one of the client API, from parts that may hold any character.
func path(parts ...string) string {
	joined := "/_matrix/client/v3"
	for _, part := range parts {
		joined += "/" + url.PathEscape(part)
	}
	return joined
}

// failure is a homeserver's error.
type failure struct {
	status  int
	Code    string `json:"errcode"`
	Text    string `json:"error"`
	RetryMS int64  `json:"retry_after_ms"`
	// Session and Params come with a call that needs more proof than the token.
	Session string
	Params  map[string]struct{ URL string }
}

func (f failure) Error() string {
	return cmp.Or(f.Text, f.Code, fmt.Sprint("it answers with status ", f.status))
}

// Unwrap names the failure for package messenger. One without a code may be a proxy's, and passes.
func (f failure) Unwrap() error {
	switch {
	case f.status == http.StatusTooManyRequests:
		return messenger.Error{Cause: messenger.TooFast, Text: f.Error(), Wait: time.Duration(cmp.Or(max(f.RetryMS, 0), 5000)) * time.Millisecond}
	case f.status == http.StatusRequestEntityTooLarge, f.Code != "" && f.status >= 400 && f.status < 500:
		return messenger.Error{Cause: messenger.Refused, Text: f.Error()}
	}
	return nil
}

func failureIn(err error) failure {
	f, _ := errors.AsType[failure](err)
	return f
}

func rejected(text string) error { return messenger.Error{Cause: messenger.Rejected, Text: text} }
func refusal(text string) error  { return messenger.Error{Cause: messenger.Refused, Text: text} }
func refused(err error) bool     { return messenger.CauseOf(err) == messenger.Refused }

// send returns the body of a successful answer.
func (a *api) send(req *http.Request) (io.ReadCloser, error) {
	if a.token != "" {
		req.Header.Set("Authorization", "Bearer "+a.token)
	}
	res, err := a.http.Do(req)
	if err != nil {
		return nil, err
	} else if res.StatusCode == http.StatusOK {
		return res.Body, nil
	}
	defer res.Body.Close()
	f := failure{status: res.StatusCode}
	_ = decode(res.Body, &f) // the status says enough
	if seconds, err := strconv.ParseInt(res.Header.Get("Retry-After"), 10, 32); err == nil {
		f.RetryMS = max(f.RetryMS, seconds*1000)
	}
	if f.Code == "M_UNKNOWN_TOKEN" || f.Code == "M_MISSING_TOKEN" {
		return nil, rejected("The homeserver has signed the bot out. " + signInCue)
	}
	return nil, f
}

func decode(body io.Reader, into any) error {
	return json.NewDecoder(io.LimitReader(body, maxAnswer)).Decode(into)
}

// call sends JSON, and decodes the answer into result unless that is nil.
func (a *api) call(ctx context.Context, method, path string, body, result any) error {
	return a.callWithin(ctx, callPatience, method, path, body, result)
}

func (a *api) callWithin(ctx context.Context, patience time.Duration, method, path string, body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var data bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&data).Encode(body); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, a.address+path, &data)
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	answer, err := a.send(req)
	if err != nil {
		return err
	}
	defer answer.Close()
	if result == nil {
		result = &struct{}{}
	}
	return decode(answer, result)
}

// directory asks for accounts' keys. It is asked anew each time, so a device that is signed out counts no more at once.
func (a *api) directory(ctx context.Context, users ...string) (dir e2ee.Directory, err error) {
	all := object{}
	for _, user := range users {
		all[user] = []string{}
	}
	err = a.call(ctx, http.MethodPost, path("keys", "query"), object{"device_keys": all}, &dir)
	return dir, err
}
