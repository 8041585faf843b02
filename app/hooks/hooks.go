// Package hooks brings the requests and turns of agents that the user started in a terminal to the app.
// It installs a hook in each agent's own settings, and is that hook.
package hooks

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/claude"
	"linco-tray/bridge/agent/codex"
	"linco-tray/bridge/approval"
)

// Agent is a program that has hooks.
type Agent struct {
	Name, Label string
	// HoldsDialog is set if the agent shows its own dialog only once the hook has returned, which bounds the hook's wait.
	HoldsDialog bool
	// ReviewsHooks is set if it runs a hook only once the user has trusted it there.
	ReviewsHooks bool

	dirVariable, file string
	events            []string // those that bring its requests and answers; progressEvents come after them
	prompt            func(call gjson.Result, dir string) prompt
	look              func(Report) activity
	// halts is set if a hook can end its turn. Otherwise a hook can only refuse each step, and tell the model to stop.
	halts bool
	// modes gives those of its modes that allow more than manual. Codex has none: it does not tell a hook its sandbox.
	modes map[string]approval.Mode
	// entryVariable, if set, is "cli" where a person may be at the terminal. A script must not wait for one, and other
	// programs run the hooks in the agent's settings too.
	entryVariable   string
	projectVariable string // names the project, where that is not the working folder
	offSwitch       string // the setting that turns all hooks off
	takesBOM        bool
	takesArgs       bool // a hook may be a program with arguments, which needs no shell
}

// activity is what an agent's own files tell of a session.
type activity struct {
	open, working bool
	failure       string // why its turn failed, where no hook tells that
}

// The events that we hook.
const (
	permissionRequest = "PermissionRequest"
	stop              = "Stop"
	stopFailure       = "StopFailure"
	sessionStart      = "SessionStart"
	sessionEnd        = "SessionEnd"
	promptSubmit      = "UserPromptSubmit"
	preToolUse        = "PreToolUse"
)

// taskReport is our name for a prompt that no person typed: Claude Code's news of work in the background.
const taskReport = "TaskReport"

// progressEvents tell what a session is doing. Requests and answers work without them.
var progressEvents = []string{sessionStart, promptSubmit, preToolUse, sessionEnd}

func (a Agent) allEvents() []string { return slices.Concat(a.events, progressEvents) }

// Agents lists them.
func Agents() []Agent {
	return []Agent{{
		Name: "claude", Label: "Claude Code", dirVariable: "CLAUDE_CONFIG_DIR", file: "settings.json", events: []string{permissionRequest, stop, stopFailure},
		entryVariable: "CLAUDE_CODE_ENTRYPOINT", projectVariable: "CLAUDE_PROJECT_DIR", offSwitch: "disableAllHooks", takesBOM: true, takesArgs: true,
		modes: map[string]approval.Mode{"auto": approval.Auto, bypass: approval.Yolo}, halts: true,
		look: func(r Report) (a activity) {
			a.open, a.working = claude.Activity(r.Dir, r.Session.ID)
			return a
		},
		prompt: func(call gjson.Result, dir string) prompt {
			home, _ := os.UserHomeDir()
			return claude.NewPrompt(call, home, dir)
		},
	}, {
		Name: "codex", Label: "Codex", dirVariable: "CODEX_HOME", file: "hooks.json", events: []string{permissionRequest, stop},
		HoldsDialog: true, ReviewsHooks: true,
		look: func(r Report) (a activity) {
			a.open, a.working, a.failure = codex.Activity(r.Dir, r.Session.ID, r.Transcript, r.Turn)
			return a
		},
		prompt: func(call gjson.Result, _ string) prompt { return codex.Prompt(call) },
	}}
}

func find(name string) (Agent, bool) {
	for _, a := range Agents() {
		if a.Name == name {
			return a, true
		}
	}
	return Agent{}, false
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

func (a Agent) attended() bool { return a.entryVariable == "" || os.Getenv(a.entryVariable) == "cli" }
