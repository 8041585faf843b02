package hermes

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/gateway"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wording"
)

// silence is how long the gateway may say nothing. A stream has a keep-alive line every 30 s at most.
const silence = 100 * time.Second

type client struct {
	root, key, profile string
	own                bool   // the gateway is the profile's own
	prefix             string // where one gateway serves several profiles
}

// refusal is an error reply.
type refusal struct {
	status int
	body   gjson.Result
}

func (r refusal) Error() string {
	switch r.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return "Hermes's gateway did not accept our key. Put its API_SERVER_KEY in config.json, as Hermes's apiKey."
	case http.StatusTooManyRequests:
		return "Hermes is running as many turns as it allows. Send your message again when one has ended."
	}
	return "Hermes refused: " + wording.Reason(cmp.Or(r.body.Get("error.message").Str, http.StatusText(r.status))) + "."
}

func status(err error) int {
	r, _ := errors.AsType[refusal](err)
	return r.status
}

func (c *client) open(ctx context.Context, method, path string, body object) (io.ReadCloser, error) {
	var data []byte
	if body != nil {
		data, _ = json.Marshal(body)
	}
	req, err := http.NewRequestWithContext(ctx, method, c.root+c.prefix+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.key)
	req.Header.Set("Content-Type", "application/json")
	req.Close = true // calls are few, and an idle connection would keep a timer
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	if res.StatusCode < 300 {
		return res.Body, nil
	}
	defer res.Body.Close()
	data, _ = io.ReadAll(io.LimitReader(res.Body, 64<<10))
	return nil, refusal{res.StatusCode, gjson.ParseBytes(data)}
}

func (c *client) call(ctx context.Context, method, path string, body object) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	reply, err := c.open(ctx, method, path, body)
	if err != nil {
		return gjson.Result{}, err
	}
	defer reply.Close()
	data, err := io.ReadAll(io.LimitReader(reply, stdio.MaxLine))
	return gjson.ParseBytes(data), err
}

// probe asks for the capabilities, because /health is public and so proves nothing about the key.
func (c *client) probe(ctx context.Context) error {
	c.prefix = ""
	if c.profile != defaultProfile && !c.own {
		// Some versions ignore the prefix, and would answer as the default profile.
		c.prefix = "/p/" + strings.ToLower(rand.Text())
		if _, err := c.call(ctx, http.MethodGet, "/v1/capabilities", nil); err != nil {
			c.prefix = "/p/" + url.PathEscape(c.profile)
		} else {
			c.prefix = ""
		}
	}
	can, err := c.call(ctx, http.MethodGet, "/v1/capabilities", nil)
	if c.prefix != "" && status(err) == http.StatusNotFound {
		c.prefix = ""
		can, err = c.call(ctx, http.MethodGet, "/v1/capabilities", nil)
	}
	// A gateway calls its model after its profile, and the default profile's "hermes-agent".
	anothers := c.prefix == "" && can.Get("model").Str == "hermes-agent" || status(err) == http.StatusUnauthorized
	if c.profile != defaultProfile && !c.own && anothers {
		return notServed{fmt.Errorf("The Hermes gateway at %s does not serve the profile %s. Put an API_SERVER_KEY in that profile's .env, and restart the gateway.", c.root, c.profile)}
	}
	switch code := status(err); {
	case code == http.StatusServiceUnavailable:
		return gateway.ErrStarting
	case err != nil && code == 0:
		return gateway.Unreachable(label, err)
	case err != nil && code != http.StatusNotFound:
		return err
	}
	for _, feature := range []string{"run_submission", "run_events_sse", "run_stop"} {
		if !can.Get("features." + feature).Bool() {
			return errors.New("Hermes is too old: its gateway has no runs API. Update it with `hermes update`.")
		}
	}
	return nil
}
