package trust

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"linco-tray/app/feature"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
)

const questionDetail = "A trusted project may run its own hooks, MCP servers and settings, and language servers may start in it. " +
	"Trust only code that you would run yourself."

// Gate is the record of trusted folders, with the questions that add to it.
type Gate struct {
	*Store
	app     *feature.App
	revoked []func()
	list    atomic.Pointer[[]string] // kept here because drawing must not read the disk

	mu sync.Mutex
	// asked has each folder that was asked about in this run, so that "Not now" holds until the next.
	// The function withdraws the question.
	asked map[string]context.CancelFunc
}

// NewGate opens the running app's record.
func NewGate(a *feature.App) *Gate {
	store, err := Open(a.Config().Home)
	if err != nil {
		a.Log.Error("no project is trusted", "error", err)
		a.Alert(status.Alert{Title: "No project is trusted", Text: err.Error()})
	}
	g := &Gate{Store: store, app: a, asked: map[string]context.CancelFunc{}}
	g.list.Store(new(store.List()))
	return g
}

// OnRevoke adds a function that stops what ran on a trust that has ended. Call it before the hub is made.
func (g *Gate) OnRevoke(stop func()) { g.revoked = append(g.revoked, stop) }

// Listed is List without a look at the disk.
func (g *Gate) Listed() []string { return *g.list.Load() }

// Need asks whether to trust a folder, unless that has been asked or cannot be granted.
func (g *Gate) Need(dir string) {
	dir, err := Resolve(dir)
	if err != nil || g.Trusted(dir) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.asked[dir] != nil {
		return
	}
	ctx, cancel := context.WithCancel(g.app.Ctx)
	g.asked[dir] = cancel
	go g.ask(ctx, dir)
}

// ask raises the question. If the record cannot be saved, it asks again with the reason, so that this shows wherever
// the answer was given.
func (g *Gate) ask(ctx context.Context, dirs ...string) {
	for detail := questionDetail; ; {
		answer := g.app.Hub.Ask(ctx, approval.Request{Kind: approval.Trust, Paths: dirs, Detail: detail})
		if !answer.Allowed() {
			return
		}
		if len(answer.Choices) > 0 {
			dirs = answer.Choices[0]
		}
		if dirs = g.stillThere(dirs); len(dirs) == 0 {
			return
		}
		err := g.GrantBy(answer.Origin, dirs)
		if err == nil {
			return
		}
		g.app.Log.Error("cannot trust a project", "error", err)
		detail = "Nothing was trusted. " + err.Error() + "\n" + questionDetail
	}
}

// stillThere leaves out, and reports, the folders that have gone while the question waited.
func (g *Gate) stillThere(dirs []string) []string {
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		real, err := Resolve(dir)
		if err == nil && real != dir {
			err = fmt.Errorf("%s has become a link to %s.", dir, real)
		}
		if err != nil {
			g.app.Log.Warn("cannot trust a project", "error", err)
			g.app.Alert(status.Alert{Title: filepath.Base(dir) + " was not trusted", Text: err.Error()})
		}
		return err != nil
	})
}

// GrantBy trusts folders, records that, and withdraws the questions that this answers.
func (g *Gate) GrantBy(origin approval.Origin, dirs []string) error {
	defer g.changed()
	err := g.Grant(dirs...)
	if err == nil {
		g.app.Audit.Record(approval.TrustRecord(dirs, approval.Allow, origin))
	}
	return err
}

// RecordAnswer is the broker's way into the audit. It leaves out a yes to trust, which GrantBy records once it is true.
func (g *Gate) RecordAnswer(r approval.Record) {
	if r.Kind != approval.Trust || r.Verdict != approval.Allow {
		g.app.Audit.Record(r)
	}
}

// RevokeBy ends the trust in a folder, and stops what relied on it.
func (g *Gate) RevokeBy(origin approval.Origin, dir string) error {
	err := g.Revoke(dir)
	if err == nil {
		g.app.Audit.Record(approval.TrustRecord([]string{dir}, approval.Deny, origin))
	}
	g.changed()
	for _, stop := range g.revoked {
		stop()
	}
	return err
}

func (g *Gate) changed() {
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
	g.app.Hub.TrustChanged()
	g.app.Hub.Changed()
}
