//go:build unix

package pool

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp/catalog"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
	"linco-tray/lsp/policy"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// A process is a language server that runs in the test itself, and finds nothing in any file.
type process struct {
	conn   *jsonrpc2.Conn
	memory atomic.Int64
	reads  atomic.Int32 // of its memory
	opened atomic.Int32
}

func (p *process) Done() <-chan struct{} { return p.conn.DisconnectNotify() }
func (p *process) Err() error            { return nil }
func (p *process) Stop()                 { p.conn.Close() }
func (p *process) Memory() int64 {
	defer p.reads.Add(1)
	return p.memory.Load()
}

func (p *process) handle(_ context.Context, _ *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
	switch request.Method {
	case "textDocument/didOpen":
		p.opened.Add(1)
	case "exit":
		p.Stop()
	}
	return protocol.Object{"capabilities": protocol.Object{"diagnosticProvider": true}, "items": []any{}}, nil
}

type pipes struct{ in, out *os.File }

func (p pipes) Read(b []byte) (int, error)  { return p.in.Read(b) }
func (p pipes) Write(b []byte) (int, error) { return p.out.Write(b) }
func (p pipes) Close() error                { return errors.Join(p.in.Close(), p.out.Close()) }

// A rig is a Pool with its Runner and Trust.
type rig struct {
	*Pool
	t         *testing.T
	untrusted atomic.Bool
	mu        sync.Mutex
	processes []*process
}

func newRig(t *testing.T, o Options) *rig {
	r := &rig{t: t}
	o.Runner, o.Trust, o.Changed = r, r, func() {}
	r.Pool = New(o)
	t.Cleanup(r.Close)
	return r
}

func (r *rig) Trusted(string) bool                                   { return !r.untrusted.Load() }
func (*rig) Need(string)                                             {}
func (*rig) LookPath(_ context.Context, name string) (string, error) { return name, nil }
func (*rig) Command(_ context.Context, name string, _ ...string) (*exec.Cmd, error) {
	return &exec.Cmd{Path: name}, nil
}

func (r *rig) Start(cmd *exec.Cmd) (host.Process, error) {
	inherit := func(pipe any) *os.File { // as a child would, since the caller closes its own copies
		fd, err := syscall.Dup(int(pipe.(*os.File).Fd()))
		need.Must(r.t, errors.Join(err, syscall.SetNonblock(fd, true)))
		return os.NewFile(uintptr(fd), "pipe")
	}
	p := &process{}
	p.memory.Store(500 << 20)
	stream := jsonrpc2.NewBufferedStream(pipes{inherit(cmd.Stdin), inherit(cmd.Stdout)}, jsonrpc2.VSCodeObjectCodec{})
	p.conn = jsonrpc2.NewConn(context.Background(), stream, jsonrpc2.HandlerWithError(p.handle))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.processes = append(r.processes, p)
	return p, nil
}

func (r *rig) started() []*process {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.processes)
}

func (r *rig) target() Target {
	root := r.t.TempDir()
	need.Must(r.t, os.WriteFile(filepath.Join(root, "a.x"), nil, 0o600))
	route := policy.Route{Entry: catalog.Entry{ID: "x", Dialect: catalog.Immediate}, Timing: policy.Timing{Request: need.Patience}}
	return Target{Watch: root, Spec: server.Spec{Route: route, Root: root, Program: "x"}}
}

func (r *rig) check(target Target) error {
	return r.Use(r.t.Context(), target, func(s *server.Server) error {
		_, _, err := s.Diagnose(r.t.Context(), filepath.Join(target.Root, "a.x"))
		return err
	})
}

var roomy = Options{Idle: time.Hour, Max: 8}

func TestCallersShareAServerOneAtATime(t *testing.T) {
	r := newRig(t, roomy)
	target, uses := r.target(), 0 // the race detector guards the count
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { _ = r.Use(t.Context(), target, func(*server.Server) error { uses++; return nil }) })
	}
	callers.Wait()
	need.Equal(t, []int{uses, len(r.started())}, []int{20, 1}, "uses and servers")
}

func TestEachToolchainHasAServerAndAnUpgradeReplacesIt(t *testing.T) {
	r := newRig(t, roomy)
	target := r.target()
	for _, c := range []struct {
		path, version string
		started       int
	}{{"one", "5", 1}, {"two", "5", 2}, {"one", "5", 2}, {"one", "6", 3}, {"two", "5", 3}} {
		target.Toolchain = server.Toolchain{Path: c.path, Version: c.version}
		need.Must(t, r.check(target))
		need.Equal(t, len(r.started()), c.started, c.path, c.version)
	}
	<-r.started()[0].Done()
	need.Equal(t, r.Running(), []Running{{ID: "x", Root: target.Root}})
}

func TestRestartsAndCrashesAreBounded(t *testing.T) {
	r := newRig(t, roomy)
	need.Fails(t, r.Use(t.Context(), r.target(), func(*server.Server) error { return server.ErrRestart }), "keeps changing")
	need.Equal(t, len(r.started()), 4)
	need.Fails(t, r.Use(t.Context(), r.target(), func(s *server.Server) error {
		r.started()[len(r.started())-1].Stop()
		return s.Conn.Call(t.Context(), "any", nil, nil)
	}), "stopped unexpectedly")
	need.Equal(t, len(r.started()), 6)
}

func TestOnlyAnUnusedServerGivesWay(t *testing.T) {
	r := newRig(t, Options{Idle: time.Hour, Max: 1})
	first, second := r.target(), r.target()
	need.Fails(t, r.Use(t.Context(), first, func(*server.Server) error { return r.check(second) }), "which is the limit")
	need.Must(t, r.check(second))
	need.Equal(t, r.Running(), []Running{{ID: "x", Root: second.Root}})
}

func TestNothingStartsWithoutTrustOrAfterClose(t *testing.T) {
	r := newRig(t, roomy)
	r.untrusted.Store(true)
	need.Equal(t, fault.Public(r.check(r.target())).Code, fault.Untrusted)
	r.untrusted.Store(false)
	r.Close()
	need.Equal(t, fault.Public(r.check(r.target())).Code, fault.Cancelled)
	need.Equal(t, len(r.started()), 0)
}

func TestAServerThatHasDoubledItsMemoryIsReplacedWhenIdle(t *testing.T) {
	r := newRig(t, Options{Idle: time.Hour, Rest: time.Millisecond, Max: 8})
	target := r.target()
	need.Must(t, r.check(target))
	first := r.started()[0]
	growTo := func(bytes int64) {
		need.Must(t, r.Use(t.Context(), target, func(*server.Server) error {
			first.memory.Store(bytes)
			first.reads.Store(0)
			need.Equal(t, len(r.started()), 1, "servers while it is in use")
			return nil
		}))
		need.Until(t, "its memory is looked at", func() bool { return first.reads.Load() > 0 })
	}
	growTo(999 << 20)
	growTo(1000 << 20)
	need.Until(t, "a successor has the same file open", func() bool { return len(r.started()) == 2 && r.started()[1].opened.Load() == 1 })
	<-first.Done()
	need.Must(t, r.check(target))
	need.Equal(t, len(r.started()), 2)
}

func TestAnIdleServerStops(t *testing.T) {
	r := newRig(t, Options{Idle: 20 * time.Millisecond, Rest: time.Millisecond, Max: 8})
	need.Must(t, r.check(r.target()))
	need.Until(t, "it has stopped", func() bool { return len(r.Running()) == 0 })
	<-r.started()[0].Done()
}
