package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"linco-tray/bridge/safefile"
)

// A restore is all or nothing. The new files are first written to a folder in the project, and the plan to the store.
// Then the old files are renamed into that folder and the new ones out of it, so going back needs no free space.
// Saving the turn's record commits it. Until then a failure, or the next start after a crash, takes it back.

// stagingName is that folder.
const stagingName = ".linco-undo"

// Restored is the outcome of an undo or a redo.
type Restored struct {
	Changed []Change
	Left    []string // files that have changed since, and stay as they are
}

// restoring is the saved plan.
type restoring struct {
	Root  string
	Turn  Turn // as it is once the restore is committed, without its changes
	Steps []Change
}

// Restore undoes a turn, or redoes one that is undone.
func (s *Store) Restore(ctx context.Context, dir string, t *Turn) (Restored, error) {
	defer s.enter(t.Chat, dir).exit()
	p, err := s.hold(ctx, dir)
	if err != nil {
		return Restored{}, err
	}
	defer p.release()
	if err := p.finishRestore(); err != nil {
		return Restored{}, err
	}
	next, wanted := *t, slices.Clone(t.Changes)
	if next.Undone = (time.Time{}); t.Undone.IsZero() {
		next.Undone = time.Now()
		for i, c := range wanted {
			wanted[i].Before, wanted[i].After = c.After, c.Before
		}
	}
	if err := os.MkdirAll(p.root, 0o777); err != nil { // the turn may have deleted it whole
		return Restored{}, err
	}
	root, err := os.OpenRoot(p.root)
	if err != nil {
		return Restored{}, err
	}
	defer root.Close()
	if _, err := root.Lstat(stagingName); err == nil {
		return Restored{}, fmt.Errorf("%s is in the way", filepath.Join(p.root, stagingName))
	}
	steps, left := p.plan(root, wanted)
	plan := restoring{p.root, Turn{ID: t.ID, Chat: t.Chat, Undone: next.Undone}, steps}
	if err := save(p.path("restoring"), plan); err != nil {
		return Restored{}, err
	}
	if err = p.stage(root, steps); err == nil {
		err = p.swap(root, steps)
	}
	if err == nil {
		err = p.saveTurn(&next)
		p.afterStep()
	}
	if failed := p.finishRestore(); err != nil {
		return Restored{}, errors.Join(err, failed)
	}
	return Restored{steps, left}, nil // if only the tidying failed, the next checkpoint repeats it
}

// swap moves all old files away before it places any, since one may stand where another needs a folder.
func (p *project) swap(root *os.Root, steps []Change) error {
	for i, c := range steps {
		if !c.Before.Exists() {
			continue
		}
		if err := safefile.RetryWhileHeld(func() error { return root.Rename(c.Name, staged("old", i)) }); err != nil {
			return err
		}
		p.afterStep()
		// Only now can nobody save over it any more.
		if was, _, err := read(root, staged("old", i), p.limits.FileBytes); err != nil || was != c.Before {
			return fmt.Errorf("%s changed just now", c.Name)
		}
	}
	for i, c := range steps {
		if c.After.Exists() {
			if err := place(root, staged("new", i), c.Name); err != nil {
				return err
			}
			p.afterStep()
		}
	}
	return nil
}

// place renames a file to a name that holds nothing, or nothing but empty folders.
func place(root *os.Root, from, name string) error {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if info, err := root.Lstat(name); err == nil && (!info.IsDir() || !removeFolders(root, name)) {
		return fmt.Errorf("%s changed just now", name)
	}
	return safefile.RetryWhileHeld(func() error { return root.Rename(from, name) })
}

// removeFolders removes a folder if it holds only folders, and reports whether it did.
func removeFolders(root *os.Root, dir string) bool {
	if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
		return false
	}
	inside, _ := namesIn(root, dir)
	for _, child := range inside {
		removeFolders(root, dir+"/"+child)
	}
	return root.Remove(dir) == nil
}

// finishRestore ends the restore that the store has a plan for: it tidies up after one that was committed, and takes any other back.
func (p *project) finishRestore() error {
	var plan restoring
	if err := load(p.path("restoring"), &plan); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	root, err := os.OpenRoot(plan.Root)
	if errors.Is(err, fs.ErrNotExist) {
		return os.Remove(p.path("restoring"))
	} else if err != nil {
		return err
	}
	defer root.Close()
	var saved Turn
	committed := load(p.turnPath(&plan.Turn), &saved) == nil && saved.Undone.IsZero() == plan.Turn.Undone.IsZero()
	if _, err := root.Lstat(stagingName + "/ready"); err == nil && !committed {
		if err := p.takeBack(root, plan); err != nil {
			return fmt.Errorf("an undo was cut short, and the files that it had moved are in %s: %w", filepath.Join(plan.Root, stagingName), err)
		}
	}
	// The mark goes first: after a crash in RemoveAll, takeBack would mistake a deleted file for one that was placed.
	if err := root.Remove(stagingName + "/ready"); err != nil && !isMissing(err) {
		return err
	}
	if err := root.RemoveAll(stagingName); err != nil {
		return err
	}
	for _, c := range plan.Steps {
		if committed && !c.After.Exists() || !committed && !c.Before.Exists() {
			removeEmptyParents(root, c.Name)
		}
	}
	return os.Remove(p.path("restoring"))
}

func (p *project) takeBack(root *os.Root, plan restoring) error {
	for i, c := range plan.Steps {
		if _, err := root.Lstat(staged("new", i)); err == nil || !c.After.Exists() {
			continue
		}
		if now, _, err := read(root, c.Name, p.limits.FileBytes); err == nil && now == c.After {
			if err := root.Rename(c.Name, staged("new", i)); err != nil {
				return err
			}
			p.afterStep()
		}
	}
	for i, c := range plan.Steps {
		old, _, err := read(root, staged("old", i), p.limits.FileBytes)
		if isMissing(err) {
			continue
		}
		// What someone has put there since the crash stays, as long as the store has the old file.
		if failed := place(root, staged("old", i), c.Name); failed != nil && (err != nil || old != c.Before || !blockedNow(root, c.Name)) {
			return failed
		}
		p.afterStep()
	}
	return nil
}

func blockedNow(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil || blocked(root, name, nil)
}

func removeEmptyParents(root *os.Root, name string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err == nil && (!info.IsDir() || root.Remove(dir) != nil) {
			return
		}
	}
}
