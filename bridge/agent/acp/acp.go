// Package acp drives any agent that speaks the Agent Client Protocol, with one process for each chat.
package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/paths"
)

type adapter struct {
	cfg     agent.Config
	sys     agent.System
	preset  preset
	program stdio.Program
	listed  atomic.Pointer[listing]
}

// listingLife spares a person who lists the models and then chooses one a second start, which takes seconds.
const listingLife = time.Minute

type listing struct {
	agent.Models
	at time.Time
}

// New returns the adapter: a preset for "opencode", "gemini" or "hermes-acp", and otherwise for the command in cfg.
func New(cfg agent.Config, sys agent.System) agent.Agent {
	p := presetFor(cfg.Name)
	if len(cfg.Args) > 0 {
		p.args = cfg.Args
	}
	return &adapter{cfg: cfg, sys: sys, preset: p, program: stdio.Program{
		Runner: sys.Runner, Label: p.label, Bin: cmp.Or(cfg.Bin, p.bin), Env: cfg.Env, Install: p.install, Oldest: p.oldest,
	}}
}

func (a *adapter) Info() agent.Info {
	return agent.Info{Name: a.cfg.Name, Label: a.program.Label, Program: a.program.Bin, Images: true, NoReasons: true, Unasked: a.preset.unasked}
}

// Check opens a conversation, because only then does an agent say that it is logged out.
func (a *adapter) Check(ctx context.Context) (string, error) {
	s, err := a.start(ctx, agent.Options{Dir: a.sys.Home}, agent.NoHost{})
	if err == nil {
		s.discard(ctx)
	}
	return s.hello.Get("agentInfo.version").Str, err
}

func (a *adapter) Models(ctx context.Context, _ string) (agent.Models, error) {
	if l := a.listed.Load(); l != nil && time.Since(l.at) < listingLife {
		return l.Models, nil
	}
	s, err := a.start(ctx, agent.Options{Dir: a.sys.Home}, agent.NoHost{})
	if err != nil {
		return agent.Models{}, err
	}
	defer s.discard(ctx)
	model, effort := s.selectors()
	if len(model.choices) == 0 {
		return agent.Models{}, fmt.Errorf("%s offers no choice of model here. Choose one in its own settings.", a.program.Label)
	}
	list := agent.Models{Models: model.choices, DefaultModel: model.current, Efforts: effort.choices, DefaultEffort: effort.current}
	a.listed.Store(&listing{list, time.Now()})
	return list, nil
}

func (a *adapter) Start(ctx context.Context, opts agent.Options, host agent.Host) (agent.Session, error) {
	// ACP cannot pass on trust. What the home folder holds is the user's own.
	if a.preset.prepare == nil && !opts.Trusted && !paths.SameFile(opts.Dir, a.sys.Home) {
		return nil, fmt.Errorf("%s might run what this folder's settings say, and cannot be told not to. To use it here, trust the folder on the computer: in the tray, or with `linco-tray trust`.", a.program.Label)
	}
	s, err := a.start(ctx, opts, host)
	if err != nil {
		return nil, s.orSandboxed(err)
	}
	if a.preset.noCompaction {
		return s, nil
	}
	return compactor{s}, nil
}

// start returns the session with an error too, for what it has learnt.
func (a *adapter) start(ctx context.Context, opts agent.Options, host agent.Host) (*session, error) {
	chatDir := opts.RuntimeDir
	if !a.cfg.AddRuntimeDir {
		opts.RuntimeDir = "" // it is only ever used to let the agent in
	}
	s := &session{adapter: a, opts: opts, host: host, steps: map[string]*step{}, muted: true}
	s.commands.known, s.commands.reports = make(chan struct{}), a.preset.reports
	if err := s.launch(ctx, chatDir); err != nil {
		return s, err
	}
	err := s.open(ctx)
	if err == nil {
		err = s.applyChoices(ctx, opts.Settings)
	}
	if err != nil {
		s.Close()
	}
	return s, err
}

// discard closes a session that was only a question, and asks the agent not to keep it.
func (s *session) discard(ctx context.Context) {
	if s.can("sessionCapabilities.delete") {
		_, _ = s.call(ctx, sdk.AgentMethodSessionDelete, map[string]any{"sessionId": s.id})
	}
	s.Close()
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
	if r, ok := errors.AsType[refusal](err); ok && s.id != "" && (r.notFound() || s.unlisted(ctx)) {
		return s.gone()
	}
	if err != nil {
		return err
	}
	s.id = cmp.Or(s.id, sdk.SessionId(opened.Get("sessionId").Str))
	s.mu.Lock()
	s.options, s.models = opened.Get("configOptions"), opened.Get("models")
	s.model = s.models.Get("currentModelId").Str
	s.mu.Unlock()
	return s.askingMode(ctx, opened.Get("modes"))
}

// unlisted reports whether the agent can list its conversations, and ours is not among them.
func (s *session) unlisted(ctx context.Context) bool {
	for params := (map[string]any{"cwd": s.opts.Dir}); s.can("sessionCapabilities.list"); {
		page, err := s.call(ctx, sdk.AgentMethodSessionList, params)
		cursor := page.Get("nextCursor").Str
		if err != nil || cursor == params["cursor"] || slices.Contains(wire.Strings(page.Get("sessions.#.sessionId")), string(s.id)) {
			return false
		}
		if cursor == "" {
			return true
		}
		params["cursor"] = cursor
	}
	return false
}

func (s *session) gone() error {
	return fmt.Errorf("%s: %w.", s.program.Label, agent.ErrConversationGone)
}

func (s *session) can(capability string) bool {
	c := s.hello.Get("agentCapabilities." + capability)
	return c.Bool() || c.IsObject()
}

func (s *session) resumable() bool {
	return s.can("loadSession") || s.can("sessionCapabilities.resume")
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
