package demo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

type host struct {
	text strings.Builder
	ask  func(context.Context, approval.Request) approval.Verdict
}

func (h *host) Emit(e event.Event) {
	if text, ok := e.(event.Text); ok {
		h.text.WriteString(text.Delta)
	}
}

func (h *host) Ask(ctx context.Context, r approval.Request) approval.Answer {
	return approval.Answer{Verdict: h.ask(ctx, r)}
}

func start(t *testing.T, h *host) (s agent.Session, note string) {
	t.Helper()
	t.Parallel()
	opts := agent.Options{Dir: t.TempDir(), RuntimeDir: t.TempDir()}
	s, err := New(agent.Config{}, agent.System{}).Start(t.Context(), opts, h)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.Close()
		if left, _ := os.ReadDir(opts.Dir); len(left) > 0 {
			t.Errorf("the project now holds %v", left)
		}
	})
	return s, filepath.Join(opts.RuntimeDir, "workspace", "note-1.md")
}

func TestApprovalWritesWhatTheDiffShowed(t *testing.T) {
	var asked approval.Request
	h := &host{ask: func(_ context.Context, r approval.Request) approval.Verdict { asked = r; return approval.Allow }}
	s, note := start(t, h)
	if err := s.Turn(t.Context(), agent.Prompt{Text: "héllo"}); err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(note)
	if err != nil || !strings.Contains(string(got), "héllo") {
		t.Fatalf("note = %q, %v", got, err)
	}
	for line := range strings.Lines(string(got)) {
		if !strings.Contains(asked.Diff, "+"+line) {
			t.Errorf("the diff lacks %q:\n%s", line, asked.Diff)
		}
	}
	if !strings.Contains(h.text.String(), "[note-1.md]("+linkTarget(note)+")") {
		t.Errorf("no link in %q", h.text.String())
	}
}

func TestEveryRefusalWritesNothing(t *testing.T) {
	for _, verdict := range []approval.Verdict{approval.Deny, approval.Expired, approval.Withdrawn, ""} {
		t.Run(string(verdict), func(t *testing.T) {
			h := &host{ask: func(context.Context, approval.Request) approval.Verdict { return verdict }}
			s, note := start(t, h)
			if err := s.Turn(t.Context(), agent.Prompt{Text: "hi"}); err != nil {
				t.Fatal(err)
			}
			if _, err := os.Stat(note); err == nil || !strings.Contains(h.text.String(), "wrote nothing") {
				t.Errorf("stat: %v, reply: %q", err, h.text.String())
			}
		})
	}
}

func TestAFileThatAppearsMeanwhileIsKept(t *testing.T) {
	h := &host{ask: func(_ context.Context, r approval.Request) approval.Verdict {
		if err := create(r.Paths[0], "mine"); err != nil {
			t.Error(err)
		}
		return approval.Allow
	}}
	s, note := start(t, h)
	err := s.Turn(t.Context(), agent.Prompt{Text: "hi"})
	if got, _ := os.ReadFile(note); !errors.Is(err, os.ErrExist) || string(got) != "mine" {
		t.Errorf("Turn: %v, note: %q", err, got)
	}
}

func TestCloseEndsAWaitingTurn(t *testing.T) {
	h := &host{}
	s, _ := start(t, h)
	h.ask = func(ctx context.Context, _ approval.Request) approval.Verdict {
		s.Close()
		<-ctx.Done()
		return approval.Withdrawn
	}
	if err := s.Turn(t.Context(), agent.Prompt{Text: "hi"}); !errors.Is(err, context.Canceled) {
		t.Errorf("Turn: %v", err)
	}
}
