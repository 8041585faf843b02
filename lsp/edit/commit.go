package edit

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
)

// Status is how a commit or a repair ended.
type Status string

// The statuses.
const (
	Applied            Status = "applied"
	NoChanges          Status = "no_changes"
	FailedRestored     Status = "failed_restored"     // every file is as it was
	RollbackIncomplete Status = "rollback_incomplete" // some could not be put back yet; the next repair tries again
	ManualRecovery     Status = "manual_recovery"     // someone changed a replaced file, so it was left alone
)

// Outcome reports a commit or a repair. Its names are relative to the workspace.
type Outcome struct {
	Status    Status
	Artifacts []string // backups that were kept, each holding a file's old content
}

const (
	lockCount = 32 // files share this many locks, so that a large commit needs few descriptors
	batchSize = 64 // files, each of which holds two descriptors until it is flushed
	flushers  = 16
)

// Store commits plans, and keeps in Dir what it needs to repair them.
type Store struct {
	Dir   string
	Files host.Files
	// Repaired, if set, hears of each commit that was cut short and has now been dealt with.
	Repaired func(Repair)
	// before runs ahead of each file operation, and fails it by returning an error. Only tests set it.
	before func(operation string) error
}

func (s Store) do(operation string, run func() error) error {
	if s.before != nil {
		if err := s.before(operation); err != nil {
			return err
		}
	}
	return run()
}

// doRetrying is do for a rename or a removal, which it repeats while another program holds the file.
// Any check of the file belongs in run, since that program may be saving it.
func (s Store) doRetrying(operation string, run func() error) error {
	return s.do(operation, func() error { return s.Files.RetryWhileHeld(run) })
}

// lock takes the files' locks in ascending order, so that two commits cannot wait for each other.
// They hold between processes too, and the system drops them when the holder dies.
func (s Store) lock(ctx context.Context, j *journal) (unlock func(), err error) {
	var numbers []int
	for _, f := range j.Files {
		numbers = append(numbers, int(crc32.ChecksumIEEE([]byte(strings.ToLower(filepath.Join(j.Workspace, f.Name))))%lockCount))
	}
	slices.Sort(numbers)
	var held []*flock.Flock
	unlock = func() {
		for _, lock := range held {
			lock.Close()
		}
	}
	if err := os.MkdirAll(filepath.Join(s.Dir, "locks"), 0o700); err != nil {
		return nil, err
	}
	for _, n := range slices.Compact(numbers) {
		lock := flock.New(filepath.Join(s.Dir, "locks", "edit-"+strconv.Itoa(n)))
		if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
			unlock()
			return nil, err
		}
		held = append(held, lock)
	}
	return unlock, nil
}

// Commit applies a plan to every file or to none. With an error, no file was changed.
// Once files are being replaced it no longer heeds ctx.
func (s Store) Commit(ctx context.Context, plan *Plan) (Outcome, error) {
	if len(plan.Files) == 0 {
		return Outcome{Status: NoChanges}, nil
	}
	j := &journal{store: s, id: strings.ToLower(rand.Text()[:12]), Workspace: plan.Workspace}
	for _, f := range plan.Files {
		j.Files = append(j.Files, entry{filepath.FromSlash(f.Name), f.Old, f.New})
	}
	s.Recover(ctx) // another process may have died in these files
	unlock, err := s.lock(ctx, j)
	if err != nil {
		return Outcome{}, err
	}
	defer unlock()
	for _, f := range plan.Files {
		if _, err := f.content(); err != nil {
			return Outcome{}, err
		}
	}
	// Through a Root, a folder that is swapped for a link meanwhile cannot lead outside.
	if j.root, err = os.OpenRoot(plan.Workspace); err != nil {
		return Outcome{}, err
	}
	defer j.root.Close()

	if err = j.commit(ctx, plan); err == nil {
		j.finish(nil)
		return Outcome{Status: Applied}, nil
	}
	outcome := j.rollBack()
	if outcome.Status == FailedRestored && (fault.Is(err, fault.InvalidFile) || fault.Is(err, fault.Cancelled)) {
		return Outcome{}, err
	}
	return outcome, nil
}

func (j *journal) commit(ctx context.Context, plan *Plan) error {
	s := j.store
	if err := s.do("write journal", j.write); err != nil {
		return err
	}
	for first := 0; first < len(plan.Files); first += batchSize {
		if err := errors.Join(j.stageBatch(plan, first), ctx.Err()); err != nil {
			return err
		}
	}
	if err := errors.Join(j.syncFolders(), ctx.Err()); err != nil {
		return err
	}
	for i, f := range plan.Files {
		err := s.doRetrying("replace", func() error {
			if _, err := f.content(); err != nil {
				return err
			}
			return j.root.Rename(j.temporary(i), j.Files[i].Name)
		})
		if err != nil {
			return err
		}
	}
	if err := j.syncFolders(); err != nil {
		return err
	}
	// This rename is the moment at which the commit has happened.
	if err := s.doRetrying("mark done", func() error { return os.Rename(j.path(), j.path()+doneSuffix) }); err != nil {
		return err
	}
	j.done = true
	return nil
}

// stageBatch writes all of a batch before it flushes any, so that the disk can take them in one go.
func (j *journal) stageBatch(plan *Plan, first int) error {
	var open []*os.File
	defer func() {
		for _, file := range open {
			file.Close()
		}
	}()
	for i := first; i < min(first+batchSize, len(plan.Files)); i++ {
		if err := j.stage(i, plan.Files[i], &open); err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(flushers)
	for _, file := range open {
		group.Go(func() error { return j.store.do("sync", file.Sync) })
	}
	return group.Wait()
}

// stage puts a file's new content and its backup beside it, in that order. It adds both to open, to be flushed.
func (j *journal) stage(i int, f File, open *[]*os.File) error {
	old, err := f.content()
	if err != nil {
		return err
	}
	original, err := j.root.Open(j.Files[i].Name)
	if err != nil {
		return err
	}
	if err := j.create(j.temporary(i), f.Apply(old), original, open); err != nil {
		return errors.Join(err, original.Close())
	}
	// A hard link is a backup without a copy, and restores the very same file. Its last writer may not have flushed it.
	if linksBackups && j.store.do("link", func() error { return j.root.Link(j.Files[i].Name, j.backup(i)) }) == nil {
		*open = append(*open, original)
		return nil
	}
	defer original.Close()
	return j.create(j.backup(i), old, original, open)
}

func (j *journal) create(name, content string, like *os.File, open *[]*os.File) error {
	info, err := like.Stat()
	if err != nil {
		return err
	}
	var file *os.File
	s := j.store
	err = s.do("create", func() (err error) {
		file, err = j.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		return err
	})
	if err != nil {
		return err
	}
	*open = append(*open, file)
	if err := s.do("write", func() error { _, err := file.WriteString(content); return err }); err != nil {
		return err
	}
	keepOwner(file, info)
	keepAttributes(file, like)
	beginFlush(file)
	return s.do("chmod", func() error { return file.Chmod(info.Mode()) })
}

func (j *journal) write() error {
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(j.store.journals(), 0o700); err != nil {
		return err
	}
	if err := j.store.Files.Replace(j.path(), data, 0o600); err != nil {
		return err
	}
	return syncFolder(os.Open(j.store.journals()))
}
