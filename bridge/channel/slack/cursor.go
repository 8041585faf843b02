package slack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/safefile"
)

const (
	// lateness is how long after a later message an earlier one may still arrive. Slack's last repeat comes after five minutes.
	lateness = 10 * time.Minute
	// recentUse is how long a thread is asked for missed replies, however far back it began.
	recentUse  = 14 * 24 * time.Hour
	maxThreads = 1000
)

// stamp writes a time as Slack does. Stamps are in the order of their text, and are also messages' ids in a channel.
func stamp(t time.Time) string { return fmt.Sprintf("%010d.%06d", t.Unix(), t.Nanosecond()/1000) }

func timeOf(stamp string) time.Time {
	var seconds, micro int64
	_, _ = fmt.Sscanf(stamp, "%d.%d", &seconds, &micro)
	return time.Unix(seconds, micro*1000)
}

// cursor is how far the bot has read. It outlasts a restart, so that the history yields each message once.
type cursor struct {
	path string

	mu      sync.Mutex
	saved   readSoFar
	pending map[string]string // as Taken, but not yet on disk
}

type readSoFar struct {
	// Since is the stamp up to which every message is dealt with.
	Since string `json:"since"`
	// Taken has the stamps of the later ones that are, by channel and stamp.
	Taken map[string]string `json:"taken"`
	// Strangers has the last stamp of each who was not paired then. Pairing must not run what they wrote before it.
	Strangers map[string]string `json:"strangers"`
	// Threads has the last stamp of each that is a chat, by channel and thread.
	Threads map[string]string `json:"threads"`
}

func key(channel, stamp string) string { return channel + "/" + stamp }

// load returns Since. Without a file that is now, since another computer may have run what came before.
func (c *cursor) load(now string) (since string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := &c.saved; c.pending == nil {
		data, _ := safefile.ReadFile(c.path)
		_ = json.Unmarshal(data, s)
		s.Since = cmp.Or(s.Since, now)
		for _, m := range []*map[string]string{&c.pending, &s.Taken, &s.Strangers, &s.Threads} {
			if *m == nil {
				*m = map[string]string{}
			}
		}
	}
	return c.saved.Since
}

// begin reports whether a message is new.
func (c *cursor) begin(m message, at messenger.Place, paired bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, id := &c.saved, key(m.Channel, m.TS)
	if c.pending[id] != "" || s.Taken[id] != "" || m.TS <= s.Strangers[m.User] {
		return false
	}
	if c.pending[id] = m.TS; !paired {
		s.Strangers[m.User] = m.TS
	} else if at.Thread != "" {
		s.Threads[key(m.Channel, at.Thread)] = m.TS
	}
	return true
}

// finish notes that a message is on disk.
func (c *cursor) finish(m message) {
	c.mu.Lock()
	id := key(m.Channel, m.TS)
	delete(c.pending, id)
	c.saved.Taken[id] = m.TS
	c.mu.Unlock()
	c.save()
}

// reach notes that the link has been whole up to a stamp.
func (c *cursor) reach(latest string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, waiting := range c.pending {
		latest = min(latest, waiting)
	}
	c.saved.Since = max(c.saved.Since, stamp(timeOf(latest).Add(-lateness)))
}

// save may fail without harm to a prompt: the journal also knows which have run.
func (c *cursor) save() {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &c.saved
	passed := func(_, stamp string) bool { return stamp < s.Since }
	maps.DeleteFunc(s.Taken, passed)
	maps.DeleteFunc(s.Strangers, passed)
	if extra := len(s.Threads) - maxThreads; extra > 0 {
		oldest := slices.Sorted(maps.Values(s.Threads))[extra]
		maps.DeleteFunc(s.Threads, func(_, stamp string) bool { return stamp < oldest })
	}
	data, _ := json.Marshal(s)
	_ = safefile.WriteFile(c.path, data)
}

// follows reports whether a thread is a chat.
func (c *cursor) follows(channel, thread string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.saved.Threads[key(channel, thread)] != ""
}

func (c *cursor) recentThreads(channel string) map[string]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	threads, oldest := map[string]bool{}, stamp(timeOf(c.saved.Since).Add(-recentUse))
	for id, last := range c.saved.Threads {
		if thread, here := strings.CutPrefix(id, key(channel, "")); here && last > oldest {
			threads[thread] = true
		}
	}
	return threads
}
