package acp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
)

// The protocol's error codes.
const (
	authRequired     = -32000
	resourceNotFound = -32002
	internalError    = -32603
)

// connection is a running agent with one conversation open.
type connection struct {
	*adapter
	*stdio.Conn
	rpc   *sdk.Connection
	hello gjson.Result // the reply to initialize
	id    sdk.SessionId
}

// input takes the library's writes, which are whole lines.
type input struct{ conn *stdio.Conn }

func (in input) Write(line []byte) (int, error) {
	own := bytes.Clone(line)
	return len(line), in.conn.Stream(context.Background(), func(w io.Writer) error {
		_, err := w.Write(own)
		return err
	})
}

// refusal is an error reply.
type refusal struct {
	label, signIn, reason string
	code                  int
}

func (r refusal) Error() string {
	if r.code == authRequired {
		return fmt.Sprintf("%s is not logged in (%s). To log in, %s on the computer.", r.label, wording.Reason(r.reason), r.signIn)
	}
	return fmt.Sprintf("%s refused: %s.", r.label, wording.Reason(r.reason))
}

// notFound goes by the words too, because agents give an unknown conversation the code of an internal error.
func (r refusal) notFound() bool {
	unknown, _ := regexp.MatchString(`(?i)not ?found|invalid session|unknown session|no previous session`, r.reason)
	return r.code == resourceNotFound || unknown && r.code != authRequired
}

func (c *connection) call(ctx context.Context, method string, params any) (gjson.Result, error) {
	result, err := sdk.SendRequest[json.RawMessage](c.rpc, ctx, method, params)
	if err == nil {
		return gjson.ParseBytes(result), nil
	}
	select {
	case <-ctx.Done():
		return gjson.Result{}, ctx.Err()
	case <-c.rpc.Done():
		<-c.Done()
		return gjson.Result{}, c.Err()
	case <-c.Done():
		return gjson.Result{}, c.Err()
	default:
	}
	if failure, ok := errors.AsType[*sdk.RequestError](err); ok {
		reason, data := failure.Message, gjson.ParseBytes(failure.Data)
		if details := cmp.Or(data.Get("details").Str, data.Get("message").Str, data.Str); details != "" {
			reason += ": " + details
		}
		reason = strings.TrimPrefix(reason, "Internal error: ") // the protocol's name for any other failure
		err = refusal{c.program.Label, c.preset.signIn, reason, failure.Code}
	}
	return gjson.Result{}, err
}

// unlisted reports whether the agent can list its conversations, and ours is not among them.
func (c *connection) unlisted(ctx context.Context, dir string) bool {
	for params := (map[string]any{"cwd": dir}); c.can("sessionCapabilities.list"); {
		page, err := c.call(ctx, sdk.AgentMethodSessionList, params)
		cursor := page.Get("nextCursor").Str
		if err != nil || cursor == params["cursor"] || slices.Contains(wire.Strings(page.Get("sessions.#.sessionId")), string(c.id)) {
			return false
		}
		if cursor == "" {
			return true
		}
		params["cursor"] = cursor
	}
	return false
}

func (c *connection) gone() error {
	return fmt.Errorf("%s: %w.", c.program.Label, agent.ErrConversationGone)
}

func (c *connection) can(capability string) bool {
	value := c.hello.Get("agentCapabilities." + capability)
	return value.Bool() || value.IsObject()
}

func (c *connection) resumable() bool {
	return c.can("loadSession") || c.can("sessionCapabilities.resume")
}
