// Package acp drives any agent that speaks the Agent Client Protocol, with one process for each chat.
package acp

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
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
	model, effort := s.choices.selectors()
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
