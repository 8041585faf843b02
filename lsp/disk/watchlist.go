package disk

import (
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// File times come from a clock that can be this far behind the real one.
const clockLag = 20 * time.Millisecond

// maxListed bounds the folders of a Watchlist.
const maxListed = 20_000

// Watchlist follows single folders that a Tree leaves out, such as those of the installed packages that a project
// imports. Following all installed packages would cost far more. It only tells whether anything has changed.
type Watchlist struct {
	keep func(name string) bool
	seed maphash.Seed

	mu      sync.Mutex
	events  *events           // nil if there are none to rely on
	dirs    map[string]uint64 // each with a hash of its entries. It is nil once the list is closed.
	added   map[string]bool   // the same folders as they were named, perhaps through links
	changed bool
}

// NewWatchlist returns an empty list, in which only subfolders and the files to keep count.
func NewWatchlist(keep func(name string) bool) *Watchlist {
	return &Watchlist{keep: keep, seed: maphash.MakeSeed(), dirs: map[string]uint64{}, added: map[string]bool{}}
}

// Add follows a folder whose files were read at some time after since, and reports whether it is new to the list.
func (w *Watchlist) Add(dir string, since time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.added[dir] || w.dirs == nil || len(w.dirs) >= maxListed {
		return false
	}
	w.added[dir], dir = true, Real(dir)
	if _, known := w.dirs[dir]; known {
		return true
	}
	if len(w.dirs) == 0 {
		w.events = newEvents("")
	}
	if w.events != nil && !w.events.add(dir, new(int)) {
		w.events.close()
		w.events = nil
	}
	sum, latest := w.read(dir)
	w.dirs[dir], w.changed = sum, w.changed || latest.After(since.Add(-clockLag))
	return true
}

// AddBelow is Add for a folder and all the folders in it.
func (w *Watchlist) AddBelow(dir string, since time.Time) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (path != dir && !followed(path) || !w.Add(path, since)) {
			return fs.SkipDir
		}
		return nil
	})
}

// read returns a hash of a folder's entries, and when the last of its files changed.
func (w *Watchlist) read(dir string) (sum uint64, latest time.Time) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() == "__pycache__" || !entry.IsDir() && !w.keep(entry.Name()) {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			continue
		}
		inode, changed := lineage(info)
		now := stamp{identity: inode}
		if !entry.IsDir() {
			now = stampOf(info)
			for _, t := range []time.Time{changed, info.ModTime()} {
				if t.After(latest) && t.Before(time.Now()) {
					latest = t
				}
			}
		}
		sum += maphash.String(w.seed, entry.Name()) ^ maphash.Comparable(w.seed, now)
	}
	return sum, latest
}

// Changed reports whether any of the folders has changed since its files were read.
func (w *Watchlist) Changed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	var touched map[string]touch
	complete := false
	if w.events != nil {
		touched, complete = w.events.drain()
	}
	suspects := w.dirs
	if complete {
		suspects = map[string]uint64{}
		for path, how := range touched {
			w.changed = w.changed || how.written && w.keep(filepath.Base(path))
			suspects[filepath.Dir(path)] = w.dirs[filepath.Dir(path)]
		}
	}
	for dir, old := range suspects {
		if !w.changed {
			sum, _ := w.read(dir)
			w.changed = sum != old
		}
	}
	return w.changed
}

// Close lets go of everything.
func (w *Watchlist) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.events != nil {
		w.events.close()
	}
	w.events, w.dirs = nil, nil
}
