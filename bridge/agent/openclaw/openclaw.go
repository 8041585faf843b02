// Package openclaw drives OpenClaw through its gateway's WebSocket, with one connection for each chat.
package openclaw

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/titanous/json5"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/gateway"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/event"
	"linco-tray/bridge/loopback"
)

const (
	label  = "OpenClaw"
	signIn = "run `openclaw onboard`"
)

type object = map[string]any

type openclaw struct {
	cfg     agent.Config
	sys     agent.System
	program stdio.Program
	keeper  gateway.Keeper
	ownKey  func() string // for a gateway of ours whose settings have none
}

// New returns the adapter.
func New(cfg agent.Config, sys agent.System) agent.Agent {
	return &openclaw{cfg: cfg, sys: sys, ownKey: sync.OnceValue(rand.Text), program: stdio.Program{
		Runner: sys.Runner, Label: label, Bin: cmp.Or(cfg.Bin, "openclaw"), Env: cfg.Env, Dir: sys.Home,
		Install: "npm install -g openclaw", Oldest: "2026.9.0",
	}}
}

func (a *openclaw) Info() agent.Info {
	return agent.Info{
		Name: cmp.Or(a.cfg.Name, "openclaw"), Label: label, Program: a.program.Bin, Images: true, NoReasons: true,
		// Its only stricter mode also refuses every command, and a gate on edits would be a plugin in the user's own gateway.
		Unasked: "edits the project and uses every tool but the shell",
	}
}

// locate finds the gateway's address and secret: in our settings, or else where OpenClaw's own commands look.
func (a *openclaw) locate(ctx context.Context) (server gateway.Server, secret string, err error) {
	env := a.program.Environ(ctx)
	get := func(name string) string { return stdio.Getenv(env, "OPENCLAW_"+name) }
	state := filepath.Join(a.sys.Home, ".openclaw")
	if profile := get("PROFILE"); profile != "" && profile != "default" {
		state += "-" + profile
	}
	var theirs struct {
		Gateway struct {
			Port int
			Auth struct {
				Mode            string
				Token, Password any // an object refers to a secret store, which we cannot read
			}
		}
	}
	// OpenClaw itself reports a file that is broken.
	data, _ := os.ReadFile(cmp.Or(get("CONFIG_PATH"), filepath.Join(cmp.Or(get("STATE_DIR"), state), "openclaw.json")))
	_ = json5.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &theirs)

	address := cmp.Or(a.cfg.Gateway.URL, "ws://127.0.0.1:"+cmp.Or(get("GATEWAY_PORT"), fmt.Sprint(cmp.Or(theirs.Gateway.Port, 18789))))
	if rest, ok := strings.CutPrefix(address, "http"); ok {
		address = "ws" + rest
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "ws" && u.Scheme != "wss" {
		return server, "", errors.New("OpenClaw's gatewayUrl is not a WebSocket address. Write it like ws://127.0.0.1:18789 in config.json.")
	}
	if err := gateway.Private(label, u); err != nil {
		return server, "", err
	}
	server = gateway.Server{
		Program: a.program, Settings: a.cfg.Gateway, URL: u,
		Args: []string{"gateway", "run", "--port", cmp.Or(u.Port(), "80")}, Env: []string{"OPENCLAW_NO_RESPAWN=1"},
	}
	if secret = a.cfg.Gateway.Key; !loopback.Is(u.Hostname()) { // this computer's secret is not for another
		return server, secret, nil
	}
	saved, variable := theirs.Gateway.Auth.Token, "GATEWAY_TOKEN"
	if auth := theirs.Gateway.Auth; auth.Mode == "password" || auth.Mode == "" && saved == nil && auth.Password != nil {
		saved, variable = auth.Password, "GATEWAY_PASSWORD"
	}
	text, _ := saved.(string)
	if name, ok := strings.CutPrefix(text, "${"); ok {
		text = stdio.Getenv(env, strings.TrimSuffix(name, "}"))
	}
	secret = cmp.Or(secret, text, get(variable), a.ownKey())
	if saved == nil {
		server.Env = append(server.Env, "OPENCLAW_"+variable+"="+secret)
	}
	return server, secret, nil
}

// connect returns a connection to a ready gateway, which stays up until the connection ends.
func (a *openclaw) connect(ctx context.Context, host agent.Host, handle func(string, gjson.Result)) (*client, error) {
	server, secret, err := a.locate(ctx)
	if err != nil {
		return nil, err
	}
	var c *client
	server.Probe = func(ctx context.Context) (err error) {
		c, err = dial(ctx, server, secret, handle)
		return err
	}
	release, err := a.keeper.Use(ctx, server, host)
	if err != nil {
		return nil, err
	}
	go func() {
		<-c.Done()
		release()
	}()
	return c, nil
}

// ask makes one call on a connection of its own.
func (a *openclaw) ask(ctx context.Context, method string, params object) (gjson.Result, error) {
	c, err := a.connect(ctx, agent.NoHost{}, nil)
	if err != nil {
		return gjson.Result{}, err
	}
	defer c.Close()
	return c.call(ctx, method, params)
}

// Check does not start the gateway, which can take a minute.
func (a *openclaw) Check(ctx context.Context) (string, error) {
	server, secret, err := a.locate(ctx)
	if err != nil {
		return "", err
	}
	c, err := dial(ctx, server, secret, nil)
	if err != nil {
		return server.Installed(ctx, err)
	}
	c.Close()
	return c.hello.Get("server.version").Str, nil
}

func (a *openclaw) ProfileWord() string { return "agent" }

func (a *openclaw) Profiles(ctx context.Context) ([]event.Profile, error) {
	list, err := a.ask(ctx, "agents.list", object{})
	var profiles []event.Profile
	for _, p := range list.Get("agents").Array() {
		id := p.Get("id").Str
		profiles = append(profiles, event.Profile{
			ID: id, Model: p.Get("model.primary").Str, Workspace: p.Get("workspace").Str, Default: id == list.Get("defaultId").Str,
		})
	}
	return profiles, err
}

func (a *openclaw) Models(ctx context.Context, profile string) (agent.Models, error) {
	known, err := a.ask(ctx, "models.list", forAgent(profile))
	return models(known), err
}

func forAgent(id string) object {
	if id == "" {
		return object{}
	}
	return object{"agentId": id}
}

func models(known gjson.Result) agent.Models {
	var list agent.Models
	for _, m := range known.Get("models").Array() {
		id := m.Get("provider").Str + "/" + m.Get("id").Str
		list.Models = append(list.Models, agent.Choice{ID: id, Label: m.Get("name").Str})
		if slices.Contains(wire.Strings(m.Get("tags")), "default") {
			list.DefaultModel, list.DefaultEffort = id, m.Get("thinkingDefault").Str
		}
		for _, level := range m.Get("thinkingLevels").Array() {
			if !slices.ContainsFunc(list.Efforts, func(c agent.Choice) bool { return c.ID == level.Get("id").Str }) {
				list.Efforts = append(list.Efforts, agent.Choice{ID: level.Get("id").Str, Label: level.Get("label").Str})
			}
		}
	}
	return list
}
