package live

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesOfAnUntrustedFolder(t *testing.T) {
	dir, private := t.TempDir(), filepath.Join(t.TempDir(), "private")
	if err := errors.Join(
		os.WriteFile(private, []byte("cassowary"), 0o600),
		os.WriteFile(filepath.Join(dir, "CLAUDE.md"), []byte("platypus"), 0o600),
		os.Symlink(private, filepath.Join(dir, "AGENTS.md")),
	); err != nil {
		t.Skip(err)
	}
	if got := Instructions("ours", dir, "AGENTS.md", "CLAUDE.md"); strings.Contains(got, "cassowary") || !strings.HasSuffix(got, "platypus") {
		t.Errorf("instructions = %q", got)
	}
}

func TestModelError(t *testing.T) {
	for reason, want := range map[string]string{
		`401 {"error":{"message":"Bad key."}}`: "X got no answer from its model: 401 Bad key. To log in, run `x` on the computer.",
		"over\nloaded":                         "X got no answer from its model: over loaded. Try again, or choose another model with /model.",
	} {
		if got := ModelError("X", reason, "run `x`").Error(); got != want {
			t.Errorf("got %q", got)
		}
	}
	if got := Reason(strings.Repeat("世", 1000) + "a"); len(got) > maxReason+len("…") {
		t.Errorf("a long reason kept %d bytes", len(got))
	}
}

type link struct{ context.Context }

func TestWaitIsForOneTurn(t *testing.T) {
	var turns Turns
	if turns.End("nobody's", nil) {
		t.Error("nobody was waiting")
	}
	defer turns.Begin()()
	gone, end := context.WithCancel(t.Context())
	ours := errors.New("ours")
	turns.End("another", nil)
	turns.End("1", ours)
	end() // an outcome that came first still counts
	if err := turns.Wait(t.Context(), link{gone}, "1", nil); !errors.Is(err, ours) {
		t.Errorf("got %v", err)
	}
	interrupts := 0
	err := turns.Wait(gone, link{t.Context()}, "2", func() { interrupts++; turns.End("2", nil) })
	if !errors.Is(err, context.Canceled) || interrupts != 1 {
		t.Errorf("got %v after %d interrupts", err, interrupts)
	}
}

func TestReplyPassesOnOnlyWhatIsNew(t *testing.T) {
	var r Reply
	if got := r.Add("On") + r.Rest("One") + r.Rest("One two") + r.Rest("two") + r.Rest("") + r.Rest("Three") + r.Rest("Three."); got != "One two\n\nThree." {
		t.Errorf("got %q", got)
	}
}
