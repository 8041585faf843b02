// Package lsp gives agents warm, shared language servers. A Manager costs nothing until it is used,
// and nothing again once its servers have stopped.
//
// A request passes down through the packages: tools or postedit ask project for a server, which checks
// trust and policy and may install one; pool shares it; server speaks to it and keeps it in step with disk.
// Only edit writes to a workspace.
package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"time"

	"linco-tray/lsp/edit"
	"linco-tray/lsp/host"
	"linco-tray/lsp/install"
	"linco-tray/lsp/pool"
	"linco-tray/lsp/postedit"
	"linco-tray/lsp/project"
	"linco-tray/lsp/tools"
)

// The types that the program around a Manager meets. Each is described where it is defined.
type (
	Process  = host.Process
	Runner   = host.Runner
	Trust    = host.Trust
	Approver = tools.Approver
	Change   = tools.Change
	Tool     = tools.Tool
	Running  = pool.Running
	Progress = install.Progress
	Repair   = edit.Repair
	Edits    = postedit.Tracker
)

// Options configure a Manager.
type Options struct {
	// Home holds lsp.json, and the folder lsp with installed servers, the audit and journals.
	Home   string
	Runner Runner
	Trust  Trust
	Files  host.Files
	// Changed, if set, is called from any goroutine when Snapshot may have changed. It must not wait for the Manager to stop anything.
	Changed func()
	// Repaired, if set, hears of each commit that a crash cut short, whether Recover or a later commit finds it.
	Repaired func(Repair)

	Idle             time.Duration // after which an unused server stops; 5 minutes if zero
	MaxServers       int           // 8 if zero
	PostEditDeadline time.Duration // 5 seconds if zero
}

// Manager owns the language servers of all projects. It is safe for concurrent use.
type Manager struct {
	gate     *project.Gate
	store    edit.Store
	postEdit time.Duration
}

// New returns a Manager. It does no I/O, and starts no goroutine or timer.
func New(o Options) *Manager {
	if o.Changed == nil {
		o.Changed = func() {}
	}
	dir := filepath.Join(o.Home, "lsp")
	return &Manager{
		gate: &project.Gate{
			Home: o.Home, Runner: o.Runner, Trust: o.Trust,
			Installer: install.New(dir, o.Runner, o.Files, o.Changed),
			Pool: pool.New(pool.Options{
				Runner: o.Runner, Trust: o.Trust, Changed: o.Changed, Idle: cmp.Or(o.Idle, 5*time.Minute), Max: cmp.Or(o.MaxServers, 8),
			}),
		},
		store:    edit.Store{Dir: dir, Files: o.Files, Repaired: o.Repaired},
		postEdit: cmp.Or(o.PostEditDeadline, 5*time.Second),
	}
}

// Tools describes the tools, for a client that does not speak MCP.
func Tools() []Tool { return tools.All() }

// Client is one user of the tools in one workspace. A preview can be applied only by the Client that made it.
// It is safe for concurrent use, and needs no closing.
type Client struct{ session *tools.Session }

// Client returns a client for a workspace, given as an absolute path. If approve is not nil, it is asked before each write.
func (m *Manager) Client(workspace string, approve Approver) *Client {
	return &Client{&tools.Session{Gate: m.gate, Store: m.store, Workspace: workspace, Approve: approve}}
}

// Call runs a tool and returns its JSON result. An error is a *fault.Error, whose text is fit to show.
func (c *Client) Call(ctx context.Context, tool string, arguments json.RawMessage) (json.RawMessage, error) {
	return c.session.Call(ctx, tool, arguments)
}

// Edits returns a tracker of one chat's edits, for post-edit diagnostics. It needs no closing.
func (m *Manager) Edits() *Edits { return postedit.New(m.gate, m.postEdit) }

// Snapshot is the Manager at one moment.
type Snapshot struct {
	Servers  []Running  `json:"servers"`
	Installs []Progress `json:"installs"`
}

// Snapshot returns the servers that run and the installations under way.
func (m *Manager) Snapshot() Snapshot {
	return Snapshot{m.gate.Pool.Running(), m.gate.Installer.Progress()}
}

// Stop ends one server of a Snapshot, and returns when it is gone. The next request starts it again.
func (m *Manager) Stop(id, root string) {
	m.gate.Pool.Stop(func(otherID, otherRoot string) bool { return otherID == id && otherRoot == root })
}

// Recover repairs the commits that a crash cut short. Call it at start: with nothing to do, it tries to read one folder.
func (m *Manager) Recover(ctx context.Context) { m.store.Recover(ctx) }

// Close ends every installation and server.
func (m *Manager) Close() {
	m.gate.Installer.Close()
	m.gate.Pool.Close()
}
