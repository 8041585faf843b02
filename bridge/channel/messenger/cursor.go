package messenger

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"linco-tray/bridge/safefile"
)

const (
	// lateness is how long after a later message an earlier one may still arrive. Slack's last repeat comes after five minutes.
	lateness = 10 * time.Minute
	// maxThreads is how many are remembered as chats.
	maxThreads = 1000
)

// times are by the service's clock, in Unix microseconds: the file holds one for each recent message, and is rewritten for each.
type times = map[string]int64

// cursor is how far the bot has read. It outlasts a restart.
type cursor struct {
	path   string
	saving sync.Mutex // taken before mu

	mu      sync.Mutex
	pending times // as Taken, but not yet on disk
	changed bool  // since the last save
	saved   struct {
		// Since is the time up to which every message is dealt with, and Taken has the later ones that are.
		Since int64 `json:"since"`
		Taken times `json:"taken,omitempty"`
		// Unpaired has the last message of each who was not paired then. Pairing must not run what they wrote before.
		Unpaired times `json:"unpaired,omitempty"`
		Threads  times `json:"threads,omitempty"`
	}
}

// openCursor starts from now if there is no file, since another computer may have run what came before.
func openCursor(path string, now time.Time) *cursor {
	c := &cursor{path: path, pending: times{}, changed: true}
	s := &c.saved
	s.Since, s.Taken, s.Unpaired, s.Threads = now.UnixMicro(), times{}, times{}, times{}
	data, _ := safefile.ReadFile(path)
	_ = json.Unmarshal(data, s)
	return c
}

func (c *cursor) since() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.UnixMicro(c.saved.Since)
}

// begin reports whether a message is new.
func (c *cursor) begin(m Incoming, written time.Time, paired bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, id, at := &c.saved, m.turnID(), written.UnixMicro()
	afterPairing := at > s.Unpaired[m.User]
	if c.pending[id] != 0 || s.Taken[id] != 0 || at <= s.Since || paired && !afterPairing {
		return false
	}
	if c.pending[id] = at; !paired && afterPairing {
		s.Unpaired[m.User] = at
	} else if paired && m.Thread != "" {
		s.Threads[m.Chat+"/"+m.Thread] = at
	}
	return true
}

// finish notes that a message is on disk.
func (c *cursor) finish(m Incoming, written time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, m.turnID())
	c.saved.Taken[m.turnID()], c.changed = written.UnixMicro(), true
}

// reach notes that all messages up to a time have come, but for late ones.
func (c *cursor) reach(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, since := &c.saved, t.Add(-lateness).UnixMicro()
	for _, written := range c.pending {
		since = min(since, written-1)
	}
	if since > s.Since {
		s.Since, c.changed = since, true
	}
	passed := func(_ string, written int64) bool { return written <= s.Since }
	maps.DeleteFunc(s.Taken, passed)
	maps.DeleteFunc(s.Unpaired, passed)
	if extra := len(s.Threads) - maxThreads; extra > 0 {
		oldest := slices.Sorted(maps.Values(s.Threads))[extra]
		maps.DeleteFunc(s.Threads, func(_ string, written int64) bool { return written < oldest })
	}
}

// save writes once for all the changes that waited for it, since hundreds may come together.
func (c *cursor) save() (err error) {
	c.saving.Lock()
	defer c.saving.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed {
		data, _ := json.Marshal(c.saved)
		c.changed = false
		c.mu.Unlock()
		err = safefile.WriteFile(c.path, data)
		c.mu.Lock()
		c.changed = c.changed || err != nil
	}
	return err
}
