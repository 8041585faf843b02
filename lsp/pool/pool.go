// Package pool shares language servers between clients: one for each project and server id.
package pool

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
	"linco-tray/lsp/server"
)

// Options configure a Pool.
type Options struct {
	Runner  host.Runner
	Trust   host.Trust
	Idle    time.Duration // after which an unused server stops
	Rest    time.Duration // after which its memory is looked at; 30 seconds if zero
	Max     int           // of live servers
	Changed func()
}

// Target is a server, and the folder whose changes it must hear of.
type Target struct {
	server.Spec
	Watch string
}

// Key tells the servers that run side by side apart. Targets with one Key share a server.
type Key struct{ id, root, tags, toolchain string }

// Key returns the target's Key.
func (t Target) Key() Key { return Key{t.Route.ID, t.Root, t.Tags, t.Toolchain.Path} }

// Running describes a live server.
type Running struct {
	ID       string `json:"id"`
	Root     string `json:"root"` // absolute
	Starting bool   `json:"starting,omitempty"`
}

// Pool starts servers when they are needed and stops them when they are not.
type Pool struct {
	Options
	live sync.WaitGroup

	mu     sync.Mutex
	closed bool
	slots  map[Key]*slot
	trees  map[string]*disk.Tree
}

// A slot holds one server from its start to its end. A restart makes a new slot.
type slot struct {
	Target
	home  fs.FileInfo // of the root. One that is deleted and made again leaves the server in a folder that is gone.
	end   context.CancelCauseFunc
	life  context.Context
	ready chan struct{} // closed when server or err is set
	gone  chan struct{} // closed when its processes are
	turn  chan struct{} // a lock that can be waited for with a context: it holds a value while the server is in use

	server   *server.Server
	err      error
	baseline int64 // its memory after its first work, guarded by turn

	users int // guarded by Pool.mu, as are the next two
	used  time.Time
	idle  *time.Timer
}

// errStopped ends a server on purpose. Its callers are not given another.
var errStopped = errors.New("stopped")

// New returns an empty Pool, which has no goroutine and no timer.
func New(o Options) *Pool {
	o.Rest = cmp.Or(o.Rest, 30*time.Second)
	return &Pool{Options: o, slots: map[Key]*slot{}, trees: map[string]*disk.Tree{}}
}

// Use runs do with sole use of the server, once that knows of every change on disk. If the server dies,
// do runs once more on a new one, so it must not write.
func (p *Pool) Use(ctx context.Context, target Target, do func(*server.Server) error) error {
	for crashes, restarts := 0, 0; ; {
		s, err := p.join(target)
		if err != nil {
			return err
		}
		err = s.use(ctx, do)
		p.leave(s)
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		case errors.Is(context.Cause(s.life), errStopped):
			return fault.New(fault.Cancelled, "%s was stopped. Ask again to start it.", target.Route.ID)
		case errors.Is(err, server.ErrRestart) || errors.Is(context.Cause(s.life), server.ErrRestart):
			if restarts++; restarts > 3 {
				return fault.New(fault.NotLoaded, "The project's configuration keeps changing. Try again when it has settled.")
			}
		case s.server != nil && !s.server.Conn.Alive() && crashes == 0:
			crashes++
		default:
			return err
		}
		p.retire(s, server.ErrRestart)
		<-s.gone
	}
}

func (s *slot) use(ctx context.Context, do func(*server.Server) error) error {
	select {
	case <-s.ready:
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.err != nil {
		return s.err
	}
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	_, err := s.server.Sync(ctx)
	if err == nil {
		err = do(s.server)
	}
	if s.server.Conn.Hung(err) {
		s.end(err)
	}
	go s.tidy(err == nil)
	return err
}

// tidy does the work that the answer need not wait for, and then ends the turn.
func (s *slot) tidy(succeeded bool) {
	defer func() { <-s.turn }()
	if succeeded {
		s.server.Follow(s.life)
		if s.baseline == 0 {
			s.baseline = s.server.Conn.Memory()
		}
	}
	s.server.Docs.Trim()
}

// Warm starts a server without waiting for it.
func (p *Pool) Warm(target Target) {
	if s, err := p.join(target); err == nil {
		p.leave(s)
	}
}

// serves reports whether a slot's server is what the target asks for.
func (s *slot) serves(target Target, home fs.FileInfo) bool {
	a, b := s.Spec, target.Spec
	a.Route.Priority, a.Route.AutoInstall = b.Route.Priority, b.Route.AutoInstall
	return s.life.Err() == nil && os.SameFile(s.home, home) && disk.Within(s.Watch, target.Watch) && reflect.DeepEqual(a, b)
}

func (p *Pool) join(target Target) (*slot, error) {
	home, err := os.Stat(target.Root)
	if err != nil {
		return nil, fault.New(fault.InvalidFile, "file_not_found. The project's folder is gone.")
	}
	os.SameFile(home, home) // Windows reads a folder's identity only when it is first compared
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, context.Canceled
	}
	k := target.Key()
	s := p.slots[k]
	if s != nil && !s.serves(target, home) {
		p.remove(s, server.ErrRestart)
		s = nil
	}
	if s == nil {
		if len(p.slots) >= p.Max && !p.evict() {
			return nil, fault.New(fault.Unavailable, "%d language servers are at work, which is the limit. Try again shortly.", p.Max)
		}
		s = &slot{Target: target, home: home, ready: make(chan struct{}), gone: make(chan struct{}), turn: make(chan struct{}, 1)}
		s.life, s.end = context.WithCancelCause(context.Background())
		s.idle = time.AfterFunc(p.Idle, func() { p.unused(s) })
		p.slots[k] = s
		if p.trees[target.Watch] == nil {
			p.trees[target.Watch] = disk.NewTree(target.Watch)
		}
		tree := p.trees[target.Watch]
		p.live.Go(func() { p.run(s, tree) })
	}
	s.users++
	return s, nil
}

func (p *Pool) leave(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users, s.used = s.users-1, time.Now()
	if s.life.Err() == nil {
		s.idle.Reset(min(p.Rest, p.Idle))
	}
}

// unused runs when a server has not been used for the time of Rest, and again at Idle.
func (p *Pool) unused(s *slot) {
	p.mu.Lock()
	left := p.Idle - time.Since(s.used)
	resting := s.users == 0 && left > 0 && s.life.Err() == nil
	if resting {
		s.idle.Reset(left)
	} else if s.users == 0 {
		p.remove(s, errStopped)
	}
	p.mu.Unlock()
	if resting {
		p.replaceIfBloated(s)
	}
}

// evict stops the server that has been unused for longest. The caller holds mu.
func (p *Pool) evict() bool {
	var oldest *slot
	for _, s := range p.slots {
		if s.users == 0 && (oldest == nil || s.used.Before(oldest.used)) {
			oldest = s
		}
	}
	if oldest != nil {
		p.remove(oldest, errStopped)
	}
	return oldest != nil
}

// run starts a server, waits for its end and cleans up. It does not depend on the request that caused it, so a slow start is not wasted.
func (p *Pool) run(s *slot, tree *disk.Tree) {
	p.Changed()
	// The slot is listed by now, so either a revocation finds it or this check finds the revocation.
	if p.Trust.Trusted(s.Root) {
		s.server, s.err = server.Start(s.life, p.Runner, s.Spec, tree.Follow())
	} else {
		s.err = fault.New(fault.Untrusted, "This project is no longer trusted.")
	}
	if s.err != nil {
		p.retire(s, s.err) // before anyone hears of it, so that their next request starts afresh
	}
	close(s.ready)
	if s.err == nil {
		p.Changed()
		select {
		case <-s.life.Done():
		case <-s.server.Conn.Gone():
		}
		p.retire(s, errors.New("it died"))
		s.server.Stop()
	}
	close(s.gone)
	p.Changed()
	if len(p.Running()) == 0 {
		debug.FreeOSMemory() // otherwise Go keeps the memory that the servers' documents took for minutes
	}
}

func (p *Pool) retire(s *slot, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.remove(s, cause)
}

// remove ends a slot. The caller holds mu.
func (p *Pool) remove(s *slot, cause error) {
	s.end(cause)
	s.idle.Stop()
	if k := s.Key(); p.slots[k] == s {
		delete(p.slots, k)
	}
	for _, other := range p.slots {
		if other.Watch == s.Watch {
			return
		}
	}
	delete(p.trees, s.Watch)
}

// Stop ends the servers that match, and returns when they are gone.
func (p *Pool) Stop(match func(id, root string) bool) {
	p.mu.Lock()
	var ending []*slot
	for _, s := range slices.Collect(maps.Values(p.slots)) {
		if match(s.Route.ID, s.Root) {
			p.remove(s, errStopped)
			ending = append(ending, s)
		}
	}
	p.mu.Unlock()
	for _, s := range ending {
		<-s.gone
	}
}

// Running lists the live servers by project, then id.
func (p *Pool) Running() (list []Running) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for k, s := range p.slots {
		running := Running{ID: k.id, Root: k.root}
		select {
		case <-s.ready:
		default:
			running.Starting = true
		}
		list = append(list, running)
	}
	slices.SortFunc(list, func(a, b Running) int { return cmp.Or(cmp.Compare(a.Root, b.Root), cmp.Compare(a.ID, b.ID)) })
	return slices.CompactFunc(list, func(a, b Running) bool { return a.Root == b.Root && a.ID == b.ID }) // those for other build tags or toolchains
}

// Close stops every server, and starts no more.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.Stop(func(string, string) bool { return true })
	p.live.Wait()
}
