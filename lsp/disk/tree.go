package disk

import (
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Kind is what happened to a file, numbered as in the Language Server Protocol.
type Kind int

// The kinds of change.
const (
	Created Kind = iota + 1
	Changed
	Deleted
)

// Changes holds what happened, by absolute path.
type Changes map[string]Kind

// A file written this shortly before it was looked at can be written again with no change to its time.
const clockGrain = 2 * time.Second

// maxFiles bounds a Tree's memory.
const maxFiles = 1_000_000

// Tree knows the files under a folder. It runs no goroutine: changes are gathered when a Feed is read.
// Where the system queues events, that costs one call. Elsewhere it walks the folder.
type Tree struct {
	root string
	seed maphash.Seed

	mu     sync.Mutex
	events *events // nil when walking
	dirs   map[string]*folder
	links  map[string]bool // to files, whose changes raise no event under the link's name
	files  int
	feeds  []*Feed
}

type folder struct {
	files   map[string]stamp
	subdirs map[string]bool
	watch   int
}

type stamp struct {
	size, modified int64
	identity       uint64 // the inode and its time of change, where there are such
	content        uint64 // a hash, kept only while the times prove nothing
}

// NewTree returns a Tree that reads nothing until its first Feed is.
func NewTree(root string) *Tree { return &Tree{root: root, seed: maphash.MakeSeed()} }

// Feed is one reader's view of a Tree's changes.
type Feed struct {
	tree    *Tree
	pending Changes // nil before the first Drain
}

// Follow returns a Feed, which reports changes from its first Drain on.
func (t *Tree) Follow() *Feed {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := &Feed{tree: t}
	t.feeds = append(t.feeds, f)
	return f
}

// Drain returns every change that was made before the call and not yet reported.
func (f *Feed) Drain() Changes {
	t := f.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.feeds, f) {
		return nil
	}
	t.refresh()
	changes := f.pending
	f.pending = Changes{}
	return changes
}

// Root returns the folder that is followed.
func (f *Feed) Root() string { return f.tree.root }

// Whole reports whether the Tree follows every file. It stops at a million.
func (f *Feed) Whole() bool {
	f.tree.mu.Lock()
	defer f.tree.mu.Unlock()
	return f.tree.files <= maxFiles
}

// Files lists the files as of the last Drain, in no order.
func (f *Feed) Files(keep func(name string) bool) (paths []string) {
	f.tree.mu.Lock()
	defer f.tree.mu.Unlock()
	for dir, known := range f.tree.dirs {
		for name := range known.files {
			if keep(name) {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

// Close ends the Feed. With its last one the Tree lets go of everything.
func (f *Feed) Close() {
	t := f.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.feeds = slices.DeleteFunc(t.feeds, func(other *Feed) bool { return other == f }); len(t.feeds) == 0 {
		t.giveUpEvents()
		t.dirs, t.links, t.files = nil, nil, 0
	}
}

func (t *Tree) giveUpEvents() {
	if t.events != nil {
		t.events.close()
		t.events = nil
	}
}

func (t *Tree) refresh() {
	if t.dirs == nil {
		t.dirs, t.links, t.events = map[string]*folder{}, map[string]bool{}, newEvents(t.root)
	}
	if t.events == nil || t.dirs[t.root] == nil {
		t.scan(t.root)
		return
	}
	touched, complete := t.events.drain()
	for path := range t.links { // update lists again those that are still there
		if _, known := touched[path]; !known {
			touched[path] = false
		}
	}
	clear(t.links)
	for path, written := range touched {
		if parent := t.dirs[filepath.Dir(path)]; parent != nil {
			info, _ := os.Lstat(path)
			t.update(parent, path, info, written)
		}
	}
	if !complete || t.events == nil {
		t.scan(t.root)
	}
}

// scan brings a folder and all below it up to date.
func (t *Tree) scan(dir string) {
	known := t.dirs[dir]
	if known == nil {
		known = &folder{files: map[string]stamp{}, subdirs: map[string]bool{}}
		t.dirs[dir] = known
	}
	// Watching starts before reading, so that nothing falls between the two.
	if t.events != nil && !t.events.add(dir, &known.watch) {
		t.giveUpEvents()
	}
	entries, err := os.ReadDir(dir)
	if os.IsNotExist(err) {
		t.forget(dir)
		return
	}
	present := make(map[string]bool, len(entries))
	for _, entry := range entries {
		if t.files > maxFiles {
			return
		}
		present[entry.Name()] = true
		info, _ := entry.Info()
		t.update(known, filepath.Join(dir, entry.Name()), info, false)
	}
	for name := range known.files {
		if !present[name] {
			t.update(known, filepath.Join(dir, name), nil, false)
		}
	}
	for name := range known.subdirs {
		if !present[name] {
			t.update(known, filepath.Join(dir, name), nil, false)
		}
	}
}

// update records what is now at a path: nothing, if info is nil.
func (t *Tree) update(parent *folder, path string, info fs.FileInfo, written bool) {
	name := filepath.Base(path)
	if info != nil && info.IsDir() && followed(path) {
		parent.subdirs[name] = true
		t.scan(path)
	} else if parent.subdirs[name] {
		delete(parent.subdirs, name)
		t.forget(path)
	}
	old, existed := parent.files[name]
	if info == nil || info.IsDir() && (!IsPackage(path) || name[0] == '.' || name == "__pycache__") {
		if existed {
			delete(parent.files, name)
			t.files--
			t.report(path, Deleted)
		}
		return
	}
	if info.Mode()&fs.ModeSymlink != 0 && !IsPackage(path) {
		target, err := os.Stat(path)
		if err == nil && !target.IsDir() {
			info = target
		}
		if t.events != nil && (err != nil || !target.IsDir()) {
			t.links[path] = true
		}
	}
	now := stamp{size: info.Size(), modified: info.ModTime().UnixNano(), identity: identity(info)}
	if info.IsDir() { // its time moves whenever Python caches a module in it
		now = stamp{}
	}
	fresh := t.events == nil && !info.IsDir() && time.Since(info.ModTime()).Abs() < clockGrain
	if old.content != 0 || fresh {
		text, _ := Read(path)
		now.content = maphash.String(t.seed, text) | 1
	}
	if old.content == 0 {
		old.content = now.content
	}
	if !existed {
		t.files++
		t.report(path, Created)
	} else if written || old != now {
		t.report(path, Changed)
	}
	if !fresh {
		now.content = 0
	}
	parent.files[name] = now
}

// followed leaves out the folders that hold no source: version control, and caches such as Cargo's.
func followed(dir string) bool {
	switch filepath.Base(dir) {
	case ".git", ".hg", ".svn", ".cache", "__pycache__":
		return false
	case "target":
		return !Exists(filepath.Dir(dir), "Cargo.toml")
	}
	return !IsPackage(dir)
}

// IsPackage reports whether a path is at the top of a folder of installed packages. A Tree reports such
// a package as if it were a file, and does not look inside it.
func IsPackage(path string) bool {
	parent := filepath.Base(filepath.Dir(path))
	return parent == "node_modules" || parent == "site-packages"
}

func (t *Tree) forget(dir string) {
	known := t.dirs[dir]
	if known == nil {
		return
	}
	delete(t.dirs, dir)
	t.files -= len(known.files)
	if t.events != nil {
		t.events.remove(dir, known.watch)
	}
	for name := range known.files {
		t.report(filepath.Join(dir, name), Deleted)
	}
	for name := range known.subdirs {
		t.forget(filepath.Join(dir, name))
	}
}

func (t *Tree) report(path string, kind Kind) {
	for _, f := range t.feeds {
		switch before := f.pending[path]; {
		case f.pending == nil, before == Created && kind == Changed:
		case before == Deleted && kind == Created:
			f.pending[path] = Changed
		default:
			f.pending[path] = kind
		}
	}
}
