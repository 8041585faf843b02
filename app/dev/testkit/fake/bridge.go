package fake

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/policy"
	"linco-tray/bridge/status"
)

// Bridge is the real hub and commands between a fake channel and a fake agent. It also stands in for the desk.
type Bridge struct {
	Hub      *chat.Hub
	Chat     *Channel
	Agent    *Agent
	Config   chat.Config
	Accounts command.Accounts
	// Hooks, Filter and Commands are passed to the hub and the table of commands.
	Hooks    []chat.Hook
	Filter   func(to channel.Address, project string, next channel.Reply) channel.Reply
	Commands []command.Command
	// Transcribe, if set, hears voice notes.
	Transcribe func(context.Context, channel.Attachment) (string, error)
	// Home is ours, inside UserHome.
	Home, UserHome string

	t       testing.TB
	detach  func()
	mu      sync.Mutex
	modes   policy.Modes
	trusted []string
	needed  []string
	audit   []approval.Record
	alerts  []status.Alert
}

// Desk is the origin of an answer from this computer.
var Desk = approval.Origin{Local: true, Via: "menu"}

// NewBridge starts a bridge in a scratch home, after the options have changed it.
func NewBridge(t testing.TB, options ...func(*Bridge)) *Bridge {
	user, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	b := &Bridge{t: t, UserHome: user, Home: filepath.Join(user, ".linco"), Agent: NewAgent(), Chat: NewChannel(t)}
	b.Use(b.Agent)
	for _, option := range options {
		option(b)
	}
	b.start()
	t.Cleanup(func() {
		b.Hub.Close()
		if n := b.Agent.Alive(); n > 0 {
			t.Errorf("%d agents outlived the hub", n)
		}
	})
	return b
}

// Use puts an agent, such as one that wraps Agent, into Config.
func (b *Bridge) Use(a agent.Agent) { b.Config.Agents = map[string]chat.Setup{"fake": {Agent: a}} }

func (b *Bridge) start() {
	var err error
	b.Hub, err = chat.New(chat.Deps{
		Home: b.Home, UserHome: b.UserHome, Log: slog.New(slog.DiscardHandler), Trust: b,
		Commands: command.New(b.Accounts, "1.0.0", b.Commands...).Job, Hooks: b.Hooks, Filter: b.Filter, Transcribe: b.Transcribe,
		Modes: b.modes,
		SaveModes: func(p policy.Modes) error {
			b.locked(func() { b.modes = p })
			return nil
		},
		Audit: func(r approval.Record) { b.locked(func() { b.audit = append(b.audit, r) }) },
		Alert: func(a status.Alert) { b.locked(func() { b.alerts = append(b.alerts, a) }) },
	}, b.Config)
	if err != nil {
		b.t.Fatal(err)
	}
	b.detach = b.Hub.Attach(b.Chat)
}

func (b *Bridge) replaceChannel() {
	traits := b.Chat.Traits
	b.Chat = NewChannel(b.t)
	b.Chat.Traits = traits
}

// Restart closes the hub, and starts another on the same home with a new channel.
func (b *Bridge) Restart() {
	b.Hub.Close()
	b.replaceChannel()
	b.start()
}

// Reattach replaces the channel, as a change of its settings does.
func (b *Bridge) Reattach() { b.Detach()() }

// Detach ends the channel. The result attaches a new one.
func (b *Bridge) Detach() (attach func()) {
	b.detach()
	return func() {
		b.replaceChannel()
		b.detach = b.Hub.Attach(b.Chat)
	}
}

// Write creates a file under UserHome and returns its path.
func (b *Bridge) Write(name, content string) string {
	path := filepath.Join(b.UserHome, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		b.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		b.t.Fatal(err)
	}
	return path
}

// Project creates a folder under UserHome and returns its path.
func (b *Bridge) Project(name string) string {
	return filepath.Dir(b.Write(name+"/README.md", "hello"))
}

// Answer settles a request from the desk.
func (b *Bridge) Answer(id string, verdict approval.Verdict) error {
	return b.Hub.Answer(id, approval.Answer{Verdict: verdict, Origin: Desk})
}

// SetTrusted replaces the trusted folders.
func (b *Bridge) SetTrusted(dirs ...string) {
	b.locked(func() { b.trusted = dirs })
	b.Hub.TrustChanged()
}

// Trusted implements chat.Trust.
func (b *Bridge) Trusted(dir string) bool { return slices.Contains(snapshot(b, &b.trusted), dir) }

// Listed implements chat.Trust.
func (b *Bridge) Listed() []string { return snapshot(b, &b.trusted) }

// Need implements chat.Trust.
func (b *Bridge) Need(dir string) { b.locked(func() { b.needed = append(b.needed, dir) }) }

// Needed lists the folders for which trust was asked.
func (b *Bridge) Needed() []string { return snapshot(b, &b.needed) }

// Audit lists the recorded decisions.
func (b *Bridge) Audit() []approval.Record { return snapshot(b, &b.audit) }

// Alerts lists what the desk was told.
func (b *Bridge) Alerts() []status.Alert { return snapshot(b, &b.alerts) }

func (b *Bridge) locked(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}

func snapshot[T any](b *Bridge, list *[]T) (copied []T) {
	b.locked(func() { copied = slices.Clone(*list) })
	return copied
}
