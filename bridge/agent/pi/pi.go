// Package pi drives the Pi coding agent in RPC mode. Pi has no approvals of its own, so an extension of ours is its gate.
package pi

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/workspace"
)

const (
	label  = "Pi"
	signIn = "run `pi` and use /login"
)

//go:embed extension.js
var extension []byte

type object = map[string]any

type pi struct {
	cfg     agent.Config
	sys     agent.System
	program stdio.Program
	recent  atomic.Bool // its version has passed
}

// New returns the adapter.
func New(cfg agent.Config, sys agent.System) agent.Agent {
	return &pi{cfg: cfg, sys: sys, program: stdio.Program{
		Runner: sys.Runner, Label: label, Bin: cmp.Or(cfg.Bin, "pi"), Env: cfg.Env,
		Install: "npm install -g @earendil-works/pi-coding-agent", Oldest: "1.1.0",
	}}
}

func (a *pi) Info() agent.Info {
	return agent.Info{Name: cmp.Or(a.cfg.Name, "pi"), Label: label, Program: a.program.Bin, Images: true}
}

func (a *pi) Check(ctx context.Context) (string, error) {
	version, err := a.program.Version(ctx)
	if a.recent.Store(err == nil); err == nil {
		_, err = a.Models(ctx, "")
	}
	return version, err
}

func (a *pi) Models(ctx context.Context, _ string) (agent.Models, error) {
	s := &session{pi: a, opts: agent.Options{Dir: a.sys.Home}, host: agent.NoHost{}}
	state, err := s.launch(ctx, "--no-session", "--no-mcp")
	if err != nil {
		return agent.Models{}, err
	}
	defer s.Close()
	list := agent.Models{DefaultModel: modelID(state.Get("model")), DefaultEffort: state.Get("thinkingLevel").Str}
	known, err := s.models(ctx)
	for _, m := range known {
		list.Models = append(list.Models, agent.Choice{ID: modelID(m), Label: m.Get("name").Str})
	}
	for level := range strings.FieldsSeq("off minimal low medium high xhigh max") {
		list.Efforts = append(list.Efforts, agent.Choice{ID: level, Label: level})
	}
	return list, err
}

func modelID(model gjson.Result) string { return model.Get("provider").Str + "/" + model.Get("id").Str }

func (a *pi) Start(ctx context.Context, opts agent.Options, host agent.Host) (agent.Session, error) {
	s := &session{pi: a, opts: opts, host: host, id: cmp.Or(opts.Conversation, uuid.NewString())}
	state, err := s.launch(ctx, "--session-id", s.id)
	if err != nil {
		return nil, err
	}
	if opts.Conversation != "" && state.Get("messageCount").Int() == 0 { // Pi starts an empty one under the same id
		err = fmt.Errorf("Pi: %w.", agent.ErrConversationGone)
	} else if _, err = s.models(ctx); err == nil {
		err = s.Configure(ctx, opts.Settings)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// launch starts Pi with our gate and returns its state. If the gate does not load, Pi exits.
func (s *session) launch(ctx context.Context, flags ...string) (gjson.Result, error) {
	// An old Pi starts well, but never says that a turn has ended.
	if !s.recent.Load() {
		if _, err := s.program.Version(ctx); err != nil {
			return gjson.Result{}, err
		}
		s.recent.Store(true)
	}
	// Named by content, so that another version of this program never swaps the file under a running Pi.
	gate := filepath.Join(s.sys.Dir, fmt.Sprintf("linco-tray-%.6x.js", sha256.Sum256(extension)))
	if err := workspace.WriteFile(gate, extension); err != nil {
		return gjson.Result{}, err
	}
	trust := "--no-approve"
	if s.opts.Trusted {
		trust = "--approve"
	}
	cmd, err := s.program.Command(ctx, append([]string{"--mode", "rpc", "-e", gate, trust}, flags...)...)
	if err != nil {
		return gjson.Result{}, err
	}
	if err := s.openSandbox(cmd.Env); err != nil {
		return gjson.Result{}, err
	}
	setup, _ := json.Marshal(object{"instructions": s.opts.Instructions, "tools": s.opts.Tools, "watchEdits": s.opts.Edits != nil})
	cmd.Dir, cmd.Env = s.opts.Dir, append(cmd.Env, "LINCO_PI_SETUP="+string(setup))
	started := make(chan struct{})
	s.Conn, err = s.program.Start(cmd, stdio.Handler{Line: func(line []byte) {
		<-started
		s.handle(gjson.ParseBytes(line))
	}})
	close(started)
	if err != nil {
		s.sandbox.Close()
		return gjson.Result{}, err
	}
	go func() {
		<-s.Done()
		s.requests.Close()
		s.sandbox.Close()
	}()
	state, err := s.call(ctx, "get_state", object{})
	if err != nil {
		s.Close()
	}
	return state, err
}

func (s *session) models(ctx context.Context) ([]gjson.Result, error) {
	list, err := s.call(ctx, "get_available_models", object{})
	known := list.Get("models").Array()
	if err == nil && len(known) == 0 {
		err = errors.New("Pi is not logged in to any model. To log in, " + signIn + " on the computer.")
	}
	return known, err
}
