// Package tray draws the app's state as an icon, a menu and notifications, and turns clicks into calls.
// It is only a client: everything that it offers also works without it.
package tray

import (
	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
)

// Backend is the app as the tray sees it. Every call behind a click, those in State included, runs on a
// goroutine of its own and may block. An error that it returns is shown to the person.
type Backend interface {
	// State is read after each change, from several goroutines. It must not wait for I/O.
	State() State
	// Changes receives after State has changed. One receive may stand for many changes.
	Changes() <-chan struct{}
	// Alerts delivers news to show as notifications.
	Alerts() <-chan status.Alert
	// Plain reads the start of a text in Markdown as plain text.
	Plain(markdown string) string

	// Answer settles a request. It fails, and changes nothing, when the request is no longer open.
	Answer(request string, answer approval.Answer) error
	// SetMode sets one chat's mode or, when chat is empty, every chat's and the default.
	SetMode(chat string, mode approval.Mode, origin approval.Origin) error
	SetYoloFromChat(on bool) error
	StopChat(chat string) error
	// ContinueInTerminal opens a terminal in which the agent resumes the chat's conversation.
	ContinueInTerminal(chat string) error
	OpenFolder(path string) error
	// OpenChanges opens the page at what a chat has changed.
	OpenChanges(chat string) error
	// OpenPage opens the test page in a browser, serving it if needed, at the request if one is given.
	OpenPage(request string) error
	ServePage(on bool) error
	SetAutostart(on bool) error
	OpenLogs() error
	Quit()
}

// State is everything that the tray draws. A section that is nil is left out of the menu.
type State struct {
	status.Snapshot
	Problem    string // why the settings were not applied, with the next step
	PageServed bool
	Autostart  bool
	Terminals  []status.Terminal // latest first
	// StopTerminal is set if Terminals is.
	StopTerminal func(id string)

	Connect     func() error // "Connect a chat…", offered while there is no account
	Languages   *Languages
	Updates     *Updates
	KeepAwake   *KeepAwake
	TurnNotices *Switch // "Notify when a turn finishes"
}

// Switch is a setting that is on or off.
type Switch struct {
	On  bool
	Set func(on bool) error
}

// Languages is the "Language servers" submenu.
type Languages struct {
	Servers  []Server
	Installs []Install
	Trusted  []string // absolute folders
	Stop     func(Server) error
	Revoke   func(folder string) error
}

// Server is a running language server.
type Server struct {
	ID, Project string // "gopls", and an absolute folder
	State       string // a word or two, such as "starting"; may be empty
}

// Install is a language server that is being installed.
type Install struct {
	ID       string
	Progress string // a few words, such as "downloading, 40%"; may be empty
}

// Updates is the "Updates" submenu.
type Updates struct {
	Current   string // the running version
	Available string // a newer version, if a check found one
	Status    string // what is happening, the last outcome, or why this copy cannot update itself
	Busy      bool   // a check or an install is running
	Check     func() error
	Install   func(version string) error // nil when this copy cannot update itself
	Automatic *Switch                    // "Check for updates automatically"
}

// Awake says when the computer is kept from sleeping.
type Awake string

// The choices.
const (
	AwakeWorking   Awake = "working"   // while a turn runs
	AwakeConnected Awake = "connected" // also on mains power while connected
	AwakeNever     Awake = "never"
)

// KeepAwake is the "Keep awake" submenu.
type KeepAwake struct {
	When Awake
	Set  func(Awake) error
}
