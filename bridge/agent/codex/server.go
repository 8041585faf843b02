package codex

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wording"
)

// server is a running app server. It speaks JSON-RPC without the "jsonrpc" member, and both sides send requests.
type server struct {
	*stdio.Conn
	calls inflight.Calls
	home  string // CODEX_HOME
	login string // its kind, such as "chatgpt" or "apiKey"
}

// refusal is an error reply. Codex gives nearly all of them one code, so only the text tells them apart.
type refusal string

func (r refusal) Error() string { return "Codex refused: " + wording.Reason(string(r)) + "." }

func refused(err error, texts ...string) bool {
	var r refusal
	if errors.As(err, &r) {
		for _, text := range texts {
			if strings.Contains(string(r), text) {
				return true
			}
		}
	}
	return false
}

// connect starts a server that only answers our questions.
func (a *codex) connect(ctx context.Context) (*server, error) {
	srv := &server{}
	return srv, a.launch(ctx, srv, func(gjson.Result) {})
}

// launch starts srv and passes its notifications and requests to handle, in order.
func (a *codex) launch(ctx context.Context, srv *server, handle func(gjson.Result), flags ...string) error {
	cmd, err := a.program.Command(ctx, append([]string{"app-server"}, flags...)...)
	if err != nil {
		return err
	}
	cmd.Dir = a.sys.Home // not the project, whose settings must wait for trust
	cmd.Env = stdio.DirectLoopback(cmd.Env)
	started := make(chan struct{})
	srv.Conn, err = a.program.Start(cmd, stdio.Handler{Line: func(line []byte) {
		<-started
		if message := gjson.ParseBytes(line); message.Get("method").Exists() {
			handle(message)
		} else {
			srv.calls.Reply(message.Get("id").Str, message)
		}
	}})
	close(started)
	if err != nil {
		return err
	}
	if err = a.greet(ctx, srv); err != nil {
		srv.Close()
	}
	return err
}

func (a *codex) greet(ctx context.Context, srv *server) error {
	hello, err := srv.call(ctx, "initialize", object{
		"clientInfo": object{"name": "linco-tray", "version": "1"},
		"capabilities": object{"experimentalApi": true, "optOutNotificationMethods": []string{
			"item/commandExecution/outputDelta", "item/fileChange/patchUpdated", "turn/diff/updated",
		}},
	})
	if err != nil {
		return a.program.OrTooOld(ctx, err)
	}
	srv.home = hello.Get("codexHome").Str
	product, _, _ := strings.Cut(hello.Get("userAgent").Str, " ")
	_, version, _ := strings.Cut(product, "/")
	if err := a.program.Supports(version); err != nil {
		return err
	}
	return srv.Send(ctx, object{"method": "initialized"})
}

func (s *server) call(ctx context.Context, method string, params object) (gjson.Result, error) {
	reply, err := s.calls.Do(ctx, s, func(id string) error {
		return s.Send(ctx, object{"id": id, "method": method, "params": params})
	})
	if failure := reply.Get("error"); failure.Exists() {
		err = refusal(failure.Get("message").Str)
	}
	return reply.Get("result"), err
}

// pages passes a list's entries to take until it returns false. It reports whether it saw the whole list.
func (s *server) pages(ctx context.Context, method string, params object, take func(gjson.Result) bool) (whole bool, err error) {
	for params = maps.Clone(params); ; {
		page, err := s.call(ctx, method, params)
		if err != nil {
			return false, err
		}
		entries, cursor := page.Get("data").Array(), page.Get("nextCursor").Str
		for i, entry := range entries {
			if !take(entry) {
				return i == len(entries)-1 && cursor == "", nil
			}
		}
		if cursor == "" || cursor == params["cursor"] {
			return true, nil
		}
		params["cursor"] = cursor
	}
}

// list returns the first entries of a list.
func (s *server) list(ctx context.Context, method string, params object, limit int) ([]gjson.Result, error) {
	var entries []gjson.Result
	params["limit"] = min(limit, 100)
	_, err := s.pages(ctx, method, params, func(entry gjson.Result) bool {
		entries = append(entries, entry)
		return len(entries) < limit
	})
	return entries, err
}

func (s *server) models(ctx context.Context) ([]gjson.Result, error) {
	return s.list(ctx, "model/list", object{}, 500)
}

// loggedIn saves a person from waiting through the retries of a request that has no credential.
func (s *server) loggedIn(ctx context.Context) error {
	account, err := s.call(ctx, "account/read", object{})
	s.login = account.Get("account.type").Str
	if err == nil && account.Get("requiresOpenaiAuth").Bool() && !account.Get("account").IsObject() {
		return fmt.Errorf("Codex is not logged in. To log in, %s on the computer.", signIn)
	}
	return err
}
