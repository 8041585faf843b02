// Package hermes drives Hermes Agent through the runs API of its gateway. It reads Hermes's settings and never writes them.
package hermes

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"sync"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/gateway"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wire"
)

const (
	label  = "Hermes"
	signIn = "run `hermes setup`"
)

type object = map[string]any

type hermes struct {
	cfg     agent.Config
	sys     agent.System
	program stdio.Program
	ownKey  func() string // for a gateway of ours whose settings have none

	mu      sync.Mutex
	keepers map[string]*gateway.Keeper // by address
}

// New returns the adapter.
func New(cfg agent.Config, sys agent.System) agent.Agent {
	return &hermes{
		cfg: cfg, sys: sys, ownKey: sync.OnceValue(rand.Text), keepers: map[string]*gateway.Keeper{},
		program: stdio.Program{Runner: sys.Runner, Label: label, Bin: cmp.Or(cfg.Bin, "hermes"), Env: cfg.Env, Dir: sys.Home},
	}
}

func (a *hermes) Info() agent.Info {
	return agent.Info{Name: cmp.Or(a.cfg.Name, "hermes"), Label: label, Program: a.program.Bin, NoReasons: true, Unasked: "edits files and runs most commands"}
}

func (a *hermes) keeper(address string) *gateway.Keeper {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.keepers[address] == nil {
		a.keepers[address] = &gateway.Keeper{}
	}
	return a.keepers[address]
}

// connect returns a client of the profile's gateway, which stays up until release is called.
func (a *hermes) connect(ctx context.Context, profile string, host agent.Host) (c *client, release func(), err error) {
	err = a.reach(ctx, profile, func(server gateway.Server, found *client) (err error) {
		c = found
		release, err = a.keeper(server.URL.Host).Use(ctx, server, host)
		return err
	})
	return c, release, err
}

// Check does not start the gateway.
func (a *hermes) Check(ctx context.Context) (version string, err error) {
	err = a.reach(ctx, "", func(server gateway.Server, c *client) (err error) {
		if err = server.Probe(ctx); err != nil {
			version, err = server.Installed(ctx, err)
			return err
		}
		health, _ := c.call(ctx, http.MethodGet, "/health", nil)
		version = cmp.Or(health.Get("version").Str, "gateway at "+server.URL.Host)
		return nil
	})
	return version, err
}

// Models names each as provider/model.
func (a *hermes) Models(ctx context.Context, profile string) (agent.Models, error) {
	c, release, err := a.connect(ctx, profile, agent.NoHost{})
	if err != nil {
		return agent.Models{}, err
	}
	defer release()
	return c.models(ctx)
}

func (c *client) models(ctx context.Context) (agent.Models, error) {
	options, err := c.call(ctx, http.MethodGet, "/api/model/options", nil)
	list := agent.Models{AnyModel: true, DefaultModel: options.Get("model").Str}
	if provider := options.Get("provider").Str; provider != "" && list.DefaultModel != "" {
		list.DefaultModel = provider + "/" + list.DefaultModel
	}
	for _, provider := range options.Get("providers").Array() {
		for _, name := range wire.Strings(provider.Get("models")) {
			list.Models = append(list.Models, agent.Choice{ID: provider.Get("slug").Str + "/" + name, Label: name, Description: provider.Get("name").Str})
		}
	}
	for _, level := range []string{"none", "minimal", "low", "medium", "high", "xhigh"} {
		list.Efforts = append(list.Efforts, agent.Choice{ID: level, Label: level})
	}
	return list, err
}
