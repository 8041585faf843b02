package chat

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/policy"
	"linco-tray/bridge/status"
)

// Deps is what the app lends to the hub. Home and Log are required.
type Deps struct {
	Home, UserHome string
	ConfigHome     string   // where the settings are, if not in Home
	Own            []string // files outside Home that hold our credentials
	Log            *slog.Logger

	Modes     policy.Modes
	SaveModes func(policy.Modes) error

	// Commands returns the job for a message that is one of our commands.
	Commands func(c *Chat, text string) (Job, bool)
	// Replies, if set, returns the job for a prompt that replies to what Hub.Relay sent.
	Replies func(about string, prompt agent.Prompt) Job
	// Transcribe, if set, returns the words of a voice note. An error is a sentence for the person.
	Transcribe func(ctx context.Context, note channel.Attachment) (string, error)
	// Profile, if set, gives the agent's profile for a chat whose message names none.
	Profile func(channel.Address) string
	Trust   Trust
	Tooling Tooling
	Hooks   []Hook
	// Expected, if set, is told of a folder in which a prompt is about to come. No turn waits for it.
	Expected func(ctx context.Context, c *Chat, dir string)
	// Filter, if set, wraps every reply to a remote channel. All events for that reply pass through what it returns.
	Filter func(to channel.Address, project string, next channel.Reply) channel.Reply

	Audit func(approval.Record)
	Alert func(status.Alert)
	// Finished is told of each prompt that reached its agent.
	Finished func(Finished)
	// Stored is told when attachments have been saved.
	Stored func()
}

// Finished describes a turn that has ended.
type Finished struct {
	Chat    status.Chat
	Channel channel.Info
	End     event.End
	Took    time.Duration
}

// Trust knows which folders may run their own code.
type Trust interface {
	Trusted(dir string) bool
	Listed() []string
	// Need raises the question at this computer, and does not wait for the answer.
	Need(dir string)
}

// Tooling gives agents tools of ours.
type Tooling interface {
	For(chat, dir string) ([]agent.ToolServer, agent.EditWatcher)
	// Summary is a line to add to a turn's answer, or nothing.
	Summary(ctx context.Context, chat, dir string) string
}

// Config is the part of the user's settings that the hub uses. Zero values mean the defaults.
type Config struct {
	Agents          map[string]Setup
	Attachments     channel.Limits
	AttachmentsDir  string
	MaxQueue        int
	MaxWorking      int // agents at work at once
	MaxIdle         int // agents kept alive between turns
	AgentIdle       time.Duration
	QuickIdle       time.Duration // in place of AgentIdle, for an agent that restarts quickly and would lose nothing
	ApprovalTimeout time.Duration
}

// Setup is an agent with the user's choices for it.
type Setup struct {
	Agent          agent.Agent
	Model, Effort  string
	Instructions   string
	CompactTimeout time.Duration
}

// WithDefaults fills in what is zero.
func (cfg Config) WithDefaults() Config {
	cfg.Attachments.Count = cmp.Or(cfg.Attachments.Count, 50)
	cfg.Attachments.FileBytes = cmp.Or(cfg.Attachments.FileBytes, 50<<20)
	cfg.Attachments.TotalBytes = cmp.Or(cfg.Attachments.TotalBytes, 250<<20)
	cfg.AttachmentsDir = cmp.Or(cfg.AttachmentsDir, "attachments")
	cfg.MaxQueue = cmp.Or(cfg.MaxQueue, 10)
	cfg.MaxWorking = cmp.Or(cfg.MaxWorking, 64)
	cfg.MaxIdle = cmp.Or(cfg.MaxIdle, 8)
	cfg.QuickIdle = cmp.Or(cfg.QuickIdle, cfg.AgentIdle, 2*time.Minute)
	cfg.AgentIdle = cmp.Or(cfg.AgentIdle, 30*time.Minute)
	cfg.ApprovalTimeout = cmp.Or(cfg.ApprovalTimeout, approval.DefaultTimeout)
	return cfg
}
