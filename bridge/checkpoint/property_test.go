//go:build unix

package checkpoint

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// edit makes a few random changes. Each content is new, and names collide as files and as folders.
func (r *rig) edit(random *rand.Rand) {
	name := func() string {
		return filepath.Join(r.dir, []string{"a", "b", "a/x", "a/y", "c/d/e", "c/d", "c/f", "g h"}[random.IntN(8)])
	}
	for range 1 + random.IntN(4) { // a change that the disk refuses is simply not made
		switch path := name(); random.IntN(7) {
		case 0:
			_ = os.RemoveAll(path)
		case 1:
			_ = os.Rename(path, name())
		case 2:
			_ = os.Symlink(fmt.Sprint("/nowhere/", random.Uint64()), path)
		case 3:
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
				_ = os.Chmod(path, []os.FileMode{0o600, 0o644, 0o755}[random.IntN(3)])
			}
		default:
			_ = os.MkdirAll(filepath.Dir(path), 0o755)
			_ = os.WriteFile(path, fmt.Append(nil, random.Uint64()), 0o644)
		}
	}
}

// killAfter runs work, which ends abruptly at its nth step, and then starts the store afresh. It reports whether that came to pass.
func (r *rig) killAfter(n int, work func() error) (killed bool) {
	r.afterStep = func() {
		if n--; n < 0 {
			killed = true
			runtime.Goexit()
		}
	}
	done := make(chan error, 1)
	go func() {
		defer close(done)
		done <- work()
	}()
	need.Must(r.t, <-done)
	r.restart()
	return killed
}

func TestNoByteIsLostThroughTurnsEditsUndosAndKills(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, random := newRig(t), rand.New(rand.NewPCG(seed, 0))
			r.edit(random)
			r.sh("echo 1 > kept; git init -q;" + commit)
			repository := r.tree(true)
			// The model is the whole tree before and after each turn.
			type modelled struct {
				id            string
				before, after map[string]string
			}
			var turns []modelled
			kills := 0
			for step := range 100 {
				now := r.tree(false)
				switch action := random.IntN(10); {
				case action < 3 || len(turns) == 0:
					if turn := r.during("chat", func() { r.edit(random) }); turn != nil {
						turns = append(turns, modelled{turn.ID, now, r.tree(false)})
					} else {
						need.Equal(t, r.tree(false), now, "a turn without changes")
					}
				case action < 5:
					r.edit(random)
				case action == 5:
					need.Must(t, r.Prune(t.Context()))
				default:
					m := turns[max(0, len(turns)-1-random.IntN(3))]
					turn, from, to := r.saved(m.id), m.after, m.before
					if !turn.Undone.IsZero() {
						from, to = to, from
					}
					restore := func() error {
						_, err := r.Restore(t.Context(), r.dir, turn)
						return err
					}
					if r.killAfter(random.IntN(8), restore) {
						kills++
						r.killAfter(random.IntN(3), func() error { return r.Recover(t.Context()) })
						need.Must(t, r.Recover(t.Context()))
					}
					if r.saved(m.id).Undone.IsZero() == turn.Undone.IsZero() {
						need.Equal(t, r.tree(false), now, fmt.Sprint("step ", step, ": a restore that was cut short"))
					} else {
						checkRestore(t, step, now, r.tree(false), from, to)
					}
				}
			}
			need.Equal(t, r.tree(true), repository, "the repository")
			need.Equal(t, kills > 0, true, "some restore was killed")
		})
	}
}

// checkRestore checks that a file changed only if it was as the turn left it, and that each such file did, unless
// another stands in its way.
func checkRestore(t *testing.T, step int, was, is, from, to map[string]string) {
	t.Helper()
	all := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)), slices.Collect(maps.Keys(to)))
	for _, name := range all {
		want := was[name]
		inTheWay := slices.ContainsFunc(all, func(other string) bool { return is[other] != "" && other != name && overlap(name, other) })
		if was[name] == from[name] && (to[name] == "" || !inTheWay) {
			want = to[name]
		}
		if is[name] != want {
			t.Fatalf("step %d: %s went from %q to %q, want %q", step, name, was[name], is[name], want)
		}
	}
}
