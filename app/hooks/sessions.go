package hooks

import (
	"maps"
	"slices"
	"sync"
	"time"

	"linco-tray/bridge/status"
)

// A hook is not told that its session has ended, so a session is listed for a while after it was last heard of.
const (
	sessionLife = 12 * time.Hour
	maxSessions = 100
)

// Session says which session in a terminal a hook runs for.
type Session struct {
	ID    string `json:"id,omitempty"`
	Agent string `json:"agent,omitempty"`
	Mode  string `json:"mode,omitempty"` // in the agent's own words
}

func (s Session) key() string { return s.Agent + "-" + s.ID }

// Sessions remembers the terminals that hooks have spoken for.
type Sessions struct {
	mu   sync.Mutex
	seen map[string]status.Terminal
}

func (s *Sessions) note(from Session, t status.Terminal) {
	if from.ID == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := map[string]status.Terminal{}
	for _, other := range s.latestLocked(maxSessions - 1) {
		kept[other.ID] = other
	}
	t.ID, t.Agent, t.Mode, t.Active = from.key(), from.Agent, from.Mode, time.Now()
	kept[t.ID], s.seen = t, kept
}

// Terminals lists the sessions, latest first.
func (s *Sessions) Terminals() []status.Terminal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latestLocked(maxSessions)
}

func (s *Sessions) latestLocked(limit int) []status.Terminal {
	list := slices.SortedFunc(maps.Values(s.seen), func(a, b status.Terminal) int { return b.Active.Compare(a.Active) })
	return slices.DeleteFunc(list[:min(len(list), limit)], func(t status.Terminal) bool { return time.Since(t.Active) > sessionLife })
}
