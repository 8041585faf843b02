package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

func (s *Store) each(ctx context.Context, visit func(*project) error) (failures error) {
	entries, _ := os.ReadDir(s.dir) // there is none until the first checkpoint
	for _, e := range entries {
		if e.Name() == "empty.git" {
			continue
		}
		p, err := s.holdByName(ctx, e.Name())
		if err != nil {
			return err
		}
		failures = errors.Join(failures, visit(p))
		p.release()
	}
	return failures
}

// Recover takes back each undo that a crash cut short, and ends each turn that it left open. Call it before Prune.
func (s *Store) Recover(ctx context.Context) error {
	return s.each(ctx, func(p *project) error {
		defer p.endCutShort(ctx)
		return p.finishRestore()
	})
}

// Prune deletes the turns that are too old, the projects that have not been used for as long, and the contents that
// nothing needs. While the store is still too large, it does the same for a shorter time.
func (s *Store) Prune(ctx context.Context) error {
	for age := s.limits.Age; ; age /= 2 {
		var total int64
		err := s.each(ctx, func(p *project) error {
			size, err := p.prune(time.Now().Add(-age))
			total += size
			return err
		})
		if err != nil || total <= s.limits.TotalBytes || age < time.Minute {
			return err
		}
	}
}

// prune returns the bytes of content that are left.
func (p *project) prune(oldest time.Time) (size int64, err error) {
	if _, err := os.Lstat(p.path("restoring")); err == nil || p.inUse() {
		return p.sweep(func(string) bool { return true })
	}
	needed, used := map[string]bool{}, p.unsaved
	chats, _ := os.ReadDir(p.path("turns"))
	for _, chat := range chats {
		turns, err := p.turns(chat.Name())
		if err != nil {
			return 0, err
		}
		for _, t := range turns {
			if t.Time.Before(oldest) && t.Undone.Before(oldest) && os.Remove(p.turnPath(t)) == nil {
				continue
			}
			used = true
			for _, c := range t.Changes {
				needed[p.objectPath(c.Before)], needed[p.objectPath(c.After)] = true, true
			}
		}
	}
	if info, err := os.Stat(p.path("index")); !used && (err != nil || info.ModTime().Before(oldest)) {
		p.index = nil
		_ = os.Remove(p.path("index")) // first, so that it never names a content that is gone
		return 0, os.RemoveAll(p.path())
	}
	p.saveIndex()
	index := p.index
	if index == nil {
		_ = load(p.path("index"), &index) // without it, its files are read again
	}
	for _, e := range index {
		needed[p.objectPath(e.Version)] = true
	}
	return p.sweep(func(path string) bool { return needed[path] })
}

// inUse reports whether a turn that is under way may need any content.
func (p *project) inUse() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for o := range p.open {
		if projectName(o.root) == p.name {
			return true
		}
	}
	return false
}

func (p *project) sweep(needed func(path string) bool) (size int64, err error) {
	err = filepath.WalkDir(p.path("objects"), func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		if !needed(path) {
			return os.Remove(path)
		}
		info, err := e.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return size, err
}
