package acp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/workspace"
)

// start returns the session with an error too, for what it has learnt.
func (a *adapter) start(ctx context.Context, opts agent.Options, host agent.Host) (*session, error) {
	chatDir := opts.RuntimeDir
	if !a.cfg.AddRuntimeDir {
		opts.RuntimeDir = "" // it is only ever used to let the agent in
	}
	s := &session{connection: connection{adapter: a}, opts: opts, host: host}
	s.choices.conn = &s.connection
	s.output = output{host: host, place: workspace.PlaceOf(a.cfg, a.sys, opts), edits: opts.Edits, steps: map[string]*step{}, muted: true}
	s.commands.known, s.commands.reports = make(chan struct{}), a.preset.reports
	if err := s.launch(ctx, chatDir); err != nil {
		return s, err
	}
	err := s.open(ctx)
	if err == nil {
		err = s.choices.apply(ctx, opts.Settings)
	}
	if err != nil {
		s.Close()
	}
	return s, err
}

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
	s.approver = approver{adapter: s.adapter, opts: s.opts, host: s.host, sandbox: s.sandbox, output: &s.output}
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
	s.rpc = sdk.NewConnection(s.approver.serve, input{s.Conn}, toLibrary)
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

func (s *session) open(ctx context.Context) (err error) {
	s.hello, err = s.call(ctx, sdk.AgentMethodInitialize, sdk.InitializeRequest{
		ProtocolVersion: sdk.ProtocolVersionNumber, ClientInfo: &sdk.Implementation{Name: "linco-tray", Version: "1"},
		ClientCapabilities: sdk.ClientCapabilities{Fs: sdk.FileSystemCapabilities{WriteTextFile: s.preset.handsOverWrites}},
	})
	if err != nil {
		return s.program.OrTooOld(ctx, err)
	}
	if err := s.program.Supports(s.hello.Get("agentInfo.version").Str); err != nil {
		return err
	}
	if v := s.hello.Get("protocolVersion").Int(); v != sdk.ProtocolVersionNumber {
		return fmt.Errorf("%s speaks version %d of ACP, and linco-tray speaks version %d. Update the older one.", s.program.Label, v, sdk.ProtocolVersionNumber)
	}

	s.id = sdk.SessionId(s.opts.Conversation)
	method, params := sdk.AgentMethodSessionNew, any(sdk.NewSessionRequest{Cwd: s.opts.Dir, McpServers: s.servers()})
	if s.id != "" {
		if !s.resumable() {
			return s.gone()
		}
		// Resuming takes the same fields as loading, and does not replay the history.
		method, params = sdk.AgentMethodSessionLoad, sdk.LoadSessionRequest{SessionId: s.id, Cwd: s.opts.Dir, McpServers: s.servers()}
		if s.can("sessionCapabilities.resume") {
			method = sdk.AgentMethodSessionResume
		}
	}
	opened, err := s.call(ctx, method, params)
	if r, ok := errors.AsType[refusal](err); ok && s.id != "" && (r.notFound() || s.unlisted(ctx, s.opts.Dir)) {
		return s.gone()
	}
	if err != nil {
		return err
	}
	s.id = cmp.Or(s.id, sdk.SessionId(opened.Get("sessionId").Str))
	s.choices.opened(opened)
	return s.choices.askingMode(ctx, opened.Get("modes"))
}

func (s *session) servers() []sdk.McpServer {
	servers := []sdk.McpServer{}
	for _, tool := range s.opts.Tools {
		server := sdk.McpServerStdio{Name: tool.Name, Command: tool.Command, Args: append([]string{}, tool.Args...), Env: []sdk.EnvVariable{}}
		for name, value := range tool.Env {
			server.Env = append(server.Env, sdk.EnvVariable{Name: name, Value: value})
		}
		servers = append(servers, sdk.McpServer{Stdio: &server})
	}
	return servers
}

// discard closes a session that was only a question, and asks the agent not to keep it.
func (s *session) discard(ctx context.Context) {
	if s.can("sessionCapabilities.delete") {
		_, _ = s.call(ctx, sdk.AgentMethodSessionDelete, map[string]any{"sessionId": s.id})
	}
	s.Close()
}

func (s *session) Close() {
	s.approver.requests.Close()
	s.Conn.Close()
	s.cleanUp()
	s.sandbox.Close()
}
