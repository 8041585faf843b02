// Package postedit tells an agent which errors its edit introduced.
//
// Before an edit it only remembers the files' content. After it, it checks those files and the ones that
// depend on them. Only if there are errors does it show the server the old content, to learn which are new.
package postedit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/pool"
	"linco-tray/lsp/project"
	"linco-tray/lsp/server"
)

const (
	maxShown     = 20
	maxFiles     = 200      // remembered in one turn
	maxHeldBytes = 32 << 20 // of their content
)

// Tracker follows the edits of one chat. It holds nothing between turns.
type Tracker struct {
	gate     *project.Gate
	deadline time.Duration

	mu        sync.Mutex
	workspace string
	files     map[string]*history
	held      int
	skipped   string // why edits of this turn went unchecked
}

// history is what a file held at two moments. Nil means that we were not told in time.
type history struct {
	turn    *string // before the turn's first edit
	checked *string // before the first edit that has not been reported on
}

// New returns a Tracker whose every call returns within the deadline.
func New(gate *project.Gate, deadline time.Duration) *Tracker {
	return &Tracker{gate: gate, deadline: deadline}
}

// open returns the project and those of the paths that a server checks. It never raises the question of trust.
func (t *Tracker) open(workspace string, names []string) (*project.Project, []string) {
	p, err := t.gate.Open(workspace, false)
	if fault.Is(err, fault.InvalidSettings) && len(names) > 0 {
		t.mu.Lock()
		t.skipped = "This turn's edits were not checked. " + fault.Public(err).Hint
		t.mu.Unlock()
	}
	if err != nil || !p.Policy.PostEdit {
		return nil, nil
	}
	p.InstallPatience = t.deadline // or every edit would wait for a stalled download
	var paths []string
	for _, name := range names {
		if path := disk.Real(disk.Absolute(p.Workspace, name)); disk.Within(p.Workspace, path) && p.Supports(path) {
			paths = append(paths, path)
		}
	}
	return p, paths
}

// track returns a file's history, or nil past the limits. The caller holds mu.
func (t *Tracker) track(workspace, path string) *history {
	if t.workspace != workspace {
		t.workspace, t.files, t.held = workspace, map[string]*history{}, 0
	}
	if t.files[path] == nil && len(t.files) < maxFiles && t.held < maxHeldBytes {
		t.files[path] = &history{}
	}
	return t.files[path]
}

// Before is called ahead of an edit to the paths. It reads them, and waits for no server.
func (t *Tracker) Before(ctx context.Context, workspace string, paths []string) {
	p, paths := t.open(workspace, paths)
	for _, path := range paths {
		content, err := disk.Read(path)
		if err != nil && disk.Exists(path) {
			continue
		}
		t.mu.Lock()
		known := t.workspace == p.Workspace && t.files[path] != nil
		if h := t.track(p.Workspace, path); h != nil && h.checked == nil {
			if h.checked = &content; !known {
				h.turn = &content
				t.held += len(content)
			}
		}
		t.mu.Unlock()
		// The server starts while the edit waits for its approval.
		if routes, err := p.Choose(ctx, path, catalog.Diagnostics); err == nil {
			if target, err := p.Target(ctx, routes[0], filepath.Dir(path)); err == nil {
				p.Pool.Warm(target)
			}
		}
	}
}

// After returns, for the model, the errors that the edit since Before introduced. It returns nothing if there are
// none or if that is not known in time. An edit that could not be checked in time is checked with the next.
func (t *Tracker) After(ctx context.Context, workspace string, paths []string) string {
	p, paths := t.open(workspace, paths)
	if len(paths) == 0 {
		return ""
	}
	t.mu.Lock()
	for _, path := range paths {
		t.track(p.Workspace, path)
	}
	old := map[string]*string{}
	for path, h := range t.files {
		if h.checked != nil {
			old[path] = h.checked
		}
	}
	t.mu.Unlock()

	found := t.check(ctx, p, old)

	t.mu.Lock()
	for _, path := range found.settled {
		// A file whose own edit is still to come keeps its record.
		now, _ := disk.Read(path)
		if h := t.files[path]; h != nil && h.checked == old[path] && (now != *h.checked || slices.Contains(paths, path)) {
			h.checked = nil
		}
	}
	t.mu.Unlock()
	if len(found.errors) == 0 {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "This edit introduced %s:", found.count())
	for _, e := range found.errors[:min(len(found.errors), maxShown)] {
		fmt.Fprintf(&text, "\n%s:%d:%d: %s", fault.Cut(p.Name(e.path), 160), e.at.Line+1, e.at.Character+1, p.Scrub.Line(e.message, 240))
	}
	if len(found.errors) > maxShown {
		text.WriteString("\nlsp_diagnostics lists the rest.")
	} else if found.partial {
		text.WriteString("\nThere was no time to check every file that depends on it.")
	}
	return text.String()
}

// Summary ends a turn. It returns one line if errors that the turn's edits introduced remain, or if edits went unchecked.
// In a file for which Before was not called, every error counts.
func (t *Tracker) Summary(ctx context.Context) string {
	t.mu.Lock()
	workspace, files, skipped := t.workspace, t.files, t.skipped
	t.workspace, t.files, t.skipped = "", nil, ""
	t.mu.Unlock()
	if len(files) == 0 || skipped != "" {
		return skipped
	}
	p, _ := t.open(workspace, nil)
	if p == nil {
		return ""
	}
	old := map[string]*string{}
	for path, h := range files {
		old[path] = h.turn
	}
	found := t.check(ctx, p, old)
	var sentences, broken []string
	for _, e := range found.errors {
		broken = append(broken, e.path)
	}
	if len(broken) > 0 {
		verb := "remain"
		if len(broken) == 1 {
			verb = "remains"
		}
		sentences = append(sentences, fmt.Sprintf("%s %s after this turn's edits, in %s.", strings.Replace(found.count(), "at", "At", 1), verb, list(p, broken)))
	}
	if len(found.unchecked) > 0 && ctx.Err() == nil {
		sentences = append(sentences, fmt.Sprintf("This turn's edits to %s were not checked. %s", list(p, found.unchecked), found.why))
	}
	return strings.Join(sentences, " ")
}

// list names the first few of some files.
func list(p *project.Project, paths []string) string {
	var names []string
	for _, path := range slices.Compact(paths) {
		names = append(names, fault.Cut(strings.Join(strings.Fields(p.Name(path)), " "), 80))
	}
	if len(names) > 3 {
		names = append(names[:3], "other files")
	}
	return strings.Join(names, ", ")
}

type outcome struct {
	errors  []problem
	partial bool     // some files were not reached
	settled []string // the edited files that need no other look

	unchecked []string // the edited files for which a server was late or failed
	why       string
}

func (o *outcome) fail(id string, err error, paths ...string) {
	o.unchecked, o.why = append(o.unchecked, paths...), fault.Public(err).Hint
	if errors.Is(err, context.DeadlineExceeded) {
		o.why = id + " did not answer in time."
	}
}

func (o outcome) count() string {
	count := fmt.Sprintf("%d errors", len(o.errors))
	if len(o.errors) == 1 {
		count = "1 error"
	}
	if o.partial {
		return "at least " + count
	}
	return count
}

// check hands each edited file to its main server.
func (t *Tracker) check(ctx context.Context, p *project.Project, old map[string]*string) (all outcome) {
	ctx, cancel := context.WithTimeout(ctx, t.deadline)
	defer cancel()
	type group struct {
		target pool.Target
		old    map[string]*string
	}
	var groups []group
	for _, path := range slices.Sorted(maps.Keys(old)) {
		if now, _ := disk.Read(path); old[path] != nil && now == *old[path] {
			all.settled = append(all.settled, path)
			continue
		}
		routes, err := p.Choose(ctx, path, catalog.Diagnostics)
		if err != nil {
			continue
		}
		target, err := p.Obtain(ctx, routes[0], filepath.Dir(path))
		if err != nil {
			// A server that the user has not installed, and that we may not, is no news at each turn.
			if p.Policy.WhyNoInstall(routes[0], true) == "" {
				all.fail(routes[0].ID, err, path)
			}
			continue
		}
		i := slices.IndexFunc(groups, func(g group) bool { return g.target.Key() == target.Key() })
		if i < 0 {
			i, groups = len(groups), append(groups, group{target, map[string]*string{}})
		}
		groups[i].old[path] = old[path]
	}
	for _, g := range groups {
		var one outcome
		err := p.Pool.Use(ctx, g.target, func(s *server.Server) (err error) {
			one, err = introduced(ctx, s, g.old)
			return err
		})
		if all.partial = all.partial || one.partial || err != nil; err == nil {
			all.errors = append(all.errors, one.errors...)
			all.settled = slices.AppendSeq(all.settled, maps.Keys(g.old))
		} else {
			all.fail(g.target.Route.ID, err, slices.Sorted(maps.Keys(g.old))...)
		}
	}
	return all
}
