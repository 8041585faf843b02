package openclaw

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/gateway"
	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
)

const (
	protocol = 4
	silence  = 100 * time.Second // the gateway sends a tick every 30 s
)

var errLost = errors.New("The connection to OpenClaw's gateway was lost. Send a message to connect again.")

// client is one connection to the gateway.
type client struct {
	ws      *websocket.Conn
	hello   gjson.Result
	calls   inflight.Calls
	writing sync.Mutex
	life    context.Context
	end     context.CancelCauseFunc
}

// refusal is an error reply.
type refusal struct{ gjson.Result }

func (r refusal) Error() string {
	return "OpenClaw refused: " + wording.Reason(r.Get("message").Str) + "."
}

// dial connects, and passes the gateway's events to handle, in order. Its errors suit a gateway.Server's probe.
func dial(ctx context.Context, server gateway.Server, secret string, handle func(string, gjson.Result)) (*client, error) {
	dialer := websocket.Dialer{HandshakeTimeout: silence}
	ws, res, err := dialer.DialContext(ctx, server.URL.String(), nil)
	if res != nil {
		_ = res.Body.Close()
		if res.StatusCode == http.StatusServiceUnavailable {
			return nil, gateway.ErrStarting
		}
	}
	if err != nil {
		return nil, gateway.Unreachable(label, err)
	}
	c := &client{ws: ws}
	c.life, c.end = context.WithCancelCause(context.Background())
	challenged := make(chan struct{})
	challenge := sync.OnceFunc(func() { close(challenged) })
	go c.read(func(event string, payload gjson.Result) {
		if event == "connect.challenge" {
			challenge()
		} else if handle != nil {
			handle(event, payload)
		}
	})
	select {
	case <-challenged:
	case <-c.Done():
	case <-ctx.Done():
	}
	if err := c.greet(ctx, server, secret); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *client) greet(ctx context.Context, server gateway.Server, secret string) (err error) {
	// Only this client id and mode keep their scopes without a paired device, and only on loopback.
	// Approvals need both the admin scope and the capability.
	c.hello, err = c.call(ctx, "connect", object{
		"minProtocol": protocol, "maxProtocol": protocol, "role": "operator",
		"client": object{"id": "gateway-client", "mode": "backend", "displayName": "linco-tray", "version": "1", "platform": runtime.GOOS},
		"scopes": []string{"operator.read", "operator.write", "operator.approvals", "operator.admin"},
		"caps":   []string{"tool-events", "approvals"}, "auth": object{"token": secret, "password": secret},
	})
	r, _ := errors.AsType[refusal](err)
	code, scopes := r.Get("details.code").Str, c.hello.Get("auth.scopes")
	switch {
	case r.Get("code").Str == "UNAVAILABLE" || errors.Is(err, errLost):
		return gateway.ErrStarting
	case strings.HasPrefix(code, "AUTH_"):
		return errors.New("OpenClaw's gateway did not accept our token. Put the one that `openclaw gateway auth-token --show` prints in config.json, as OpenClaw's apiKey.")
	case code == "PROTOCOL_MISMATCH":
		return fmt.Errorf("OpenClaw's gateway does not speak version %d of its protocol. Update OpenClaw and linco-tray.", protocol)
	case err != nil:
		return err
	case scopes.Exists() && !slices.Contains(wire.Strings(scopes), "operator.admin"):
		return errors.New("OpenClaw's gateway would not let us answer its approvals. It must run on this computer, with a gatewayUrl on 127.0.0.1.")
	}
	return server.Program.Supports(c.hello.Get("server.version").Str)
}

func (c *client) read(handle func(event string, payload gjson.Result)) {
	defer c.Close()
	c.ws.SetReadLimit(stdio.MaxLine)
	for {
		_ = c.ws.SetReadDeadline(time.Now().Add(silence))
		_, data, err := c.ws.ReadMessage()
		if err != nil {
			c.end(errLost)
			return
		}
		switch frame := gjson.ParseBytes(data); frame.Get("type").Str {
		case "res":
			c.calls.Reply(frame.Get("id").Str, frame)
		case "event":
			handle(frame.Get("event").Str, frame.Get("payload"))
		}
	}
}

func (c *client) call(ctx context.Context, method string, params object) (gjson.Result, error) {
	reply, err := c.calls.Do(ctx, c, func(id string) error {
		c.writing.Lock()
		defer c.writing.Unlock()
		_ = c.ws.SetWriteDeadline(time.Now().Add(silence))
		if c.ws.WriteJSON(object{"type": "req", "id": id, "method": method, "params": params}) != nil {
			c.end(errLost)
			c.Close()
		}
		return nil // a lost connection ends the wait
	})
	if err == nil && !reply.Get("ok").Bool() {
		err = refusal{reply.Get("error")}
	}
	return reply.Get("payload"), err
}

func (c *client) Done() <-chan struct{} { return c.life.Done() }

func (c *client) Err() error { return context.Cause(c.life) }

func (c *client) Close() {
	c.end(errors.New("OpenClaw was stopped."))
	_ = c.ws.Close()
}
