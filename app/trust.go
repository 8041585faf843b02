package app

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"linco-tray/app/trust"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
)

const trustDetail = "A trusted project may run its own hooks, MCP servers and settings, and language servers may start in it. " +
	"Trust only code that you would run yourself."

// trustGate is the record of trusted folders, with the questions that add to it.
type trustGate struct {
	*trust.Store
	app *App
	// revoked stops what ran on a trust that has ended. Features add to it before the hub starts.
	revoked []func()
	list    atomic.Pointer[[]string] // kept here because drawing must not read the disk

	mu sync.Mutex
	// asked has each folder that was asked about in this run, so that "Not now" holds until the next.
	// The function withdraws the question.
	asked map[string]context.CancelFunc
}

func (a *App) openTrust(home string) *trustGate {
	store, err := trust.Open(home)
	if err != nil {
		a.log.Error("no project is trusted", "error", err)
		a.alert(status.Alert{Title: "No project is trusted", Text: err.Error()})
	}
	g := &trustGate{Store: store, app: a, asked: map[string]context.CancelFunc{}}
	g.list.Store(new(store.List()))
	return g
}

func (g *trustGate) listed() []string { return *g.list.Load() }

// Need asks whether to trust a folder, unless that has been asked or cannot be granted.
func (g *trustGate) Need(dir string) {
	dir, err := trust.Resolve(dir)
	if err != nil || g.Trusted(dir) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.asked[dir] != nil {
		return
	}
	ctx, cancel := context.WithCancel(g.app.ctx)
	g.asked[dir] = cancel
	go g.ask(ctx, dir)
}

func (g *trustGate) ask(ctx context.Context, dirs ...string) approval.Answer {
	answer := g.app.hub.Ask(ctx, approval.Request{Kind: approval.Trust, Paths: dirs, Detail: trustDetail})
	if len(answer.Choices) > 0 {
		dirs = answer.Choices[0]
	}
	if answer.Allowed() {
		if err := g.Grant(dirs...); err != nil {
			g.app.log.Error("cannot trust a project", "error", err)
			g.app.alert(status.Alert{Title: "The project was not trusted", Text: err.Error()})
		}
	}
	return answer
}

// Grant trusts folders, and withdraws the questions that this answers.
func (g *trustGate) Grant(dirs ...string) error {
	defer g.changed()
	return g.Store.Grant(dirs...)
}

// grantBy is Grant where no question was asked, and so no answer is in the audit.
func (g *trustGate) grantBy(origin approval.Origin, dirs []string) error {
	err := g.Grant(dirs...)
	if err == nil {
		g.app.audit.record(approval.TrustRecord(dirs, approval.Allow, origin))
	}
	return err
}

// revokeBy ends the trust in a folder, and stops what relied on it.
func (g *trustGate) revokeBy(origin approval.Origin, dir string) error {
	err := g.Revoke(dir)
	if err == nil {
		g.app.audit.record(approval.TrustRecord([]string{dir}, approval.Deny, origin))
	}
	g.changed()
	for _, stop := range g.revoked {
		stop()
	}
	return err
}

func (g *trustGate) changed() {
	g.mu.Lock()
	g.list.Store(new(g.List()))
	maps.DeleteFunc(g.asked, func(dir string, withdraw context.CancelFunc) bool {
		if !g.Trusted(dir) {
			return false
		}
		withdraw()
		return true
	})
	g.mu.Unlock()
	g.app.hub.TrustChanged()
	g.app.hub.Changed()
}
