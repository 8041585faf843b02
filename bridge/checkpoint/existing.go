package checkpoint

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/git"
)

// leaveOutExisting takes out of a turn's changes the files that git has only begun to list. They look new but were
// there all along, so an undo must not delete them.
func (p *project) leaveOutExisting(ctx context.Context, t *Turn, o *Open, after snapshot) error {
	var created []string
	for _, c := range t.Changes {
		if !c.Before.Exists() {
			created = append(created, c.Name)
		}
	}
	existing, err := p.ignoredBefore(ctx, o.before, created)
	// Rules outside the project's .gitignore files leave no trace, but the file's time does.
	// Renaming a folder leaves the times of its files alone too.
	renamedFrom, _ := renames(t.Changes)
	began := o.began.Add(-coarsestClock).UnixNano()
	for _, name := range created {
		if hasChangeTimes && after.find(name).Stamp.Changed < began && renamedFrom[name] == "" {
			existing = append(existing, name)
		}
	}
	existing = append(existing, p.inOtherCase(o.before, created)...)
	existing = slices.Compact(slices.Sorted(slices.Values(existing)))
	t.Changes = slices.DeleteFunc(t.Changes, func(c Change) bool {
		_, found := slices.BinarySearch(existing, c.Name)
		return found
	})
	t.Uncovered = append(t.Uncovered, existing...)
	return err
}

// inOtherCase returns those of some new names that lead to a file of the snapshot. That happens when only the letter
// case of a name has changed, on a disk that ignores case.
func (p *project) inOtherCase(before snapshot, names []string) (same []string) {
	if len(names) == 0 {
		return nil
	}
	byLowerCase := map[string]string{}
	for _, name := range names {
		byLowerCase[strings.ToLower(name)] = name
	}
	for _, e := range before {
		if name, ok := byLowerCase[strings.ToLower(e.Name)]; ok {
			old, _ := os.Lstat(filepath.Join(p.root, e.Name)) // a missing file is the same as no other
			now, _ := os.Lstat(filepath.Join(p.root, name))
			if os.SameFile(old, now) {
				same = append(same, name)
			}
		}
	}
	return same
}

// ignoredBefore returns those of some new names that the snapshot's .gitignore files ignored.
func (p *project) ignoredBefore(ctx context.Context, before snapshot, names []string) ([]string, error) {
	rules := map[string]Version{}
	for _, name := range names {
		for dir := name; dir != "."; {
			dir = path.Dir(dir)
			if e := before.find(path.Join(dir, ".gitignore")); e != nil && e.Mode.IsRegular() && !e.Skipped {
				rules[e.Name] = e.Version
			}
		}
	}
	if len(rules) == 0 {
		return nil, nil
	}
	old, err := os.MkdirTemp(p.path(), "rules")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(old)
	for name, version := range rules {
		text, err := p.content(version)
		if err != nil {
			return nil, err
		}
		file := filepath.Join(old, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, text, 0o600)); err != nil {
			return nil, err
		}
	}
	// With "./" in front, a name that starts with a colon is not read as a pattern.
	out, err := p.withoutRepository(ctx, old, "./"+strings.Join(names, "\x00./")+"\x00", "check-ignore", "-z", "--stdin", "--no-index")
	if git.ExitCode(err) == 1 { // none is
		return nil, nil
	}
	return strings.Split(strings.TrimPrefix(strings.TrimSuffix(out, "\x00"), "./"), "\x00./"), err
}
