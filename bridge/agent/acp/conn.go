package acp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/agent/workspace"
)

// The protocol's error codes.
const (
	authRequired     = -32000
	resourceNotFound = -32002
	internalError    = -32603
)

// launch starts the agent on the library's plain connection: its typed client lacks session/set_model.
func (s *session) launch(ctx context.Context, chatDir string) error {
	cmd, err := s.program.Command(ctx, s.preset.args...)
	if err != nil {
		return err
	}
	if err := s.openSandbox(cmd, chatDir); err != nil {
		return err
	}
	cmd.Dir, s.instructions, s.cleanUp = s.opts.Dir, s.opts.Instructions, func() {}
	if s.preset.prepare != nil {
		if s.instructions, err = s.preset.prepare(ctx, s, cmd); err != nil {
			err = s.program.OrTooOld(ctx, err)
		}
	}
	// Updates bypass the library, which drops unknown kinds and hangs up when 1024 of them are waiting.
	toLibrary, fromAgent := io.Pipe()
	if err == nil {
		s.Conn, err = s.program.Start(cmd, stdio.Handler{Line: func(line []byte) {
			if gjson.GetBytes(line, "method").Str == sdk.ClientMethodSessionUpdate {
				s.update(gjson.GetBytes(line, "params.update"))
			} else if line[0] == '{' {
				_, _ = fromAgent.Write(append(bytes.Clone(line), '\n'))
			}
		}})
	}
	if err != nil {
		s.cleanUp()
		s.sandbox.Close()
		return err
	}
	s.rpc = sdk.NewConnection(s.serve, input{s.Conn}, toLibrary)
	s.rpc.SetLogger(slog.New(slog.DiscardHandler)) // it would log the conversation
	go func() {
		select {
		case <-s.Done():
		case <-s.rpc.Done():
		}
		_ = fromAgent.Close()
		s.Close()
	}()
	return nil
}

func (s *session) Close() {
	s.requests.Close()
	s.Conn.Close()
	s.cleanUp()
	s.sandbox.Close()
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

// serve answers the agent's requests. We offer no reading and no terminal, though some agents try them anyway.
func (s *session) serve(ctx context.Context, method string, raw json.RawMessage) (any, *sdk.RequestError) {
	switch params := gjson.ParseBytes(raw); {
	case method == sdk.ClientMethodSessionRequestPermission:
		return sdk.RequestPermissionResponse{Outcome: s.permit(ctx, params)}, nil
	case method == sdk.ClientMethodFsWriteTextFile && s.preset.handsOverWrites:
		ctx, done := s.requests.Open(ctx, "write")
		defer done()
		if err := s.approved.write(ctx, s.sandbox.Around(s.host), s.opts.Dir, workspace.Abs(s.opts.Dir, params.Get("path").Str), params.Get("content").Str); err != nil {
			return nil, &sdk.RequestError{Code: internalError, Message: err.Error()}
		}
		return sdk.WriteTextFileResponse{}, nil
	}
	return nil, sdk.NewMethodNotFound(method)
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

func (s *session) call(ctx context.Context, method string, params any) (gjson.Result, error) {
	result, err := sdk.SendRequest[json.RawMessage](s.rpc, ctx, method, params)
	if err == nil {
		return gjson.ParseBytes(result), nil
	}
	select {
	case <-ctx.Done():
		return gjson.Result{}, ctx.Err()
	case <-s.rpc.Done():
		<-s.Done()
		return gjson.Result{}, s.Err()
	case <-s.Done():
		return gjson.Result{}, s.Err()
	default:
	}
	if failure, ok := errors.AsType[*sdk.RequestError](err); ok {
		reason, data := failure.Message, gjson.ParseBytes(failure.Data)
		if details := cmp.Or(data.Get("details").Str, data.Get("message").Str, data.Str); details != "" {
			reason += ": " + details
		}
		reason = strings.TrimPrefix(reason, "Internal error: ") // the protocol's name for any other failure
		err = refusal{s.program.Label, s.preset.signIn, reason, failure.Code}
	}
	return gjson.Result{}, err
}
