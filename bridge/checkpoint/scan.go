package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"linco-tray/bridge/channel"
)

// coarsestClock is the step of the crudest file times in use, FAT's. A file that changed so recently may change again
// without a new time, so it is read again at the next checkpoint.
const coarsestClock = 2 * time.Second

// entry is a file as a checkpoint saw it.
type entry struct {
	Name string // with slashes, from the project's folder
	Version
	Stamp   stamp
	Recent  bool // changed so recently that it may change again without a new stamp
	Skipped bool // too large or unreadable, so there is no content
}

// stamp changes when a file does.
type stamp struct {
	Size, Modified, Changed int64
	Mode                    fs.FileMode
}

// snapshot is a folder's files, sorted by name. Neither it nor its entries ever change.
type snapshot []*entry

func (s snapshot) find(name string) *entry {
	if i, found := slices.BinarySearchFunc(s, name, func(e *entry, name string) int { return strings.Compare(e.Name, name) }); found {
		return s[i]
	}
	return nil
}

// TooLarge is the error for a project past the limits.
type TooLarge struct{ limit string }

func (e TooLarge) Error() string {
	return "the project has over " + e.limit + " that git does not ignore"
}

// checkpoint looks at the project's files, and keeps each content that is new. It also looks at those of an earlier
// snapshot, so that a file which git has since begun to ignore does not seem deleted.
func (p *project) checkpoint(ctx context.Context, earlier snapshot) (snapshot, error) {
	if isEmpty(p.root) { // as a new chat's own folder is
		return snapshot{}, nil
	}
	var loading errgroup.Group
	loading.Go(func() error {
		p.loadIndex()
		return nil
	})
	names, err := p.listNames(ctx, p.root)
	if _ = loading.Wait(); err != nil {
		return nil, err
	}
	files, err := p.look(ctx, withNames(names, earlier))
	if err == nil {
		err = p.keepContents(ctx, files)
	}
	if err != nil {
		return nil, err
	}
	p.unsaved = p.unsaved || !slices.Equal(p.index, files)
	p.index = files
	return files, nil
}

func isEmpty(dir string) bool {
	folder, err := os.Open(dir)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer folder.Close()
	_, err = folder.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// withNames returns names and those of a snapshot, sorted, each once.
func withNames(names []string, also snapshot) []string {
	slices.Sort(names)
	listed, i := len(names), 0
	for _, e := range also {
		for i < listed && names[i] < e.Name {
			i++
		}
		if i == listed || names[i] != e.Name {
			names = append(names, e.Name)
		}
	}
	if len(names) > listed {
		slices.Sort(names)
	}
	return slices.Compact(names)
}

// look returns an entry for each name that is a file or a link, and for those in the repositories among them.
// An entry is the index's where the stamp is unchanged, and otherwise has no content yet.
func (p *project) look(ctx context.Context, names []string) (files snapshot, err error) {
	nested := false
	for ; len(names) > 0; nested = true {
		if len(files)+len(names) > p.limits.ProjectFiles {
			return nil, TooLarge{fmt.Sprint(p.limits.ProjectFiles, " files")}
		}
		found := make([]*entry, len(names))
		if err := inParts(ctx, len(names), func(from, to int) error {
			p.stat(names[from:to], found[from:to])
			return nil
		}); err != nil {
			return nil, err
		}
		names = nil
		for _, e := range found {
			if e != nil && !e.Stamp.Mode.IsDir() {
				files = append(files, e)
			} else if e != nil && isOwnCheckout(filepath.Join(p.root, e.Name)) {
				inside, err := p.listNames(ctx, filepath.Join(p.root, e.Name))
				if err != nil {
					return nil, err
				}
				for _, name := range inside {
					names = append(names, e.Name+"/"+name)
				}
			}
		}
		if nested {
			slices.SortFunc(files, func(a, b *entry) int { return strings.Compare(a.Name, b.Name) })
			files = slices.CompactFunc(files, func(a, b *entry) bool { return a.Name == b.Name })
		}
	}
	return files, nil
}

func (p *project) stat(names []string, found []*entry) {
	folders := realFolders{root: p.root, known: map[string]bool{".": true}}
	for i, name := range names {
		if !folders.has(path.Dir(name)) {
			continue
		}
		info, err := os.Lstat(p.root + string(filepath.Separator) + name)
		if errors.Is(err, fs.ErrPermission) { // it is still there, for all we know
			found[i] = &entry{Name: name, Skipped: true}
		}
		if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			continue
		}
		now := stampOf(info)
		if found[i] = p.index.find(name); found[i] == nil || found[i].Stamp != now || found[i].Recent {
			found[i] = &entry{Name: strings.Clone(name), Stamp: now, Skipped: now.Size > p.limits.FileBytes}
		}
	}
}

// realFolders knows which names are folders that no link leads to. A tracked file's folder may have become a link to
// anywhere, and what lies there is not the project's.
type realFolders struct {
	root  string
	known map[string]bool
}

func (f realFolders) has(dir string) bool {
	real, ok := f.known[dir]
	if !ok {
		if f.has(path.Dir(dir)) {
			info, err := os.Lstat(filepath.Join(f.root, dir))
			real = err == nil && info.Mode().Type() == fs.ModeDir || errors.Is(err, fs.ErrPermission)
		}
		f.known[dir] = real
	}
	return real
}

// keepContents gives each new entry its content.
func (p *project) keepContents(ctx context.Context, files snapshot) error {
	var fresh []*entry
	var total int64
	for _, e := range files {
		if !e.Skipped {
			if total += e.Stamp.Size; !e.Exists() {
				fresh = append(fresh, e)
			}
		}
	}
	if total > p.limits.ProjectBytes {
		return TooLarge{channel.Size(p.limits.ProjectBytes) + " of files"}
	}
	if len(fresh) == 0 {
		return nil
	}
	root, err := os.OpenRoot(p.root)
	if err != nil {
		return err
	}
	defer root.Close()
	settled := time.Now().Add(-coarsestClock).UnixNano()
	return inParts(ctx, len(fresh), func(from, to int) error {
		for _, e := range fresh[from:to] {
			version, content, err := read(root, e.Name, p.limits.FileBytes)
			e.Version, e.Skipped = version, err != nil
			if e.Recent = e.Skipped || e.Stamp.Changed > settled; err == nil {
				if err := p.keep(version, content); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// inParts spreads the numbers below n over the cores, in ranges.
func inParts(ctx context.Context, n int, work func(from, to int) error) error {
	const largestPart, mostCores = 250, 8
	cores := min(runtime.GOMAXPROCS(0), mostCores)
	part := min(largestPart, 1+n/(2*cores))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(cores)
	for from := 0; from < n && running.Err() == nil; from += part {
		group.Go(func() error { return work(from, min(from+part, n)) })
	}
	return errors.Join(group.Wait(), ctx.Err())
}
