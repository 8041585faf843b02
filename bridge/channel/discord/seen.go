package discord

import (
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/safefile"
)

// lateness is how far behind a newer message the gateway may bring an older one.
const lateness = 10 * time.Minute

// seen remembers which messages were taken, so that reading the history loses none and repeats none.
type seen struct {
	path    string
	waiting sync.WaitGroup
	saving  sync.Mutex // taken before mu

	mu      sync.Mutex
	closed  chan struct{} // once the bot has stopped; nil until the file is read
	pending map[snowflake]bool
	changed bool // since the last save
	saved   struct {
		// Floor and all before it are taken. So are those in Taken.
		Floor snowflake          `json:"floor"`
		Taken map[snowflake]bool `json:"taken"`
		// Strangers has each one's latest message. It and those before it must not run once they are paired.
		Strangers map[string]snowflake `json:"strangers"`
	}
}

// open reads the file. Without one, nothing before now counts.
func (s *seen) open(now snowflake) error {
	s.mu.Lock()
	if s.closed == nil {
		s.closed, s.pending, s.changed = make(chan struct{}), map[snowflake]bool{}, true
		if data, err := safefile.ReadFile(s.path); err != nil || json.Unmarshal(data, &s.saved) != nil || s.saved.Taken == nil || s.saved.Strangers == nil {
			s.saved.Floor, s.saved.Taken, s.saved.Strangers = now, map[snowflake]bool{}, map[string]snowflake{}
		}
	}
	s.mu.Unlock()
	if err := s.save(); err != nil {
		return messenger.Error{Cause: messenger.Rejected, Wait: time.Minute, Text: fmt.Sprintf("The computer cannot note which messages have run: %v. Check its disk.", err)}
	}
	return nil
}

// save writes once for all the changes that waited for it, since hundreds may come together.
func (s *seen) save() (err error) {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed {
		data, _ := json.Marshal(s.saved)
		s.changed = false
		s.mu.Unlock()
		err = safefile.WriteFile(s.path, data)
		s.mu.Lock()
		s.changed = s.changed || err != nil
	}
	return err
}

func (s *seen) floor() snowflake {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saved.Floor
}

// once calls take for a new message. It counts as taken when what take returns is closed.
func (s *seen) once(id snowflake, user string, paired bool, take func() <-chan struct{}) {
	s.mu.Lock()
	if id <= max(s.saved.Floor, s.saved.Strangers[user]) || s.saved.Taken[id] || s.pending[id] {
		s.mu.Unlock()
		return
	}
	s.pending[id] = true
	s.waiting.Add(1)
	s.mu.Unlock()
	onDisk := take()
	go func() {
		defer s.waiting.Done()
		select {
		case <-onDisk:
		case <-s.closed:
			select {
			case <-onDisk:
			default:
				return
			}
		}
		s.mu.Lock()
		s.changed = true
		if delete(s.pending, id); paired {
			s.saved.Taken[id] = true
		} else {
			s.saved.Strangers[user] = max(id, s.saved.Strangers[user])
		}
		s.mu.Unlock()
		_ = s.save() // if that fails the message may come again, and the chat knows its id
	}()
}

// reach notes that all messages up to a time have come, but for late ones. The next save keeps that.
func (s *seen) reach(t time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	floor := idAt(t.Add(-lateness))
	for id := range s.pending {
		floor = min(floor, id-1)
	}
	s.saved.Floor = max(s.saved.Floor, floor)
	maps.DeleteFunc(s.saved.Taken, func(id snowflake, _ bool) bool { return id <= floor })
	maps.DeleteFunc(s.saved.Strangers, func(_ string, id snowflake) bool { return id <= floor })
}

// Close implements messenger.Service.
func (b *bot) Close() {
	if b.api.Close(); b.seen.closed != nil {
		close(b.seen.closed)
		b.seen.waiting.Wait()
	}
}
