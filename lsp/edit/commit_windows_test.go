package edit

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp/fault"
)

// commitWhileHeld keeps b.txt open until a moment after the commit has begun to replace files.
func commitWhileHeld(t *testing.T, last func(*os.File)) (dir string, outcome Outcome, err error) {
	dir = workspace(t, three("old"))
	held, err := os.OpenFile(filepath.Join(dir, "b.txt"), os.O_RDWR, 0)
	need.Must(t, err)
	if os.Rename(held.Name(), held.Name()+".moved") == nil {
		t.Fatal("holding the file gets in nobody's way")
	}
	store, release := storeFor(dir), time.AfterFunc(time.Hour, func() {
		last(held)
		held.Close()
	})
	store.before = func(operation string) error {
		if operation == "replace" && release.Stop() {
			release.Reset(300 * time.Millisecond)
		}
		return nil
	}
	outcome, err = store.Commit(t.Context(), planThree(dir))
	return dir, outcome, err
}

func TestAHeldFileIsWaitedFor(t *testing.T) {
	dir, outcome, err := commitWhileHeld(t, func(*os.File) {})
	need.Must(t, err)
	need.Equal(t, outcome.Status, Applied)
	need.Equal(t, wantWhole(t, dir, "after the wait"), "new")
}

func TestAHeldFileKeepsWhatItsHolderSaves(t *testing.T) {
	dir, _, err := commitWhileHeld(t, func(held *os.File) { _, _ = held.WriteString("own") })
	need.Equal(t, fault.Is(err, fault.InvalidFile), true)
	left := contents(t, dir)
	need.Equal(t, left["a.txt"]+left["b.txt"], "old a\r\nown b")
}
