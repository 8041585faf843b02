package checkpoint

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// maxCompared is the largest file whose lines are compared.
const maxCompared = 2 << 20

// File is a change as people read it.
type File struct {
	Name           string `json:"name"`
	RenamedFrom    string `json:"renamedFrom,omitempty"`
	Note           string `json:"note,omitempty"` // what is no change of lines: "new", "deleted", "binary"
	Added, Removed int    `json:"-"`
	Diff           string `json:"-"` // unified, with its heading; empty if no lines changed
}

// Describe compares the contents of changes. A file that only moved is listed once, under its new name.
func (s *Store) Describe(ctx context.Context, dir string, changes []Change) ([]File, error) {
	p, err := s.hold(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer p.release()
	from, moved := renames(changes)
	var kept []Change
	for _, c := range changes {
		if !moved[c.Name] {
			kept = append(kept, c)
		}
	}
	files := make([]File, len(kept))
	return files, inParts(ctx, len(kept), func(first, last int) error {
		for i := first; i < last && ctx.Err() == nil; i++ {
			if files[i] = (File{Name: kept[i].Name, RenamedFrom: from[kept[i].Name]}); files[i].RenamedFrom == "" {
				files[i] = p.describe(kept[i])
			}
		}
		return nil
	})
}

// renames pairs each new file with a deleted one of the same content.
func renames(changes []Change) (from map[string]string, moved map[string]bool) {
	from, moved = map[string]string{}, map[string]bool{}
	deleted := map[Version][]string{}
	for _, c := range changes {
		if !c.After.Exists() {
			deleted[c.Before] = append(deleted[c.Before], c.Name)
		}
	}
	for _, c := range changes {
		if names := deleted[c.After]; !c.Before.Exists() && len(names) > 0 {
			from[c.Name], moved[names[0]], deleted[c.After] = names[0], true, names[1:]
		}
	}
	return from, moved
}

func (p *project) describe(c Change) File {
	f, oldName, newName := File{Name: c.Name}, "a/"+c.Name, "b/"+c.Name
	var notes []string
	switch {
	case !c.Before.Exists():
		notes, oldName = append(notes, "new"), "/dev/null"
	case !c.After.Exists():
		notes, newName = append(notes, "deleted"), "/dev/null"
	case c.Before.Mode != c.After.Mode && (c.Before.Mode | c.After.Mode).IsRegular():
		notes = append(notes, fmt.Sprintf("mode %o to %o", c.Before.Mode.Perm(), c.After.Mode.Perm()))
	}
	if (c.Before.Mode|c.After.Mode)&fs.ModeSymlink != 0 {
		notes = append(notes, "link")
	}
	before, errBefore := p.content(c.Before)
	after, errAfter := p.content(c.After)
	switch {
	case errBefore != nil || errAfter != nil:
		notes = append(notes, "no longer kept")
	case bytes.IndexByte(before, 0) >= 0 || bytes.IndexByte(after, 0) >= 0:
		notes = append(notes, "binary")
	case max(len(before), len(after)) > maxCompared:
		notes = append(notes, "too large to compare")
	default:
		oneLine := strings.NewReplacer("\n", " ", "\r", " ")
		f.Diff = udiff.Unified(oneLine.Replace(oldName), oneLine.Replace(newName), string(before), string(after))
		if _, hunks, found := strings.Cut(f.Diff, "\n@@"); found {
			f.Added, f.Removed = strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")
		}
	}
	f.Note = strings.Join(notes, ", ")
	return f
}
