// Package agent defines what the bridge needs from a coding agent. Each package below it adapts one program.
//
// Errors are shown to people as they are, so each is a plain sentence that names the cause and the next step.
package agent

import (
	"context"
	"errors"
	"os/exec"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// Agent is one kind of agent. Making one does no I/O. It may also implement the interfaces in optional.go.
type Agent interface {
	Info() Info
	// Check returns the installed version, or an error if the agent is missing, too old or logged out.
	Check(ctx context.Context) (version string, err error)
	// Start opens a conversation. ctx bounds only the start; the session lives until it is closed.
	Start(ctx context.Context, opts Options, host Host) (Session, error)
}

// Info is what is known of an agent without running it.
type Info struct {
	Name    string // as in the config: "claude"
	Label   string // for people: "Claude Code"
	Program string // what must be on PATH for the agent to count as installed; empty if nothing
	Images  bool   // Prompt.Images reach the model
	// NoReasons is set if its protocol has no place for why a request was denied.
	NoReasons bool
	// Unasked is what it changes without a request even in manual mode, as in "edits files". It is empty if nothing.
	Unasked string
}

// Session is one live conversation. The chat runs one Turn at a time; the other methods may be called during it.
type Session interface {
	// Turn sends a prompt and returns when the agent has finished with it, after its last event.
	// When ctx ends it interrupts the agent, ends its commands and returns ctx's error.
	// The chat closes a session whose Turn is still running 2 s after that.
	Turn(ctx context.Context, p Prompt) error
	// Configure applies settings to the live session, or returns ErrRestart. It is called when they change and
	// before every turn. After a nil result for a stricter mode, that mode is in force.
	Configure(ctx context.Context, s Settings) error
	// Done is closed when the session can take no more turns, because it was closed or its program ended.
	Done() <-chan struct{}
	// Close ends the session and all its processes, and makes a running Turn return. It is safe to repeat.
	Close()
}

// ErrRestart is Configure's answer when the settings need a new session on the same conversation.
var ErrRestart = errors.New("the agent must restart to apply these settings")

// ErrConversationGone is wrapped by Start's error when the agent no longer has Options.Conversation.
var ErrConversationGone = errors.New("the agent no longer has this conversation")

// Host is the chat, as a session sees it. Its methods are safe for concurrent use.
type Host interface {
	// Emit passes an event on without waiting for the network. Output between turns is welcome: end it with event.Idle.
	Emit(event.Event)
	// Ask blocks until the request is settled, by a person or by the chat's mode. Ending ctx withdraws it.
	Ask(ctx context.Context, r approval.Request) approval.Answer
}

// Settings are the choices that may change during a conversation. Empty means the agent's default.
type Settings struct {
	Mode          approval.Mode
	Model, Effort string
}

// Options say how to start a session.
type Options struct {
	Settings
	Dir          string // the project folder
	RuntimeDir   string // the chat's own folder, which holds its attachments
	Conversation string // the conversation to resume; empty starts one
	Profile      string // for agents that have Profiles
	Instructions string // to add to the system prompt
	// Trusted lets the folder's own hooks, MCP servers and settings run. Without it, only its instructions and deny rules apply.
	Trusted bool
	// Tools are MCP servers for this session only. They must not change the user's own settings.
	Tools []ToolServer
	// Edits, if set, is told of the agent's file edits.
	Edits EditWatcher
	// Granted, if set, returns what the person has allowed the project at this moment. Read it with Grants.
	Granted func() approval.Grants
}

// Grants returns the hosts and folders that the project's confined commands may use.
func (o Options) Grants() approval.Grants {
	if o.Granted == nil {
		return approval.Grants{}
	}
	return o.Granted()
}

// ToolServer is a stdio MCP server, to be run in Options.Dir. It asks for approval itself, so the agent must not.
type ToolServer struct {
	Name    string
	Command string
	Args    []string
	Env     map[string]string
}

// EditWatcher checks the files that an agent edits. Paths are absolute. Both calls return within a few seconds.
type EditWatcher interface {
	// Before is called, where the agent allows it, just before the files change.
	Before(ctx context.Context, paths []string)
	// After is called once they have changed. A non-empty result should reach the model before its next step.
	After(ctx context.Context, paths []string) string
}

// Prompt is one message for the agent. Text is only ever text: no command or file mention in it may be expanded.
type Prompt struct {
	Text   string
	Images []Image
	// Command, if set, names one of a Commander's commands to run, with Text as its arguments.
	Command string
	// Plan has a Planner change nothing until the person has approved its plan.
	Plan bool
}

// Image is a saved picture for the model.
type Image struct{ Path, MIME string }

// Config is one agent's part of the user's settings. Adapters ignore the fields that are not theirs.
type Config struct {
	Name          string
	Bin           string   // the program; empty means the adapter's usual one
	Args          []string // for an agent that is defined by a command
	Env           map[string]string
	AddRuntimeDir bool // let the agent read Options.RuntimeDir unasked
	NetworkAccess bool // inside the agent's own sandbox
	// These are for an agent that auto mode runs in the sandbox as a whole.
	NoSandbox bool
	StateDirs []string // where it keeps its login and conversations, if not in folders of its name
	Gateway   Gateway
}

// Gateway holds the settings of an agent that is reached through a server of its own.
type Gateway struct {
	URL, Key, Home string
	AutoStart      bool
	PerProfile     bool
	StartTimeoutMs int
	TurnTimeoutMs  int
}

// System is what the app lends to adapters.
type System struct {
	Runner Runner
	Home   string   // the user's home folder
	Dir    string   // a private folder for the adapter's own files; it may not exist yet
	Own    []string // linco-tray's own folders: that of its settings, and that of its data
}

// Runner starts programs so that none outlives its purpose.
type Runner interface {
	// Command finds a program on the user's PATH. The command's Env is set, without our own secrets; append to it.
	// The error wraps exec.ErrNotFound if the program is missing.
	Command(ctx context.Context, program string, args ...string) (*exec.Cmd, error)
	// Environ is the environment that Command gives: that of the user's terminal.
	Environ(ctx context.Context) []string
	// Start starts the command and waits for it in the background, so give it os.Pipe ends, not StdoutPipe.
	Start(cmd *exec.Cmd) (Process, error)
}

// Process is a running program with its descendants. It is an alias so that other packages can declare the same type.
type Process = interface {
	// Done is closed when the program has exited.
	Done() <-chan struct{}
	// Err is how it exited, once Done is closed.
	Err() error
	// Stop asks the program to end, ends the whole tree after 1 s, and returns when none of it is left.
	Stop()
}
