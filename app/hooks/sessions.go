package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"linco-tray/bridge/nudge"
	"linco-tray/bridge/safefile"
	"linco-tray/bridge/status"
)

// A session that is killed cannot say so, so none is listed for long after it was last heard of.
const (
	sessionLife = 3 * 24 * time.Hour
	maxSessions = 100
)

// Session says which session in a terminal a hook runs for.
type Session struct {
	ID    string `json:"id,omitempty"`
	Agent string `json:"agent,omitempty"`
	Mode  string `json:"mode,omitempty"` // in the agent's own words
}

// key is the session's id in the app. It names a folder of checkpoints, so it holds no text from outside.
func (s Session) key() string { return "terminal-" + sum(s.Agent + "-" + s.ID)[:16] }

// terminal is what is known of one session.
type terminal struct {
	status.Terminal
	Last Report // the latest, without its text
	turn *turn  // nil between turns
	// recorded is closed when the changes of its latest turn are saved. It is nil before the first.
	recorded <-chan struct{}
}

// Sessions follows the terminals that hooks report on.
type Sessions struct {
	ctx     context.Context
	file    string
	log     *slog.Logger
	changed func()
	record  Recorder
	failed  func(Finished) // is told of a failure that no hook has reported
	unsaved chan struct{}
	turns   sync.WaitGroup // is added to only under mu, and before ctx ends

	mu   sync.Mutex
	seen map[string]*terminal
}

// Run brings back the sessions of the app's last run, and saves them until the app ends.
func (s *Sessions) Run() {
	s.restore()
	for s.ctx.Err() == nil {
		select {
		case <-s.unsaved:
			s.save()
		case <-s.ctx.Done():
		}
	}
	s.mu.Lock()
	known := len(s.seen) > 0 // from here on, no turn begins
	s.mu.Unlock()
	if s.turns.Wait(); known {
		s.save()
	}
}

func (s *Sessions) restore() {
	var saved []*terminal
	data, err := os.ReadFile(s.file)
	if errors.Is(err, fs.ErrNotExist) {
		return
	} else if err = cmp.Or(err, json.Unmarshal(data, &saved)); err != nil {
		s.log.Warn("cannot read the list of terminals", "error", err)
	}
	for _, t := range saved {
		if t == nil {
			continue
		}
		t.Closed, t.State = !t.Last.look().open, status.Idle
		s.mu.Lock()
		s.seen[t.ID] = cmp.Or(s.seen[t.ID], t)
		s.mu.Unlock()
	}
	s.changed()
}

func (s *Sessions) save() {
	s.mu.Lock()
	data, _ := json.Marshal(s.latestLocked())
	s.mu.Unlock()
	if err := safefile.WriteFile(s.file, data); err != nil {
		s.log.Warn("cannot save the list of terminals", "error", err)
	}
}

// hear takes in a hook's report. It returns the session's turn, if one is running.
func (s *Sessions) hear(r Report) *turn {
	if r.Session.ID == "" {
		return nil
	}
	defer s.changed()
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.seen[r.Session.key()]
	if t == nil {
		t = &terminal{Terminal: status.Terminal{ID: r.Session.key(), Agent: r.Session.Agent, State: status.Idle}}
		s.seen[t.ID] = t
		nudge.Send(s.unsaved)
	}
	t.Project, t.Mode, t.Active, t.Closed = r.Project, cmp.Or(r.Session.Mode, t.Mode), time.Now(), r.Event == sessionEnd
	text := r.Text
	if r.Text = ""; !r.SubAgent { // which has a turn and a transcript of its own
		t.Last = r
	}
	switch r.Event {
	case promptSubmit:
		// A prompt that is typed during a turn has that turn's id.
		if t.turn != nil && t.turn.id != r.Turn {
			s.endLocked(t, "")
		}
		if t.Title = cmp.Or(t.Title, text); t.turn == nil {
			t.News = ""
		}
		s.beginLocked(t, r)
	case taskReport:
		s.beginLocked(t, r) // a turn that was stopped stays so
	case preToolUse, permissionRequest:
		if s.beginLocked(t, r); t.State != status.Stopping {
			t.News = text
		}
	case stop, stopFailure:
		s.endLocked(t, text)
	case sessionEnd:
		s.endLocked(t, t.News)
	}
	return t.turn
}

// Terminals lists the sessions, latest first.
func (s *Sessions) Terminals() (list []status.Terminal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.latestLocked() {
		list = append(list, t.Terminal)
	}
	return list
}

// Working reports whether any terminal's turn is under way.
func (s *Sessions) Working() bool {
	return slices.ContainsFunc(s.Terminals(), func(t status.Terminal) bool { return t.State != status.Idle })
}

// latestLocked also forgets the idle sessions that are too old or too many.
func (s *Sessions) latestLocked() (kept []*terminal) {
	for _, t := range slices.SortedFunc(maps.Values(s.seen), func(a, b *terminal) int { return b.Active.Compare(a.Active) }) {
		if t.turn == nil && (len(kept) >= maxSessions || time.Since(t.Active) > sessionLife) {
			delete(s.seen, t.ID)
		} else {
			kept = append(kept, t)
		}
	}
	return kept
}
