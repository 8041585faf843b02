package matrix

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/messenger"
)

// callPatience is long, because a homeserver may have to ask another.
const callPatience = 2 * messenger.CallPatience

type object = e2ee.Object

// api makes calls to a homeserver.
type api struct {
	*messenger.Client
	address, token string
}

// newAPI follows any redirect of a GET, since files may lie elsewhere.
func newAPI(address, token string) *api {
	return &api{messenger.NewClient(func(*url.URL) bool { return true }), address, token}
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
		return messenger.Refusal(f.Error())
	}
	return nil
}

func failureIn(err error) failure {
	f, _ := errors.AsType[failure](err)
	return f
}

func refused(err error) bool { return messenger.CauseOf(err) == messenger.Refused }

func (a *api) header() http.Header {
	if a.token == "" {
		return nil
	}
	return http.Header{"Authorization": {"Bearer " + a.token}}
}

// call sends a messenger.Request's body, and decodes the answer into result. Both may be nil.
func (a *api) call(ctx context.Context, method, path string, body, result any) error {
	return a.callWithin(ctx, callPatience, method, path, body, result)
}

func (a *api) callWithin(ctx context.Context, patience time.Duration, method, path string, body, result any) error {
	answer, err := a.Do(ctx, messenger.Request{Method: method, URL: a.address + path, Header: a.header(), Body: body, Patience: patience})
	if err != nil {
		return err
	} else if answer.Status == http.StatusOK {
		return json.Unmarshal(answer.Body, cmp.Or(result, any(&struct{}{})))
	}
	f := failure{status: answer.Status}
	_ = json.Unmarshal(answer.Body, &f) // the status says enough
	if f.Code == "M_UNKNOWN_TOKEN" || f.Code == "M_MISSING_TOKEN" {
		return messenger.Rejection("The homeserver has signed the bot out. " + signInCue)
	}
	f.RetryMS = max(f.RetryMS, int64(answer.Seconds("Retry-After")*1000))
	return f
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
