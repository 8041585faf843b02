package conformance

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
)

// WantCompaction compacts a chat that has had some turns, and checks that it says so, shows no summary and goes on.
func WantCompaction(t *testing.T, c *Chat) {
	t.Helper()
	c.Clear()
	need.Must(t, c.Session.(agent.Compactor).Compact(t.Context()))
	want := []event.Compaction{{Phase: event.CompactionStarted, Manual: true}, {Phase: event.CompactionCompleted, Manual: true}}
	if got := Emitted[event.Compaction](c.Host); !slices.Equal(got, want) {
		t.Errorf("compaction events = %+v", got)
	}
	wantText(t, c, "")
	wantSent(t, c.Play(model.Say("Shorter.")), model.Unscripted) // which is what the model's summary says
	wantText(t, c, "Shorter.")
}

// WantModelChoice checks that choosing the given model takes effect, and that clearing it does, even across a restart.
// The model's own name for itself must be the last part of the id.
func WantModelChoice(t *testing.T, c *Chat, id string) {
	t.Helper()
	list, err := c.rig.Agent.(agent.ModelLister).Models(t.Context(), "")
	need.Must(t, err)
	if !slices.ContainsFunc(list.Models, func(m agent.Choice) bool { return m.ID == id }) || list.DefaultModel == "" || list.DefaultModel == id {
		t.Fatalf("models = %+v", list)
	}
	usual := c.Options.Settings
	c.Options.Model = id
	if sent := c.Play(model.Say("One.")); sent.Model != filepath.Base(id) {
		t.Errorf("chose %s, but %s answered", id, sent.Model)
	}
	if err := c.Session.Configure(t.Context(), agent.Settings{Mode: usual.Mode, Model: "no-such"}); err == nil || !strings.Contains(err.Error(), "/model") {
		t.Errorf("an unknown model: %v", err)
	}
	c.Options.Settings = usual
	c.Reopen()
	if sent := c.Play(model.Say("Two.")); sent.Model != filepath.Base(list.DefaultModel) {
		t.Errorf("cleared the choice, but %s answered", sent.Model)
	}
}

// WantGone checks that resuming a conversation that the agent does not have says so.
func WantGone(t *testing.T, r *Rig, id string) {
	t.Helper()
	opts := r.Options(t)
	opts.Conversation = id
	if _, err := r.Agent.Start(t.Context(), opts, &Host{}); !errors.Is(err, agent.ErrConversationGone) {
		t.Errorf("resuming an unknown conversation: %v", err)
	}
}

// Unusable checks what a person is told when the agent's program is missing, and when it is too old.
func Unusable(t *testing.T, name string, build func(agent.Config, agent.System) agent.Agent) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for an old version needs a POSIX shell")
	}
	bin := filepath.Join(t.TempDir(), "program")
	r := NewRig(t, func(_ *testing.T, r *Rig) ([]string, func(agent.System) agent.Agent) {
		return pinned.Env(r.Home), func(sys agent.System) agent.Agent { return build(agent.Config{Name: name, Bin: bin}, sys) }
	})
	try := func(want string, is error) {
		t.Helper()
		_, checked := r.Agent.Check(t.Context())
		_, started := r.Agent.Start(t.Context(), r.Options(t), &Host{})
		for _, err := range []error{checked, started} {
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "npm install") || is != nil && !errors.Is(err, is) {
				t.Errorf("want %q and the next step, got: %v", want, err)
			}
		}
	}
	try("not installed", exec.ErrNotFound)
	need.Must(t, os.WriteFile(bin, []byte("#!/bin/sh\n[ \"$1\" = --version ] && echo 0.0.1\n"), 0o700))
	try("too old", nil)
}

// FreePort returns a loopback port that nothing listens on, for a server that the agent starts.
func FreePort(t *testing.T) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	need.Must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// Edits is an edit watcher that notes the files that have changed.
type Edits struct {
	mu    sync.Mutex
	paths []string
}

// Before implements agent.EditWatcher.
func (e *Edits) Before(context.Context, []string) {}

// After implements agent.EditWatcher.
func (e *Edits) After(_ context.Context, paths []string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.paths = append(e.paths, paths...)
	return ""
}

// Seen returns the files so far.
func (e *Edits) Seen() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.paths)
}
