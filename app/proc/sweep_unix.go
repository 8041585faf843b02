//go:build linux || darwin

package proc

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"
)

// note is what a later run needs to find a tree. It is written in place and never synced: it must survive our crash,
// not the computer's.
type note struct {
	Boot        string
	Owner, Root identity
}

func (r *Runner) notesDir() string { return filepath.Join(r.home, "processes") }

func (r *Runner) note(t *tree) error {
	if r.home == "" {
		return nil
	}
	self, ok := lookUp(os.Getpid())
	if !ok {
		return errors.New("the process table is not readable")
	}
	data, err := json.Marshal(note{Boot: bootID(), Owner: self.identity, Root: t.root})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.notesDir(), 0o700); err != nil {
		return err
	}
	t.note = filepath.Join(r.notesDir(), t.mark)
	return os.WriteFile(t.note, data, 0o600)
}

// Sweep ends the trees that a crashed run on the same home left behind, and returns when they are gone.
// Trees whose owner still runs are left alone. After a clean exit it reads one empty folder.
func (r *Runner) Sweep() {
	if r.home == "" {
		return
	}
	files, _ := os.ReadDir(r.notesDir())
	var ends sync.WaitGroup
	for _, file := range files {
		path := filepath.Join(r.notesDir(), file.Name())
		data, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		var n note
		if json.Unmarshal(data, &n) != nil || n.Boot != bootID() {
			_ = os.Remove(path)
			continue
		}
		if owner, ok := lookUp(n.Owner.PID); ok && owner.identity == n.Owner && !owner.dead {
			continue
		}
		ends.Go(func() {
			t := &tree{mark: file.Name(), root: n.Root, note: path, leftByCrash: true}
			if err := t.end(nil, r.grace); err != nil {
				r.log.Warn("could not end what an earlier run left behind", "error", err)
			}
		})
	}
	ends.Wait()
}
