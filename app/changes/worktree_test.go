//go:build unix

package changes

import (
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func TestAnOldButtonDoesNotFinishAnotherWorktree(t *testing.T) {
	r := newRig(t, repository)
	r.say("/worktree First")
	r.turn("touch .env")
	question := r.say("/worktree done")
	r.say("/worktree second")
	r.turn("echo mine > .env")
	need.Has(t, r.press(question, "Remove it").Text, "Nothing was done", "`second`")
	need.Equal(t, r.sh(r.project+".worktrees/second", "cat .env"), "mine\n")
	r.say("/worktree First")
	need.Has(t, r.press(question, "Remove it").Text, "is removed")
}
