// Package claude drives Claude Code through its stream-json mode, one process for each conversation,
// and reads the transcripts that it saves.
package claude

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
)

const (
	label = "Claude Code"
	// oldest is the first version that can be told to leave `@path` alone. Earlier ones read any file that a message names.
	oldest    = "2.1.248"
	loginHint = "Run `claude auth login` at the computer."
)

type claude struct {
	cfg     agent.Config
	sys     agent.System
	program stdio.Program
	root    bool // Claude Code refuses its own bypass to root
}

var (
	_ agent.ModelLister = (*claude)(nil)
	_ agent.Library     = (*claude)(nil)
)

// New returns the adapter.
func New(cfg agent.Config, sys agent.System) agent.Agent {
	return &claude{cfg: cfg, sys: sys, root: os.Geteuid() == 0, program: stdio.Program{
		Runner: sys.Runner, Label: label, Bin: cmp.Or(cfg.Bin, "claude"), Env: cfg.Env,
		Dir:     sys.Home, // our own working folder may be a project that nobody trusts
		Install: "npm install -g @anthropic-ai/claude-code", Oldest: oldest,
	}}
}

func (c *claude) Info() agent.Info {
	return agent.Info{Name: cmp.Or(c.cfg.Name, "claude"), Label: label, Program: c.program.Bin, Images: true}
}

func (c *claude) Check(ctx context.Context) (string, error) {
	version, err := c.program.Version(ctx)
	if err != nil {
		return version, err
	}
	out, err := c.program.Output(ctx, "auth", "status")
	if gjson.GetBytes(out, "loggedIn").Type == gjson.False {
		return version, errors.New(label + " is not logged in. " + loginHint)
	}
	return version, err
}

// Models lists Claude Code's aliases, which always mean the latest of their family.
func (c *claude) Models(context.Context, string) (agent.Models, error) {
	settings, _ := readSettings(filepath.Join(c.configDir(), "settings.json"))
	return agent.Models{
		Models: []agent.Choice{
			{ID: "sonnet", Label: "Sonnet"},
			{ID: "opus", Label: "Opus"},
			{ID: "opus[1m]", Label: "Opus (1M context)"},
			{ID: "haiku", Label: "Haiku"},
			{ID: "fable", Label: "Fable"},
		},
		Efforts: []agent.Choice{
			{ID: "low", Label: "Low"},
			{ID: "medium", Label: "Medium"},
			{ID: "high", Label: "High"},
			{ID: "xhigh", Label: "Extra high"},
			{ID: "max", Label: "Max"},
		},
		DefaultModel:  c.usualModel("", false),
		DefaultEffort: gjson.Get(settings, "effortLevel").Str,
		AnyModel:      true,
	}, nil
}

// usualModel is the model that the user's own set-up names, if any.
func (c *claude) usualModel(dir string, trusted bool) string {
	files := []string{filepath.Join(c.configDir(), "settings.json")}
	if trusted {
		files = append(files, filepath.Join(dir, ".claude", "settings.json"), filepath.Join(dir, ".claude", "settings.local.json"))
	}
	variable, setting := c.env("ANTHROPIC_MODEL"), ""
	for _, file := range files {
		text, _ := readSettings(file)
		variable, setting = cmp.Or(gjson.Get(text, "env.ANTHROPIC_MODEL").Str, variable), cmp.Or(gjson.Get(text, "model").Str, setting)
	}
	if model := cmp.Or(variable, setting); plain(model, modelPunctuation) {
		return model
	}
	return ""
}

// env reads a variable as Claude Code will see it.
func (c *claude) env(name string) string {
	return stdio.Getenv(c.program.Environ(context.Background()), name)
}

func (c *claude) configDir() string {
	return cmp.Or(c.env("CLAUDE_CONFIG_DIR"), filepath.Join(c.sys.Home, ".claude"))
}
