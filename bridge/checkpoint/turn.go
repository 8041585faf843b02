package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/paths"
)

// Turn is what changed in a folder while a chat's agent worked there, whoever changed it.
type Turn struct {
	ID                 string // short, for a command
	Chat, Conversation string
	Time               time.Time
	Changes            []Change
	// Uncovered are the files that changed but cannot be restored: too large, unreadable, or unlisted until then.
	Uncovered []string
	// Shared says that another chat worked in the folder at the same time, so some changes may be its.
	Shared bool
	// CutShort says that a crash ended the turn, so the changes include any that were made until the next start.
	CutShort bool
	Undone   time.Time // zero unless it is
}

// Change is one name before and after.
type Change struct {
	Name          string // with slashes, from the project's folder
	Before, After Version
}

// Open is a turn that is under way.
type Open struct {
	store      *Store
	chat, root string
	began      time.Time
	before     snapshot
	shared     bool // guarded by Store.mu
	dropNote   func()
}

// Begin takes the checkpoint before a turn. Unless it fails, call End.
func (s *Store) Begin(ctx context.Context, chat, dir string) (*Open, error) {
	o := s.enter(chat, dir)
	p, err := s.hold(ctx, dir)
	if err == nil {
		defer p.release()
		if err = p.finishRestore(); err == nil {
			p.endCutShort(ctx)
			o.before, err = p.checkpoint(ctx, nil)
		}
	}
	if err != nil {
		o.exit()
		return nil, err
	}
	return o, nil
}

// Prepare copies a folder's files ahead of its first turn, which then need not wait for that.
func (s *Store) Prepare(ctx context.Context, dir string) error {
	p, err := s.hold(ctx, dir)
	if err != nil {
		return err
	}
	defer p.release()
	_, err = p.checkpoint(ctx, nil)
	return err
}

// enter notes that a chat is changing a folder.
func (s *Store) enter(chat, dir string) *Open {
	o := &Open{store: s, chat: chat, root: paths.Real(dir), began: time.Now(), dropNote: func() {}}
	s.mu.Lock()
	defer s.mu.Unlock()
	for other := range s.open {
		if other.chat != chat && overlap(o.root, other.root) {
			o.shared, other.shared = true, true
		}
	}
	s.open[o] = true
	return o
}

func overlap(a, b string) bool {
	_, aInB := paths.Relative(a, b)
	_, bInA := paths.Relative(b, a)
	return aInB || bInA
}

// Abandon ends the turn and saves nothing.
func (o *Open) Abandon() {
	o.dropNote()
	o.exit()
}

func (o *Open) exit() {
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	delete(o.store.open, o)
}

// Shared reports whether another chat has worked in the folder since the turn began.
func (o *Open) Shared() bool {
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	return o.shared
}

// Working reports whether another chat's turn is under way in a folder.
func (s *Store) Working(dir, besides string) bool {
	root := paths.Real(dir)
	s.mu.Lock()
	defer s.mu.Unlock()
	for o := range s.open {
		if o.chat != besides && overlap(root, o.root) {
			return true
		}
	}
	return false
}

// End takes the checkpoint after the turn, and saves what has changed. It returns nil if nothing has.
func (o *Open) End(ctx context.Context, conversation string) (*Turn, error) {
	defer o.exit()
	defer o.dropNote()
	p, err := o.store.hold(ctx, o.root)
	if err != nil {
		return nil, err
	}
	defer p.release()
	return p.end(ctx, o, &Turn{Chat: o.chat, Conversation: conversation, Shared: o.Shared()})
}

// end fills in a turn's changes and saves it.
func (p *project) end(ctx context.Context, o *Open, t *Turn) (*Turn, error) {
	after, err := p.checkpoint(ctx, o.before)
	if err != nil {
		return nil, err
	}
	t.ID, t.Time = strings.ToLower(rand.Text()[:5]), time.Now()
	if t.compare(o.before, after); len(t.Changes)+len(t.Uncovered) == 0 {
		return nil, nil
	}
	if err := p.leaveOutExisting(ctx, t, o, after); err != nil {
		return nil, err
	}
	return t, p.saveTurn(t)
}

func (t *Turn) compare(before, after snapshot) {
	add := func(name string, was, is entry) {
		switch {
		case was.Skipped || is.Skipped:
			if was.Stamp != is.Stamp {
				t.Uncovered = append(t.Uncovered, name)
			}
		case was.Version != is.Version:
			t.Changes = append(t.Changes, Change{name, was.Version, is.Version})
		}
	}
	for len(before)+len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].Name < after[0].Name:
			add(before[0].Name, *before[0], entry{})
			before = before[1:]
		case len(before) == 0 || after[0].Name < before[0].Name:
			add(after[0].Name, entry{}, *after[0])
			after = after[1:]
		default:
			if before[0] != after[0] {
				add(after[0].Name, *before[0], *after[0])
			}
			before, after = before[1:], after[1:]
		}
	}
}

func (p *project) turnPath(t *Turn) string { return p.path("turns", t.Chat, t.ID) }

func (p *project) saveTurn(t *Turn) error {
	defer p.revision.Add(1)
	return save(p.turnPath(t), t)
}

// Revision changes whenever a turn is saved, undone or redone.
func (s *Store) Revision() uint64 { return s.revision.Load() }

// turns returns a chat's, oldest first. A record that cannot be read is left out.
func (p *project) turns(chat string) ([]*Turn, error) {
	entries, err := os.ReadDir(p.path("turns", chat))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var turns []*Turn
	for _, e := range entries {
		if t := new(Turn); load(p.path("turns", chat, e.Name()), t) == nil && t.ID == e.Name() {
			turns = append(turns, t)
		}
	}
	slices.SortFunc(turns, func(a, b *Turn) int { return a.Time.Compare(b.Time) })
	return turns, nil
}

// Turns returns those in which a chat changed a folder, oldest first.
func (s *Store) Turns(ctx context.Context, chat, dir string) ([]*Turn, error) {
	p, err := s.hold(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer p.release()
	return p.turns(chat)
}

// HasTurns reports, without reading them, whether Turns has any.
func (s *Store) HasTurns(chat, dir string) bool {
	return !isEmpty(filepath.Join(s.dir, projectName(paths.Real(dir)), "turns", chat))
}

// Together returns the changes of several turns as one.
func Together(turns []*Turn) []Change {
	var all []Change
	at := map[string]int{}
	for _, t := range turns {
		for _, c := range t.Changes {
			if i, seen := at[c.Name]; seen {
				all[i].After = c.After
			} else {
				at[c.Name], all = len(all), append(all, c)
			}
		}
	}
	slices.SortFunc(all, func(a, b Change) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(all, func(c Change) bool { return c.Before == c.After })
}
