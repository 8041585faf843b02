// Package checkpoint remembers what each turn changed in a folder, and can take that back.
//
// git only says which files it would not ignore. Their bytes are copied into a private store, named by their hash, so
// the user's repository is never written to, no filter runs, and permissions are kept exactly.
//
// The store has a folder for each project: objects/ holds the contents, index the files as they were last seen,
// turns/<chat>/ one record for each turn that changed something, open/ a note for each turn that is under way,
// and restoring the plan of an undo that is.
package checkpoint

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"linco-tray/bridge/git"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/safefile"
)

// Limits bound what is kept.
type Limits struct {
	FileBytes    int64 // a larger file is named when it changes, but not kept
	ProjectBytes int64 // a larger project has no checkpoints
	ProjectFiles int
	TotalBytes   int64
	Age          time.Duration
}

// Usual are the limits that the app runs with.
var Usual = Limits{FileBytes: 25 << 20, ProjectBytes: 2 << 30, ProjectFiles: 500_000, TotalBytes: 5 << 30, Age: 14 * 24 * time.Hour}

// keepLoaded is how long a project's index stays in memory after its last use.
const keepLoaded = 2 * time.Minute

// Store is the checkpoints of all projects. It is safe for concurrent use.
type Store struct {
	dir      string
	git      git.Program
	limits   Limits
	revision atomic.Uint64
	run      string // begins the names of the notes that this process writes

	mu       sync.Mutex
	projects map[string]*project // by the name of their folder in the store
	open     map[*Open]bool

	// afterStep, which only tests set, is called after each change that a restore makes.
	afterStep func()
}

// New does no I/O.
func New(dir string, program git.Program, limits Limits) *Store {
	return &Store{dir: dir, git: program, limits: limits, run: rand.Text(), projects: map[string]*project{}, open: map[*Open]bool{}, afterStep: func() {}}
}

// project is one folder's part of the store. One caller at a time holds it.
type project struct {
	*Store
	name, root string // root is empty if only the store's side is wanted
	held       chan struct{}

	users  int // guarded by Store.mu, as is unload
	unload *time.Timer

	index   snapshot // nil until it is loaded
	unsaved bool
}

func (p *project) path(elem ...string) string {
	return filepath.Join(append([]string{p.dir, p.name}, elem...)...)
}

func projectName(root string) string {
	sum := sha256.Sum256([]byte(root))
	return hex.EncodeToString(sum[:12])
}

// hold waits for a folder's project. Call release when done.
func (s *Store) hold(ctx context.Context, dir string) (*project, error) {
	root := paths.Real(dir)
	p, err := s.holdByName(ctx, projectName(root))
	if err == nil {
		p.root = root
	}
	return p, err
}

func (s *Store) holdByName(ctx context.Context, name string) (*project, error) {
	s.mu.Lock()
	p := s.projects[name]
	if p == nil {
		p = &project{Store: s, name: name, held: make(chan struct{}, 1)}
		s.projects[name] = p
	}
	p.users++
	s.mu.Unlock()
	select {
	case p.held <- struct{}{}:
		return p, nil
	case <-ctx.Done():
		p.leave()
		return nil, ctx.Err()
	}
}

func (p *project) release() {
	<-p.held
	p.leave()
}

func (p *project) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.users--; p.users > 0 {
		return
	}
	if p.unload != nil {
		p.unload.Stop()
	}
	p.unload = time.AfterFunc(keepLoaded, p.saveAndUnload)
}

func (p *project) saveAndUnload() {
	p.held <- struct{}{}
	defer func() { <-p.held }()
	p.saveIndex()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.users == 0 && p.projects[p.name] == p {
		delete(p.projects, p.name)
	}
}

// Close saves what makes the next start's first checkpoints quick.
func (s *Store) Close() {
	s.mu.Lock()
	var loaded []*project
	for _, p := range s.projects {
		if loaded = append(loaded, p); p.unload != nil {
			p.unload.Stop()
		}
	}
	s.mu.Unlock()
	for _, p := range loaded {
		p.saveAndUnload()
	}
}

// loadIndex and saveIndex ignore failures: without the index, files are only read again.
func (p *project) loadIndex() {
	if p.index == nil && load(p.path("index"), &p.index) != nil {
		p.index = snapshot{}
	}
}

func (p *project) saveIndex() {
	if p.unsaved && save(p.path("index"), p.index) != nil {
		_ = os.Remove(p.path("index")) // it may name contents that have since been pruned
	}
	p.unsaved = false
}

// save and load use gob, because a file's name need not be UTF-8, which JSON's strings must be.
func save(path string, value any) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return safefile.Stream(path, 0o600, func(w io.Writer) error { return gob.NewEncoder(w).Encode(value) })
}

func load(path string, value any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return gob.NewDecoder(file).Decode(value)
}
