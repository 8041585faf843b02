package disk

import (
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	// Replaced is a change during which the file was missing for a while. The protocol has no such kind.
	// It matters to a server that watches the disk too, and may have seen only the first half.
	Replaced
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
	began  time.Time // the first look
	feeds  []*Feed
}

type folder struct {
	// Where events tell of changes, the first look reads only names, and a file's stamp is nil until it is touched.
	files   map[string]*stamp
	subdirs map[string]bool
	watch   int
	inode   uint64 // that the names were read from
}

type stamp struct {
	size, modified int64
	identity       uint64 // the inode and its time of change, where there are such
	content        uint64 // a hash, kept only while the times prove nothing
}

func stampOf(info fs.FileInfo) stamp {
	inode, changed := lineage(info)
	return stamp{size: info.Size(), modified: info.ModTime().UnixNano(), identity: inode<<32 ^ uint64(changed.UnixNano())}
}

// touch is what is known to have happened at a path, whatever its stamp says now.
type touch struct{ written, removed bool }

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

// Follows reports whether changes to a folder's files are reported.
func (f *Feed) Follows(dir string) bool {
	f.tree.mu.Lock()
	defer f.tree.mu.Unlock()
	return f.tree.dirs[dir] != nil
}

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
		t.began = time.Now()
		t.scan(t.root, true)
		return
	}
	if t.events == nil || t.dirs[t.root] == nil {
		t.scan(t.root, false)
		return
	}
	touched, complete := t.events.drain()
	for path := range t.links { // update lists again those that are still there
		if _, known := touched[path]; !known {
			touched[path] = touch{}
		}
	}
	clear(t.links)
	for path, how := range touched {
		if how.removed { // a new folder can get the inode of the old one
			t.forget(path)
		}
	}
	for path, how := range touched {
		if parent := t.dirs[filepath.Dir(path)]; parent != nil {
			info, _ := os.Lstat(path)
			t.update(parent, path, info, how)
		}
	}
	if !complete || t.events == nil {
		t.scan(t.root, false)
	}
}

// scan brings a folder and all below it up to date.
func (t *Tree) scan(dir string, first bool) {
	known := t.dirs[dir]
	if known == nil {
		known = &folder{}
		t.dirs[dir] = known
	}
	// Watching starts before reading, so that nothing falls between the two.
	if t.events != nil && !t.events.add(dir, &known.watch) {
		t.giveUpEvents()
	}
	entries, inode, err := readFolder(dir)
	if os.IsNotExist(err) {
		t.forget(dir)
		return
	}
	if known.files == nil {
		known.files, known.subdirs = make(map[string]*stamp, len(entries)), map[string]bool{}
	}
	swapped := !first && known.inode != inode // for another folder, whose files may be old and yet different
	known.inode = inode
	present := map[string]bool{}
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case t.files > maxFiles:
			return
		case first && t.events != nil && entry.Type().IsRegular():
			known.files[name] = nil
			t.files++
		case first && entry.IsDir() && followed(filepath.Join(dir, name)):
			known.subdirs[name] = true
			t.scan(filepath.Join(dir, name), true)
		default:
			present[name] = true
			info, _ := entry.Info()
			t.update(known, filepath.Join(dir, name), info, touch{written: swapped, removed: swapped})
		}
	}
	if first {
		return
	}
	for name := range known.files {
		if !present[name] {
			t.update(known, filepath.Join(dir, name), nil, touch{})
		}
	}
	for name := range known.subdirs {
		if !present[name] {
			t.update(known, filepath.Join(dir, name), nil, touch{})
		}
	}
}

func readFolder(dir string) (entries []fs.DirEntry, inode uint64, err error) {
	if info, err := os.Lstat(dir); err == nil {
		inode, _ = lineage(info)
	}
	entries, err = os.ReadDir(dir)
	return entries, inode, err
}

// update records what is now at a path: nothing, if info is nil.
func (t *Tree) update(parent *folder, path string, info fs.FileInfo, how touch) {
	name := filepath.Base(path)
	if info != nil && info.IsDir() && followed(path) {
		parent.subdirs[name] = true
		t.scan(path, false)
	} else if parent.subdirs[name] {
		delete(parent.subdirs, name)
		t.forget(path)
	}
	last, existed := parent.files[name]
	if info == nil || info.IsDir() && (!IsPackage(path) || isScope(path) || name == ".cache" || name == "__pycache__") {
		if existed {
			delete(parent.files, name)
			t.files--
			t.report(path, Deleted)
		}
		return
	}
	regular := info.Mode().IsRegular()
	if info.Mode()&fs.ModeSymlink != 0 && !IsPackage(path) {
		target, err := os.Stat(path)
		if err == nil && !target.IsDir() {
			info = target
		}
		if t.events != nil && (err != nil || !target.IsDir()) {
			t.links[path] = true
		}
	}
	inode, changed := lineage(info)
	now := stampOf(info)
	if info.IsDir() { // its time moves whenever Python caches a module in it
		now = stamp{size: -1, identity: inode}
	}
	var old stamp
	if last != nil {
		old = *last
	} else if existed && regular && changed.Before(t.began.Add(-clockGrain)) {
		old = now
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
	} else if how.removed {
		t.report(path, Replaced)
	} else if how.written || old != now {
		t.report(path, Changed)
	}
	if !fresh {
		now.content = 0
	}
	if last == nil || *last != now {
		parent.files[strings.Clone(name)] = new(now)
	}
}

// followed leaves out the folders that hold no source: version control, and caches such as Cargo's.
func followed(dir string) bool {
	switch filepath.Base(dir) {
	case ".git", ".hg", ".svn", ".cache", "__pycache__":
		return false
	case "target":
		return !Exists(filepath.Dir(dir), "Cargo.toml")
	}
	return !IsPackage(dir) || isScope(dir)
}

// isScope reports whether a folder groups npm packages, as node_modules/@types does.
func isScope(dir string) bool {
	return strings.HasPrefix(filepath.Base(dir), "@") && filepath.Base(filepath.Dir(dir)) == "node_modules"
}

// IsPackage reports whether a path is at the top of a folder of installed packages. A Tree reports such
// a package as if it were a file, and does not look inside it.
func IsPackage(path string) bool {
	parent := filepath.Base(filepath.Dir(path))
	return parent == "node_modules" || parent == "site-packages" || isScope(filepath.Dir(path))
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
		case f.pending == nil, (before == Created || before == Replaced) && (kind == Changed || kind == Replaced):
		case before == Deleted && kind == Created:
			f.pending[path] = Replaced
		default:
			f.pending[path] = kind
		}
	}
}
