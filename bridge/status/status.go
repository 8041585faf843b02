// Package status holds the values that describe the bridge to the tray, the page and the command line.
package status

import (
	"slices"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
)

// Snapshot is the bridge at one moment. Nothing in it changes afterwards.
type Snapshot struct {
	Links        []Link             `json:"links"`
	Chats        []Chat             `json:"chats"`    // those in memory, latest first
	Requests     []approval.Request `json:"requests"` // oldest first
	Mode         approval.Mode      `json:"mode"`     // for new chats
	YoloFromChat bool               `json:"yoloFromChat"`
}

// Busy reports whether sleep or a restart would cut something short. It counts a terminal's request too, but not
// a question of trust, which may stay open for days.
func (s Snapshot) Busy() bool {
	return slices.ContainsFunc(s.Chats, Chat.Busy) || slices.ContainsFunc(s.Requests, func(r approval.Request) bool { return !r.Expires.IsZero() })
}

// Link is one account's connection.
type Link struct {
	ID     string            `json:"id"`
	Label  string            `json:"label"`
	Local  bool              `json:"local,omitempty"` // the test page, which is no account
	State  channel.LinkState `json:"state"`
	Detail string            `json:"detail,omitempty"` // the cause and the next step, when not connected
}

// ChatState is what a chat is doing.
type ChatState string

// The states.
const (
	Idle     ChatState = "idle"
	Working  ChatState = "working"
	Waiting  ChatState = "waiting" // working, and a request is open
	Stopping ChatState = "stopping"
)

// Chat is one conversation.
type Chat struct {
	ID      string          `json:"id"`
	Address channel.Address `json:"address"`
	Title   string          `json:"title"` // the start of its first message
	Project string          `json:"project"`
	Mode    approval.Mode   `json:"mode"`
	Unasked string          `json:"unasked,omitempty"` // what its agent does without asking, whatever the mode
	State   ChatState       `json:"state"`
	Step    string          `json:"-"` // the latest of the running turn, worded for a person
	Queued  int             `json:"queued"`
	Active  time.Time       `json:"active"`
	// NoSandbox says, in auto mode, why its commands are not confined.
	NoSandbox string `json:"noSandbox,omitempty"`
	// Resumable is set if a terminal can continue its conversation.
	Resumable bool `json:"resumable,omitempty"`
}

// ModeName is the mode as it is shown.
func (c Chat) ModeName() string {
	if c.NoSandbox != "" {
		return string(c.Mode) + ", no sandbox"
	}
	return string(c.Mode)
}

// Busy reports whether the chat has something to stop.
func (c Chat) Busy() bool { return c.State != Idle }

// Terminal is an agent that the user started in a terminal, as far as its hooks have told of it.
type Terminal struct {
	ID, Agent, Project string
	Title              string    // the start of the first prompt that was heard
	Mode               string    // in the agent's own words
	State              ChatState // never Waiting: its open requests tell that
	Closed             bool
	News               string // its latest step, or how its turn ended
	Active             time.Time
}

// Alert is news for the person at the desk.
type Alert struct {
	Title, Text string // outside text may be in either
	// BackToManual adds a button that sets Chat, or every chat if Chat is empty, to manual.
	BackToManual bool
	Chat         string
	// Mode, if set, is the one that the alert announces. The alert is over when Chat, or the default, has another.
	Mode approval.Mode
}

// Over reports whether the mode that an alert announces has ended.
func (a Alert) Over(s Snapshot) bool {
	if a.Chat == "" {
		return a.Mode != "" && a.Mode != s.Mode
	}
	return a.Mode != "" && slices.ContainsFunc(s.Chats, func(c Chat) bool { return c.ID == a.Chat && c.Mode != a.Mode })
}
