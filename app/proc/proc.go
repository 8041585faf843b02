// Package proc starts other programs, and sees to it that none outlives its purpose or learns our secrets.
//
// On Windows a job object holds each tree. Unix has nothing like it, so there a tree is recognised by parentage, by
// session, and by a mark in the environment. Only a process that sheds all three gets away.
package proc

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"
)

const (
	// grace is how long a tree has to end by itself once asked.
	grace = time.Second
	// killWait bounds the wait for killed processes, which a dead network drive can hold for ever.
	killWait = 10 * time.Second
	// pipeWait bounds the copying of output after exit, for commands that were not given files.
	pipeWait = time.Second
)

// ErrClosed is Start's answer after Close.
var ErrClosed = errors.New("linco-tray is shutting down")

// Options configure a Runner.
type Options struct {
	// Home is our state folder, where running trees are noted for Sweep. If it is empty, nothing is noted.
	Home string
	// Hide lists secret values. No child inherits a variable that holds one.
	Hide []string
	// Env, if not nil, replaces our own environment, and its PATH is the only one searched.
	Env []string
	Log *slog.Logger
}

// Process is a running program with its descendants, as the same type that the users of a Runner declare.
type Process = interface {
	Done() <-chan struct{}
	Err() error
	Stop()
}

// Runner finds and starts programs. It is safe for concurrent use.
type Runner struct {
	home  string
	env   []string
	fixed bool // env came from Options
	log   *slog.Logger
	grace time.Duration

	terminal *terminal

	starting sync.RWMutex // held for reading through each Start, so that Close misses none
	closed   bool         // guarded by starting

	mu   sync.Mutex // guards the rest; taken after starting
	hide []string
	live map[*process]struct{}
}

// New returns a Runner. It does no I/O.
func New(o Options) *Runner {
	r := &Runner{
		home: o.Home, env: slices.Clone(o.Env), fixed: o.Env != nil, log: o.Log, grace: grace,
		terminal: newTerminal(), hide: slices.Clone(o.Hide), live: map[*process]struct{}{},
	}
	if !r.fixed {
		r.env = os.Environ()
	}
	if r.log == nil {
		r.log = slog.New(slog.DiscardHandler)
	}
	return r
}

// Start starts the command and waits for it in the background. A command without an Env gets ours, less the secrets.
// When the program exits, whatever it left running is ended too.
func (r *Runner) Start(cmd *exec.Cmd) (Process, error) {
	r.starting.RLock()
	defer r.starting.RUnlock()
	if r.closed {
		return nil, ErrClosed
	}
	// Otherwise the system blames the program for a folder that is missing.
	if cmd.Dir != "" {
		if _, err := os.Stat(cmd.Dir); err != nil {
			return nil, fmt.Errorf("cannot work in the folder %s: %w", cmd.Dir, errors.Unwrap(err))
		}
	}
	if cmd.Env == nil {
		cmd.Env = r.scrubbed(r.env)
	}
	if cmd.WaitDelay == 0 {
		cmd.WaitDelay = pipeWait
	}
	tree, err := r.startTree(cmd)
	if err != nil {
		return nil, err
	}
	p := &process{runner: r, tree: tree, done: make(chan struct{})}
	r.mu.Lock()
	r.live[p] = struct{}{}
	r.mu.Unlock()
	go p.wait(cmd)
	return p, nil
}

// Close stops every tree, and returns when none is left.
func (r *Runner) Close() {
	r.starting.Lock()
	r.closed = true
	r.starting.Unlock()

	r.mu.Lock()
	live := slices.Collect(maps.Keys(r.live))
	r.mu.Unlock()
	var stops sync.WaitGroup
	for _, p := range live {
		stops.Go(p.Stop)
	}
	stops.Wait()
}

type process struct {
	runner *Runner
	tree   *tree
	done   chan struct{}
	err    error // set before done is closed
	stop   sync.Once
}

func (p *process) wait(cmd *exec.Cmd) {
	awaitExit(cmd.Process.Pid)
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		p.err = err
	}
	close(p.done)
	p.Stop()
}

func (p *process) Done() <-chan struct{} { return p.done }

func (p *process) Err() error {
	select {
	case <-p.done:
		return p.err
	default:
		return nil
	}
}

func (p *process) Stop() {
	p.stop.Do(func() {
		r := p.runner
		if err := p.tree.end(p.done, r.grace); err != nil {
			r.log.Warn("could not end a process tree", "error", err)
		} else {
			waitFor(p.done, killWait)
		}
		r.mu.Lock()
		delete(r.live, p)
		r.mu.Unlock()
	})
}

func waitFor(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}
