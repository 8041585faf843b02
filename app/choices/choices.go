// Package choices keeps settings.json, which holds what is chosen in the menu.
package choices

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"

	"linco-tray/app/config"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/jsonedit"
	"linco-tray/bridge/policy"
	"linco-tray/bridge/safefile"
)

// File is a home's settings.json. It is safe for concurrent use.
type File struct {
	path  string
	value atomic.Pointer[config.Choices]

	mu     sync.Mutex
	text   []byte // the whole file, unknown keys too
	broken bool   // the file holds something that a save would lose
}

// Open never fails: what it cannot read stays at its default.
func Open(home string, log *slog.Logger) *File {
	f := &File{path: filepath.Join(home, "settings.json")}
	var value config.Choices
	data, err := safefile.ReadText(f.path)
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if f.broken = err != nil && !errors.Is(err, fs.ErrNotExist); f.broken {
		log.Warn("some of settings.json cannot be read, and is at its default; the next save keeps the file as settings.json.broken", "error", err)
	}
	value.Mode, _ = approval.ParseMode(string(value.Mode))
	f.text = data
	f.value.Store(&value)
	return f
}

// Get returns the choices in force.
func (f *File) Get() config.Choices { return *f.value.Load() }

// Change takes effect even if it cannot be saved.
func (f *File) Change(edit func(*config.Choices)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	value := f.Get()
	edit(&value)
	f.value.Store(&value)

	data, err := jsonedit.Merge(f.text, value)
	if err != nil {
		return err
	}
	if f.broken {
		if err := safefile.Rename(f.path, f.path+".broken"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		f.broken = false
	}
	return safefile.WriteFile(f.path, data)
}

// SetModes saves the modes.
func (f *File) SetModes(p policy.Modes) error {
	return f.Change(func(s *config.Choices) { s.Modes = p })
}

// SavedMode is the mode that the app will start with.
func SavedMode(home string) approval.Mode {
	return Open(home, slog.New(slog.DiscardHandler)).Get().Mode
}

// SaveMode sets every chat's mode while the app is not running.
func SaveMode(home string, mode approval.Mode) error {
	return Open(home, slog.New(slog.DiscardHandler)).Change(func(s *config.Choices) { s.Modes = s.WithMode(mode) })
}
