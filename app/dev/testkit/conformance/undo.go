package conformance

import (
	"os"
	"testing"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/checkpoint"
)

// undo checks that a turn's changes are all on the disk when it returns, and that the agent leaves nothing of its own
// in the project.
func (s suite) undo(t *testing.T) {
	c := s.Open(t, s.options(t))
	c.Answer(Allow)
	WriteFile(t, c.Path("old.txt"), "a numbat\n")
	store := checkpoint.New(t.TempDir(), s.runner.Command, checkpoint.Usual)
	defer store.Close()
	open, err := store.Begin(t.Context(), "chat", c.Options.Dir)
	need.Must(t, err)
	c.Play(model.Shell("mv "+c.Path("old.txt")+" "+c.Path("moved.txt")), model.Write(c.Path("new.txt"), "a quoll\n"), model.Say("Done."))
	turn, err := open.End(t.Context(), "")
	if err != nil || turn == nil || len(turn.Changes) != 3 {
		t.Fatalf("the turn changed %+v, %v", turn, err)
	}
	_, err = store.Restore(t.Context(), c.Options.Dir, turn)
	need.Must(t, err)
	if old, _ := os.ReadFile(c.Path("old.txt")); string(old) != "a numbat\n" || c.Has("moved.txt") || c.Has("new.txt") {
		t.Errorf("after the undo, old.txt holds %q, moved.txt is there: %t, and new.txt: %t", old, c.Has("moved.txt"), c.Has("new.txt"))
	}
}
