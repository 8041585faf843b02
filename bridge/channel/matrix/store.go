package matrix

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/matrix/homeserver"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/safefile"
)

// state is what survives a restart. One file holds it all, so that the cursor never passes a key that was not saved.
type state struct {
	Keys    e2ee.Keys
	Since   string            // the cursor of /sync
	Waiting []waiting         // events behind the cursor that are not yet in the journal
	Invites []invite          // those that may still be accepted
	Private map[string]string // each person's room
}

// store keeps the state. Its lock is never held across a call to the homeserver.
type store struct {
	file   string
	people people

	mu     sync.Mutex
	loaded bool
	state  state
}

// load reads the file, unless it has done so. Nothing may be changed before.
func (s *store) load() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.loaded {
		return nil
	}
	saved := state{Private: map[string]string{}}
	if data, err := safefile.ReadFile(s.file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return diskFailure(err)
	} else if err == nil && json.Unmarshal(data, &saved) != nil {
		return messenger.Rejection("The bot's keys in " + s.file + " are damaged. Delete that file. " + homeserver.SignInCue)
	}
	s.state, s.loaded = saved, true
	return nil
}

// change edits the state, and saves it if the edit succeeds.
func (s *store) change(edit func(*state) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := edit(&s.state); err != nil {
		return err
	}
	s.state.Keys.Trim(s.people.known)
	data, err := json.Marshal(s.state)
	if err == nil {
		err = safefile.WriteFile(s.file, data)
	}
	if err != nil {
		return diskFailure(err)
	}
	return nil
}

func (s *store) changeKeys(edit func(*e2ee.Keys) error) error {
	return s.change(func(now *state) error { return edit(&now.Keys) })
}

// note makes an edit that can wait for the next change to be saved.
func (s *store) note(edit func(*state)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.state)
}

// look reads the state.
func look[V any](s *store, at func(*state) V) (value V) {
	s.note(func(now *state) { value = at(now) })
	return value
}

func diskFailure(err error) error {
	return fmt.Errorf("this computer cannot keep the bot's keys: %w", err)
}
