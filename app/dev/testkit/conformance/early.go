package conformance

import (
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
)

// earlyStart holds an agent.Restartable to its word: a session that gets no prompt leaves no conversation behind.
func (s suite) earlyStart(t *testing.T) {
	if _, ok := s.Agent.(agent.Restartable); !ok {
		t.Skip("it is started only for a prompt")
	}
	transcripts := func() (found []string) {
		_ = filepath.WalkDir(s.Home, func(path string, _ fs.DirEntry, _ error) error { // what vanishes meanwhile is no transcript
			if filepath.Ext(path) == ".jsonl" {
				found = append(found, path)
			}
			return nil
		})
		return found
	}
	before := transcripts()
	c := s.Open(t, s.options(t))
	if commander, ok := c.Session.(agent.Commander); ok {
		_, err := commander.Commands(t.Context())
		need.Must(t, err)
	}
	c.Session.Close()
	if after := transcripts(); !slices.Equal(before, after) || c.Conversation() != "" {
		t.Errorf("announced %q; the transcripts were %q, and are %q", c.Conversation(), before, after)
	}
	if library, ok := s.Agent.(agent.Library); ok {
		saved, err := library.Conversations(t.Context(), c.Options.Dir, 5)
		need.Must(t, err)
		need.Equal(t, len(saved), 0, "saved conversations")
	}
}
