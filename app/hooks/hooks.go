// Package hooks brings the prompts of agents that the user started in a terminal to the app.
// It installs a hook in each agent's own settings, and is that hook.
package hooks

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/claude"
	"linco-tray/bridge/agent/codex"
	"linco-tray/bridge/approval"
)

// Agent is a program that has hooks.
type Agent struct {
	Name, Label string

	dirVariable, file string
	events            []string
}

// The events that we hook.
const (
	permissionRequest = "PermissionRequest"
	stop              = "Stop"
	stopFailure       = "StopFailure"
)

// Agents lists them.
func Agents() []Agent {
	return []Agent{
		{"claude", "Claude Code", "CLAUDE_CONFIG_DIR", "settings.json", []string{permissionRequest, stop, stopFailure}},
		{"codex", "Codex", "CODEX_HOME", "hooks.json", []string{permissionRequest, stop}},
	}
}

// Dir is the agent's folder of settings.
func (a Agent) Dir() string {
	home, _ := os.UserHomeDir()
	dir, _ := filepath.Abs(cmp.Or(os.Getenv(a.dirVariable), filepath.Join(home, "."+a.Name)))
	return dir
}

// File holds the agent's hooks.
func (a Agent) File() string { return filepath.Join(a.Dir(), a.file) }

// prompt is an agent's request for permission, seen from its hook.
type prompt interface {
	Request() approval.Request
	Decision(approval.Answer) map[string]any
	// Look tells whether the terminal shows its own dialog, and whether the prompt is over there.
	Look() (shown, over bool)
}

func (a Agent) prompt(call gjson.Result) prompt {
	if a.Name == "codex" {
		return codex.Prompt(call)
	}
	home, _ := os.UserHomeDir()
	return claude.NewPrompt(call, home, a.Dir())
}

// attended reports whether a person may be at the agent's terminal. A script that runs `claude -p` must not wait for one,
// and other programs run the hooks in Claude Code's settings too.
func (a Agent) attended() bool {
	return a.Name != "claude" || os.Getenv("CLAUDE_CODE_ENTRYPOINT") == "cli"
}
