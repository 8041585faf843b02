// Package homeserver calls the part of Matrix's client API that a bot needs. It knows nothing of people or chats.
//
// It stands in for mautrix's client, which would link most of that library into every user's program.
package homeserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"linco-tray/bridge/channel/messenger"
)

// Patience bounds a call. It is long, because a homeserver may have to ask another.
const Patience = 2 * messenger.CallPatience

// SignInCue ends the advice for each failure that a new device mends.
const SignInCue = "Run `linco-tray matrix add` to sign in again."

// Object is a JSON object.
type Object = map[string]any

// Client makes calls as one account.
type Client struct {
	*messenger.Client
	Address, User, Token string
}

// New makes one that follows any redirect of a GET, since files may lie elsewhere.
func New(address, user, token string) *Client {
	return &Client{messenger.NewClient(func(*url.URL) bool { return true }), address, user, token}
}

// Path makes one of the client API, from parts that may hold any character.
func Path(parts ...string) string {
	joined := "/_matrix/client/v3"
	for _, part := range parts {
		joined += "/" + url.PathEscape(part)
	}
	return joined
}

// Failure is a homeserver's error.
type Failure struct {
	Status  int    `json:"-"`
	Code    string `json:"errcode"`
	Text    string `json:"error"`
	RetryMS int64  `json:"retry_after_ms"`
	// Session and Params come with a call that needs more proof than the token.
	Session string
	Params  map[string]struct{ URL string }
}

func (f Failure) Error() string {
	return cmp.Or(f.Text, f.Code, fmt.Sprint("it answers with status ", f.Status))
}

// Unwrap names the failure for package messenger. One without a code may be a proxy's, and passes.
func (f Failure) Unwrap() error {
	switch {
	case f.Status == http.StatusTooManyRequests:
		return messenger.Error{Cause: messenger.TooFast, Text: f.Error(), Wait: time.Duration(cmp.Or(max(f.RetryMS, 0), 5000)) * time.Millisecond}
	case f.Status == http.StatusRequestEntityTooLarge, f.Code != "" && f.Status >= 400 && f.Status < 500:
		return messenger.Refusal(f.Error())
	}
	return nil
}

// FailureIn returns the one that an error holds, or else an empty one.
func FailureIn(err error) Failure {
	f, _ := errors.AsType[Failure](err)
	return f
}

func (c *Client) header() http.Header {
	if c.Token == "" {
		return nil
	}
	return http.Header{"Authorization": {"Bearer " + c.Token}}
}

// Call sends a messenger.Request's body, and decodes the answer into result. Both may be nil.
func (c *Client) Call(ctx context.Context, method, path string, body, result any) error {
	return c.callWithin(ctx, Patience, method, path, body, result)
}

func (c *Client) callWithin(ctx context.Context, patience time.Duration, method, path string, body, result any) error {
	answer, err := c.Do(ctx, messenger.Request{Method: method, URL: c.Address + path, Header: c.header(), Body: body, Patience: patience})
	if err != nil {
		return err
	} else if answer.Status == http.StatusOK {
		return json.Unmarshal(answer.Body, cmp.Or(result, any(&struct{}{})))
	}
	f := Failure{Status: answer.Status}
	_ = json.Unmarshal(answer.Body, &f) // the status says enough
	if f.Code == "M_UNKNOWN_TOKEN" || f.Code == "M_MISSING_TOKEN" {
		return messenger.Rejection("The homeserver has signed the bot out. " + SignInCue)
	}
	f.RetryMS = max(f.RetryMS, int64(answer.Seconds("Retry-After")*1000))
	return f
}
