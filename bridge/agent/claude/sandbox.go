package claude

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/jsonedit"
	"linco-tray/bridge/sandbox"
)

// networkTool is how Claude Code's own sandbox asks about a host.
const networkTool = "SandboxNetworkAccess"

// confinement is how a session's commands are confined in auto mode: by Claude Code's own sandbox on macOS and wherever
// the user has turned it on, and otherwise by ours. On Linux its own gives each command a separate network, so that
// no later command reaches a dev server, and `git worktree add` fails in it.
type confinement struct {
	process *process
	host    agent.Host
	grants  func() approval.Grants

	ours *sandbox.Sandbox
	auto atomic.Bool

	// The handshake sets these.
	own      bool
	excluded bool // the user's settings exempt some commands from its own, and ours cannot take that back

	mu      sync.Mutex // held while its own is set up
	applied string     // the settings that it has from us
}

// Unconfined implements agent.Confiner.
func (*claude) Unconfined() error { return sandbox.Unavailable() }

// open makes our stand-in the shell of Claude Code's commands, and adds what it must know of that to its instructions.
func (c *confinement) open(cmd *exec.Cmd, sys agent.System, opts *agent.Options) (err error) {
	c.auto.Store(opts.Mode == approval.Auto)
	if c.ours, err = sandbox.Open(sys, *opts, c.host, cmd.Env); c.ours == nil {
		return err
	}
	context.AfterFunc(c.process.ctx, c.ours.Close)
	if c.own = runtime.GOOS == "darwin"; c.own {
		return nil
	}
	shell, err := c.ours.Shell(stdio.Getenv(cmd.Env, "CLAUDE_CODE_SHELL"), stdio.Getenv(cmd.Env, "SHELL"))
	// It has each command note its last folder in a temporary file, which both sides of the sandbox must see.
	cmd.Env = append(cmd.Env, "CLAUDE_CODE_SHELL="+shell, "CLAUDE_CODE_TMPDIR="+c.ours.Temp())
	opts.Instructions = strings.TrimSpace(opts.Instructions + "\n\n" + sandbox.Instructions)
	return err
}

// choose looks at the user's settings, once Claude Code has read them.
func (c *confinement) choose(ctx context.Context) {
	if c.ours != nil {
		settings, err := c.process.request(ctx, "get_settings", object{})
		c.own = c.own || settings.Get("effective.sandbox.enabled").Bool() && sandbox.HasBubblewrap() && c.ours.Find("socat") != "" // its own needs both
		c.excluded = c.own && (err != nil || settings.Get("effective.sandbox.excludedCommands.0").Exists())
	}
}

func (c *confinement) configure(ctx context.Context, mode approval.Mode) error {
	c.ours.Configure(mode)
	if c.auto.Store(mode == approval.Auto); mode == approval.Auto {
		return nil // each command turns it on, with the rules of that moment
	}
	return c.setOwn(ctx, false)
}

// setOwn puts Claude Code's own sandbox under our rules, or leaves it to the user's settings again.
func (c *confinement) setOwn(ctx context.Context, on bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.own || !on && c.applied == "" {
		return nil
	}
	settings, applied := object{"autoAllowBashIfSandboxed": false}, ""
	if on {
		rules := c.ours.Rules()
		// It blocks Unix sockets by itself, and reaches its proxy through one.
		rules.Hidden = slices.DeleteFunc(rules.Hidden, func(path string) bool {
			info, err := os.Stat(path)
			return err != nil || info.Mode()&os.ModeSocket != 0
		})
		settings = object{
			"enabled": true, "failIfUnavailable": true, "autoAllowBashIfSandboxed": false, "allowUnsandboxedCommands": true,
			"network": object{"allowLocalBinding": true, "allowAllUnixSockets": false},
			"filesystem": object{
				"allowWrite": rules.Writable, "denyWrite": append([]string{}, rules.ReadOnly...),
				"denyRead": append([]string{}, rules.Hidden...), "allowRead": []string{c.ours.Scripts()},
			},
		}
		applied = fmt.Sprint(settings)
	}
	if applied == c.applied {
		return nil
	}
	_, err := c.process.request(ctx, "apply_flag_settings", object{"settings": object{"sandbox": settings}})
	if err == nil {
		c.applied = applied
	}
	return err
}

// required reports whether every command has to reach us, also one that the user's rules or Claude Code would allow.
func (c *confinement) required() bool {
	return c.auto.Load() && c.ours != nil && sandbox.Unavailable() == nil
}

// decideCommand asks about a command, and has it run on the side of the sandbox that the answer says.
func (c *confinement) decideCommand(ctx context.Context, r approval.Request, input gjson.Result) object {
	box := c.ours
	if c.excluded || r.Tool == "PowerShell" {
		box, r.Unsandboxed = nil, r.Unsandboxed || c.required()
	}
	answer := box.Around(c.host).Ask(ctx, r)
	var changes object
	switch {
	case !answer.Allowed():
	case answer.Confined && !c.own:
		changes = object{"command": sandbox.Guarded(r.Command)}
	case answer.Confined:
		if err := c.setOwn(ctx, true); err != nil {
			answer = approval.Answer{Verdict: approval.Deny, Reason: "The sandbox could not be turned on. " + err.Error()}
		}
	case c.own && c.required():
		changes = object{"dangerouslyDisableSandbox": true}
	}
	if !answer.Allowed() {
		return object{"behavior": "deny", "message": wording.Refusal(answer)}
	}
	if changes == nil {
		return object{"behavior": "allow"}
	}
	changed, _ := jsonedit.Merge([]byte(input.Raw), changes) // it fails only for what cannot be encoded
	return object{"behavior": "allow", "updatedInput": json.RawMessage(changed)}
}

// decideHost answers for Claude Code's own sandbox, which remembers a yes until it ends.
func (c *confinement) decideHost(ctx context.Context, input gjson.Result) object {
	r := sandbox.HostRequest(strings.ToLower(input.Get("host").Str))
	r.Detail = "A command in the sandbox wants to connect to this host. Allowed once, it can be reached until the agent next stops."
	if slices.Contains(c.grants().Hosts, r.Host) {
		return object{"behavior": "allow"}
	}
	return decision(r, input, c.host.Ask(ctx, r))
}
