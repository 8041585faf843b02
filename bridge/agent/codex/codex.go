// Package codex drives OpenAI's Codex through `codex app-server`, with one process for each chat.
package codex

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
)

const (
	label  = "Codex"
	signIn = "run `codex login`"
)

type object = map[string]any

type codex struct {
	cfg     agent.Config
	sys     agent.System
	program stdio.Program
}

// New returns the adapter.
func New(cfg agent.Config, sys agent.System) agent.Agent {
	return &codex{cfg: cfg, sys: sys, program: stdio.Program{
		Runner: sys.Runner, Label: label, Bin: cmp.Or(cfg.Bin, "codex"), Env: cfg.Env,
		Install: "npm install -g @openai/codex", Oldest: "0.177.0",
	}}
}

func (a *codex) Info() agent.Info {
	return agent.Info{Name: cmp.Or(a.cfg.Name, "codex"), Label: label, Program: a.program.Bin, Images: true, NoReasons: true}
}

func (a *codex) Check(ctx context.Context) (string, error) {
	version, err := a.program.Version(ctx)
	if err != nil {
		return version, err
	}
	srv, err := a.connect(ctx)
	if err != nil {
		return version, err
	}
	defer srv.Close()
	return version, srv.loggedIn(ctx)
}

func (a *codex) Models(ctx context.Context, _ string) (agent.Models, error) {
	srv, err := a.connect(ctx)
	if err != nil {
		return agent.Models{}, err
	}
	defer srv.Close()
	config, err := srv.call(ctx, "config/read", object{})
	if err != nil {
		return agent.Models{}, err
	}
	known, err := srv.models(ctx)
	if err != nil {
		return agent.Models{}, err
	}
	list := agent.Models{AnyModel: true}
	list.DefaultModel, list.DefaultEffort = defaults(config.Get("config"), known, "")
	for _, m := range known {
		list.Models = append(list.Models, agent.Choice{ID: m.Get("model").Str, Label: m.Get("displayName").Str, Description: m.Get("description").Str})
		for _, e := range m.Get("supportedReasoningEfforts").Array() {
			id := e.Get("reasoningEffort").Str
			if !slices.ContainsFunc(list.Efforts, func(c agent.Choice) bool { return c.ID == id }) {
				list.Efforts = append(list.Efforts, agent.Choice{ID: id, Label: id, Description: e.Get("description").Str})
			}
		}
	}
	return list, nil
}

// defaults returns the model, which is Codex's own choice unless one is given, and the effort that Codex would give it.
func defaults(config gjson.Result, known []gjson.Result, chosen string) (model, effort string) {
	model, effort = cmp.Or(chosen, config.Get("model").Str), config.Get("model_reasoning_effort").Str
	for _, m := range known {
		if m.Get("model").Str == model || model == "" && m.Get("isDefault").Bool() {
			return m.Get("model").Str, cmp.Or(effort, m.Get("defaultReasoningEffort").Str)
		}
	}
	return model, effort
}
