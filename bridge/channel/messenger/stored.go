package messenger

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"sync"
	"sync/atomic"

	"linco-tray/bridge/safefile"
)

// stored is a map that is kept in a file. Reading it never waits.
type stored[V any] struct {
	path    string
	saving  sync.Mutex
	current atomic.Pointer[map[string]V]
}

func load[V any](b *bot, ending string) *stored[V] {
	path := b.file(ending)
	var saved map[string]V
	data, err := safefile.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		b.log.Warn("cannot read one of the bot's files, so it starts empty", "file", path, "error", err)
	}
	s := &stored[V]{path: path}
	s.current.Store(&saved)
	return s
}

// all must not be changed.
func (s *stored[V]) all() map[string]V { return *s.current.Load() }

// change edits a copy, which counts once it is saved.
func (s *stored[V]) change(edit func(map[string]V)) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	next := map[string]V{}
	maps.Copy(next, s.all())
	edit(next)
	data, err := json.Marshal(next)
	if err == nil {
		err = safefile.WriteFile(s.path, data)
	}
	if err == nil {
		s.current.Store(&next)
	}
	return err
}
