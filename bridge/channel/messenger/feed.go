package messenger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/nudge"
	"linco-tray/bridge/safefile"
)

const (
	// lateness is how long after a later message an earlier one may still arrive. Slack's last repeat comes after five minutes.
	lateness = 10 * time.Minute
	// maxQueued is how many live messages may wait while the missed ones are fetched.
	maxQueued = 1000
	// maxThreads is how many are remembered as chats.
	maxThreads = 1000
)

// Feed serves one connection to a service that keeps nothing for a bot that is away. Once new messages are sure to
// arrive, the missed ones are read from the chats' history, and go before them. Each is handed over once.
type Feed struct {
	Inbox
	client   *Client
	cursor   *cursor
	accepted chan struct{}
	queue    chan func() error
}

// Feed begins one. Call it after a first call through the client, and before connecting.
func (in Inbox) Feed(client *Client) (*Feed, error) {
	c := in.c
	if c.cursor == nil {
		c.cursor = openCursor(c.file(".cursor.json"), client.Now())
	}
	if err := c.cursor.save(); err != nil {
		return nil, Error{Cause: Rejected, Wait: time.Minute, Text: fmt.Sprintf("The computer cannot note which messages have run: %v. Check its disk.", err)}
	}
	return &Feed{in, client, c.cursor, make(chan struct{}, 1), make(chan func() error, maxQueued)}, nil
}

// Accepted reports that from now on the connection brings every new message.
func (f *Feed) Accepted() { nudge.Send(f.accepted) }

// Queue has Run call take for a message from the connection. It never waits. If it fails, the connection must end; the
// next one finds the message in the history.
func (f *Feed) Queue(written time.Time, take func() error) error {
	step := func() (err error) {
		if err = take(); err == nil {
			f.cursor.reach(written)
		}
		return err
	}
	select {
	case f.queue <- step:
		return nil
	default:
		return errors.New("too many messages came at once")
	}
}

// Run returns when ctx ends or a step fails. catchUp must Take what paired people wrote after a time, oldest first in each chat.
func (f *Feed) Run(ctx context.Context, catchUp func(since time.Time) error) error {
	select {
	case <-f.accepted:
	case <-ctx.Done():
		return ctx.Err()
	}
	began := f.client.Now()
	err := catchUp(f.cursor.since())
	if err == nil {
		f.cursor.reach(began)
		f.c.note("cannot note how far the bot has read", f.cursor.save())
		f.Connected()
	}
	for err == nil {
		select {
		case step := <-f.queue:
			err = step()
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// Take receives a message, unless that was done before. written is by the service's clock. confirm is called once the
// message is on disk or needs nothing.
func (f *Feed) Take(m Incoming, written time.Time, confirm func()) {
	if !f.cursor.begin(m, written, f.Paired(m.User)) {
		confirm()
		return
	}
	m.Sent = f.client.Local(written)
	onDisk := f.Receive(m)
	f.c.spawn(func() {
		select {
		case <-onDisk:
		case <-f.c.running.Done():
		}
		if isClosed(onDisk) {
			f.cursor.finish(m, written)
			f.c.note("cannot note how far the bot has read", f.cursor.save()) // the journal also knows which prompts have run
			confirm()
		}
	})
}

// Threads lists those of a chat in which a paired person has written to the bot.
func (f *Feed) Threads(chat string) map[string]bool {
	f.cursor.mu.Lock()
	defer f.cursor.mu.Unlock()
	threads := map[string]bool{}
	for key := range f.cursor.saved.Threads {
		if thread, here := strings.CutPrefix(key, chat+"/"); here {
			threads[thread] = true
		}
	}
	return threads
}

// times are by the service's clock.
type times = map[string]time.Time

// cursor is how far the bot has read. It outlasts a restart.
type cursor struct {
	path   string
	saving sync.Mutex // taken before mu

	mu      sync.Mutex
	pending times // as Taken, but not yet on disk
	changed bool  // since the last save
	saved   struct {
		// Since is the time up to which every message is dealt with, and Taken has the later ones that are.
		Since time.Time `json:"since"`
		Taken times     `json:"taken,omitempty"`
		// Unpaired has the last message of each who was not paired then. Pairing must not run what they wrote before.
		Unpaired times `json:"strangers,omitempty"`
		Threads  times `json:"threads,omitempty"`
	}
}

// openCursor starts from now if there is no file, since another computer may have run what came before.
func openCursor(path string, now time.Time) *cursor {
	c := &cursor{path: path, pending: times{}, changed: true}
	s := &c.saved
	s.Since, s.Taken, s.Unpaired, s.Threads = now, times{}, times{}, times{}
	data, _ := safefile.ReadFile(path)
	_ = json.Unmarshal(data, s)
	return c
}

func (c *cursor) since() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.saved.Since
}

// begin reports whether a message is new.
func (c *cursor) begin(m Incoming, written time.Time, paired bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, id := &c.saved, m.turnID()
	afterPairing := written.After(s.Unpaired[m.User])
	if !c.pending[id].IsZero() || !s.Taken[id].IsZero() || !written.After(s.Since) || paired && !afterPairing {
		return false
	}
	if c.pending[id] = written; !paired && afterPairing {
		s.Unpaired[m.User] = written
	} else if paired && m.Thread != "" {
		s.Threads[m.Chat+"/"+m.Thread] = written
	}
	return true
}

// finish notes that a message is on disk.
func (c *cursor) finish(m Incoming, written time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, m.turnID())
	c.saved.Taken[m.turnID()], c.changed = written, true
}

// reach notes that all messages up to a time have come, but for late ones.
func (c *cursor) reach(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, since := &c.saved, t.Add(-lateness)
	for _, written := range c.pending {
		if !written.After(since) {
			since = written.Add(-time.Microsecond)
		}
	}
	if since.After(s.Since) {
		s.Since, c.changed = since, true
	}
	passed := func(_ string, written time.Time) bool { return !written.After(s.Since) }
	maps.DeleteFunc(s.Taken, passed)
	maps.DeleteFunc(s.Unpaired, passed)
	if extra := len(s.Threads) - maxThreads; extra > 0 {
		oldest := slices.SortedFunc(maps.Values(s.Threads), time.Time.Compare)[extra]
		maps.DeleteFunc(s.Threads, func(_ string, written time.Time) bool { return written.Before(oldest) })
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
