package edit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"linco-tray/lsp/disk"
)

const doneSuffix = ".done"

// A journal names the files of a commit. It is on disk before any of them is touched, and until
// the last backup is gone. All else that a repair needs, it reads from the files themselves.
type journal struct {
	Workspace string  `json:"workspace"`
	Files     []entry `json:"files"`

	store Store
	id    string
	done  bool
	root  *os.Root
}

type entry struct {
	Name string `json:"name"`
	Old  string `json:"old"`
	New  string `json:"new"`
}

func (s Store) journals() string { return filepath.Join(s.Dir, "journal") }

func (j *journal) path() string {
	if j.done {
		return filepath.Join(j.store.journals(), j.id+doneSuffix)
	}
	return filepath.Join(j.store.journals(), j.id)
}

func (j *journal) temporary(i int) string { return j.beside(i, "new") }
func (j *journal) backup(i int) string    { return j.beside(i, "old") }

func (j *journal) beside(i int, kind string) string {
	dir, name := filepath.Split(j.Files[i].Name)
	// The name is cut so that the whole stays within what file systems allow.
	return fmt.Sprintf("%s.%.40s.linco-%s-%d.%s", dir, name, j.id, i, kind)
}

func (j *journal) syncFolders() error {
	synced := map[string]bool{}
	for _, f := range j.Files {
		if dir := filepath.Dir(f.Name); !synced[dir] {
			synced[dir] = true
			err := j.store.do("sync folder", func() error { return syncFolder(j.root.Open(dir)) })
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func (j *journal) exists(name string) bool {
	_, err := j.root.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func (j *journal) hash(name string) string {
	if info, err := j.root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := j.root.ReadFile(name)
	return hash(string(content))
}

// rollBack puts back every file that the commit replaced and that nobody has changed since.
func (j *journal) rollBack() Outcome {
	outcome, keep := Outcome{Status: FailedRestored}, map[int]bool{}
	for i, f := range j.Files {
		if j.exists(j.temporary(i)) || !j.exists(j.backup(i)) {
			continue // it was never replaced, or is back already
		}
		switch now := j.hash(f.Name); {
		case now == f.Old:
			continue
		case now != f.New || j.hash(j.backup(i)) != f.Old:
			if outcome.Status == FailedRestored {
				outcome.Status = ManualRecovery
			}
		case j.store.doRetrying("restore", func() error { return j.restore(i) }) == nil:
			continue
		default:
			outcome.Status = RollbackIncomplete
		}
		keep[i] = true
		outcome.Artifacts = append(outcome.Artifacts, filepath.ToSlash(j.backup(i)))
	}
	// Unless the files are safely back, the journal stays for the next repair.
	if outcome.Status != RollbackIncomplete && j.syncFolders() == nil {
		j.finish(keep)
	}
	return outcome
}

func (j *journal) restore(i int) error {
	f := j.Files[i]
	if j.hash(f.Name) != f.New {
		return Stale(f.Name)
	}
	return j.root.Rename(j.backup(i), f.Name)
}

// finish removes what the commit made, the journal last. After a failure the next repair takes it up.
func (j *journal) finish(keep map[int]bool) {
	s := j.store
	// The journal's change of state must be on disk before a backup is removed, or a power cut could leave half a rollback.
	if j.done && s.do("sync journal", func() error { return syncFolder(os.Open(s.journals())) }) != nil {
		return
	}
	for i := range j.Files {
		// The backup goes first: one without its temporary file means that the file was replaced.
		for _, name := range []string{j.backup(i), j.temporary(i)} {
			if !keep[i] && j.exists(name) && s.doRetrying("remove", func() error { return j.root.Remove(name) }) != nil {
				return
			}
		}
	}
	_ = s.doRetrying("remove journal", func() error { return os.Remove(j.path()) })
}

// Repair is what became of a commit that was cut short.
type Repair struct {
	Workspace string
	Outcome
}

// Recover completes or undoes every commit that was cut short. With none, it tries to read one folder.
func (s Store) Recover(ctx context.Context) (repairs []Repair) {
	files, _ := os.ReadDir(s.journals())
	for _, file := range files {
		j := &journal{store: s}
		j.id, j.done = strings.CutSuffix(file.Name(), doneSuffix)
		data, _ := os.ReadFile(j.path())
		if strings.HasPrefix(j.id, ".") || json.Unmarshal(data, j) != nil {
			continue // still being written, so no file was touched
		}
		if outcome, repaired := j.repair(ctx); repaired {
			repairs = append(repairs, Repair{j.Workspace, outcome})
			if s.Repaired != nil {
				s.Repaired(repairs[len(repairs)-1])
			}
		}
	}
	return repairs
}

func (j *journal) repair(ctx context.Context) (Outcome, bool) {
	unlock, err := j.store.lock(ctx, j)
	if err != nil {
		return Outcome{}, false
	}
	defer unlock()
	// A commit that was merely under way has ended while we waited for its locks.
	if j.done = disk.Exists(j.store.journals(), j.id+doneSuffix); !disk.Exists(j.path()) {
		return Outcome{}, false
	}
	if j.root, err = os.OpenRoot(j.Workspace); err != nil {
		return Outcome{}, false // the workspace may be on a disk that is mounted again by the next start
	}
	defer j.root.Close()
	if j.done {
		j.finish(nil)
		return Outcome{Status: Applied}, true
	}
	return j.rollBack(), true
}
