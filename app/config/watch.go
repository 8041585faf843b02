package config

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// settle is how long the file must be left alone: an editor saves in several steps.
const settle = 200 * time.Millisecond

// Watch calls changed after each change to config.json, one call at a time, until ctx ends.
// It returns once it is watching. The home must exist.
func Watch(ctx context.Context, home string, changed func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		// Folders are watched, because a save by renaming ends a watch on the file.
		if err = watcher.Add(home); err != nil {
			watcher.Close()
		}
	}
	if err != nil {
		return fmt.Errorf("Cannot watch the settings (%w). Run `linco-tray reload` after changing them.", err)
	}
	followLink(watcher, home)
	go func() {
		defer watcher.Close()
		var due <-chan time.Time
		name := filepath.Base(target(home))
		for {
			select {
			case <-ctx.Done():
				return
			case e := <-watcher.Events:
				if base := filepath.Base(e.Name); e.Op != fsnotify.Chmod && (base == "config.json" || base == name) {
					due = time.After(settle)
				}
			case <-watcher.Errors: // events were lost
				due = time.After(settle)
			case <-due:
				followLink(watcher, home)
				name = filepath.Base(target(home))
				changed()
			}
		}
	}()
	return nil
}

// followLink also watches the folder that config.json links into, if it does.
func followLink(watcher *fsnotify.Watcher, home string) {
	realHome, _ := filepath.EvalSymlinks(home)
	if dir := filepath.Dir(target(home)); dir != home && dir != realHome {
		_ = watcher.Add(dir) // a link may lead nowhere
	}
}
