//go:build linux || darwin

package checkpoint

import (
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
)

func TestAnUndoLeavesAFileThatGitOnlyBeganToList(t *testing.T) {
	r := newRig(t)
	r.sh("git init -q; echo notes > .git/info/exclude; echo mine > notes; mkdir cache old; echo '*' > cache/.gitignore; echo data > cache/data; echo 1 > old/a")
	written := time.Now()
	need.Until(t, "the files' times are in the past", func() bool { return time.Since(written) > coarsestClock })
	turn := r.turn("git add -f notes; rm cache/.gitignore; mv old new; echo b > b")
	need.Equal(t, names(turn.Changes), []string{"b", "new/a", "old/a"})
	need.Equal(t, turn.Uncovered, []string{"cache/data", "notes"})
	r.flip(turn)
	r.sh("test -f notes -a -f cache/data -a -f old/a -a ! -e new")
}

// Where the disk tells letter case apart, a hard link stands in for the file's second spelling.
func TestAnUndoLeavesAFileThatOnlyChangedItsLetterCase(t *testing.T) {
	r := newRig(t)
	r.sh("echo text > README")
	turn := r.turn("ln README readme || mv README readme")
	need.Equal(t, names(turn.Changes), nil)
	need.Equal(t, turn.Uncovered, []string{"readme"})
}
