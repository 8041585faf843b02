// Package config reads and writes config.json, in linco-connect's format, and resolves it with the environment
// into plain values.
package config

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
)

// Config is the user's settings at one moment, with every default filled in. Nothing in it changes afterwards.
type Config struct {
	// Home holds config.json and what must be found without reading it: the lock, the control socket and trust.json.
	Home string
	// DataDir holds chats, logs and device.json. It is Home unless the lincoHome key moves it.
	DataDir  string
	LogLevel slog.Level
	Page     Page
	Limits   Limits
	Voice    Voice
	// Agents has every built-in agent, "demo" included, and each one that the file defines by a command.
	Agents map[string]Agent
	// Accounts are those to connect: enabled, complete, in an active channel and with an agent that is not off.
	Accounts []Account
	// Paired lists who may use each bot, and Groups the shared chats in which it may post, by the account's ID.
	// They are apart because a change needs no reconnect.
	Paired map[string][]Person
	Groups map[string][]string
	// Warnings name what was skipped or ignored, each with its fix. They cover the keys of settings.json and trust.json too.
	Warnings []string
	// Skipped are the enabled accounts that cannot be used.
	Skipped []Skipped

	secrets  []string
	profiles map[channel.Address]string // by account and agent, without a Key
}

// Profile returns the agent's profile for a new chat: its account's choice, or else the agent's own setting.
func (c *Config) Profile(chat channel.Address) string {
	chat.Key = ""
	return cmp.Or(c.profiles[chat], c.Agents[chat.Agent].Profile)
}

// Page is the local test page.
type Page struct {
	Enabled bool
	Host    string // always a loopback IP address
	Port    int    // 0 is any free port
	Agent   string // the one that is offered first
}

// Limits bound the app's work.
type Limits struct {
	// Attachments has an empty Blocked list when allowUnsafeAttachments is on.
	Attachments         channel.Limits
	AttachmentsDirName  string
	AttachmentMaxAge    time.Duration
	AttachmentDiskBytes int64
	Queue               int
	ApprovalTimeout     time.Duration
	WorkingAgents       int
	IdleAgents          int
	AgentIdle           time.Duration // zero unless the user has set it
}

// Agent is one agent's settings.
type Agent struct {
	agent.Config
	// Enabled agents are in use: they have an enabled account, or the settings say so.
	Enabled bool
	// Off agents were switched off by name. One that is neither Enabled nor Off may be offered if it is installed.
	Off                         bool
	Model, Effort, Instructions string
	Profile                     string // for chats that have no account; empty means the agent's default
	CompactionTimeout           time.Duration
}

// Account is one connection to make. Two equal values need no reconnect.
type Account struct {
	Channel, Agent, Name string
	Profile              string // empty means the agent's default
	// Linco is set where the channel speaks Linco's protocol.
	Linco Linco
	// Login is set instead for a bot. Agent is then only the one that its chats start with.
	Login messenger.Login
}

// Skipped is an account that cannot be used.
type Skipped struct {
	Account
	Why string
}

// ID tells the account from all others.
func (a Account) ID() string { return a.Channel + "/" + a.Agent + "/" + a.Name }

// Linco is how to reach an account over Linco's protocol.
type Linco struct {
	URL, AppID, AppSecret string
	AgentID               string // Linco's routing id, usually "main"
	AllowInsecure         bool
	MaxFrameBytes         int64

	ReconnectMin, ReconnectMax, Heartbeat, ConnectTimeout, EarlyReply time.Duration
}

// Secrets returns every credential in the settings, in use or not, so that logs can hide them.
func (c *Config) Secrets() []string { return slices.Clone(c.secrets) }

// File is the path of config.json.
func (c *Config) File() string { return File(c.Home) }

// LogDir is the folder of the log files.
func (c *Config) LogDir() string { return filepath.Join(c.DataDir, "logs") }

// File is the path of a home's config.json.
func File(home string) string { return filepath.Join(home, "config.json") }

// Home returns the absolute path of the app's folder: LINCO_HOME, or .linco in the user's home folder.
func Home() (string, error) {
	dir := variable("LINCO_HOME").text
	if dir == "" {
		dir = "~/.linco"
	}
	dir, err := expand(dir)
	if err != nil {
		return "", fmt.Errorf("Cannot find your home folder: %w. Set LINCO_HOME.", err)
	}
	return filepath.Abs(dir)
}

// HomeArgs returns the arguments that make this program use the same home when it starts in another folder or
// environment, as it does at login.
func HomeArgs(home string) []string {
	if !variable("LINCO_HOME").given() {
		return nil
	}
	return []string{"--home", home}
}

// expand replaces a leading ~, which no shell has done for a value in a file.
func expand(path string) (string, error) {
	if path == "" || path[0] != '~' || len(path) > 1 && !os.IsPathSeparator(path[1]) {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, path[1:]), nil
}

// Load reads a home's settings. A missing file gives the defaults; an error about a broken one names the line.
// Whatever holds credentials and was left readable by others is made private on the way.
func Load(home string) (*Config, error) {
	exposed := makePrivate(home)
	root, err := read(home)
	if err != nil {
		return nil, err
	}
	cfg, err := resolve(home, root)
	if err != nil {
		return nil, err
	}
	cfg.Warnings = withoutRepeats(append(typos(home, root), cfg.Warnings...)) // a typo is often the cause of the others
	if cfg.DataDir != home {
		exposed = append(exposed, makePrivate(cfg.DataDir)...)
	}
	cfg.Warnings = append(cfg.Warnings, exposed...)
	return cfg, nil
}

// Defaults returns the settings of a home without reading its file, for when that is broken. It has no accounts.
func Defaults(home string) *Config {
	cfg, _ := resolve(home, emptyObject()) // only values in a file can fail
	cfg.Accounts = nil
	return cfg
}

func withoutRepeats(warnings []string) []string {
	said := map[string]bool{}
	return slices.DeleteFunc(warnings, func(warning string) bool {
		repeat := said[warning]
		said[warning] = true
		return repeat
	})
}
