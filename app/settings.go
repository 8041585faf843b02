package app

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
	"linco-tray/bridge/chat"
	"linco-tray/bridge/safefile"
)

type settings config.Choices

type settingsFile struct {
	path  string
	value atomic.Pointer[settings]

	mu     sync.Mutex
	doc    map[string]json.RawMessage // the whole file, unknown keys too
	broken bool                       // the file holds something that a save would lose
}

// openSettings never fails: what it cannot read stays at its default.
func openSettings(home string, log *slog.Logger) *settingsFile {
	f := &settingsFile{path: filepath.Join(home, "settings.json")}
	var value settings
	data, err := safefile.ReadText(f.path)
	if err == nil {
		err = errors.Join(json.Unmarshal(data, &f.doc), json.Unmarshal(data, &value))
	}
	if f.broken = err != nil && !errors.Is(err, fs.ErrNotExist); f.broken {
		log.Warn("some of settings.json cannot be read, and is at its default; the next save keeps the file as settings.json.broken", "error", err)
	}
	value.Mode, _ = approval.ParseMode(string(value.Mode))
	f.value.Store(&value)
	return f
}

func (f *settingsFile) get() settings { return *f.value.Load() }

// change takes effect even if it cannot be saved.
func (f *settingsFile) change(edit func(*settings)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	value := f.get()
	edit(&value)
	f.value.Store(&value)

	ours, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(ours, &f.doc); err != nil {
		return err
	}
	data, err := json.MarshalIndent(f.doc, "", "  ")
	if err != nil {
		return err
	}
	if f.broken {
		if err := safefile.Rename(f.path, f.path+".broken"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		f.broken = false
	}
	return safefile.WriteFile(f.path, append(data, '\n'))
}

func (f *settingsFile) setPolicy(p chat.Policy) error {
	return f.change(func(s *settings) { s.Policy = p })
}

// SavedMode is the mode that the app will start with.
func SavedMode(home string) approval.Mode {
	return openSettings(home, slog.New(slog.DiscardHandler)).get().Mode
}

// SaveMode sets every chat's mode while the app is not running.
func SaveMode(home string, mode approval.Mode) error {
	return openSettings(home, slog.New(slog.DiscardHandler)).change(func(s *settings) { s.Policy = s.WithMode(mode) })
}
