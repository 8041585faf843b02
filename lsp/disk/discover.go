package disk

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const maxEntries = 10_000

// Omission is a path that a search left out, and why.
type Omission struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Search finds the files of a batch. It follows no link, and starts nothing.
type Search struct {
	Workspace string
	Exclude   []string // names of folders
	Limit     int      // of accepted files
	Supported func(path string) bool
}

// Found is the outcome of a Search.
type Found struct {
	Files     []string // absolute
	Omissions []Omission
	Scanned   int
	Truncated bool // a limit ended the search
}

// Run walks the named files and folders in sorted order. A folder that is named is searched even if its name is excluded.
func (s Search) Run(ctx context.Context, names []string) (Found, error) {
	var found Found
	entries, skip := 0, NewSkipper(s.Exclude)
	omit := func(path, reason string) {
		rel, _ := Rel(s.Workspace, path)
		found.Omissions = append(found.Omissions, Omission{rel, reason})
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		start := Absolute(s.Workspace, name)
		inside := Within(s.Workspace, start)
		if !inside { // it may go through a link to the workspace itself
			start = Real(start)
		}
		if !Within(s.Workspace, start) {
			found.Omissions = append(found.Omissions, Omission{"<external>", "outside_workspace"})
			continue
		}
		if !strings.EqualFold(Real(start), start) {
			omit(start, "symlink")
			continue
		}
		err := filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			if entries++; entries > maxEntries {
				found.Truncated = true
				return fs.SkipAll
			}
			switch {
			case os.IsNotExist(err):
				omit(path, "missing")
			case err != nil:
				omit(path, "unreadable")
			case entry.Type()&fs.ModeSymlink != 0:
				// A link that could hide no source, as CLAUDE.md often is, takes nothing from the check.
				if info, err := os.Stat(path); err == nil && info.IsDir() && slices.Contains(s.Exclude, entry.Name()) {
					omit(path, "directory_excluded")
				} else if err == nil && info.IsDir() || s.Supported(path) {
					omit(path, "symlink")
				}
			case entry.IsDir():
				if path != start && skip.Folder(path) {
					omit(path, "directory_excluded")
					return fs.SkipDir
				}
			case !entry.Type().IsRegular():
				omit(path, "non_regular")
			case !slices.Contains(found.Files, path):
				found.Scanned++
				if !s.Supported(path) {
					if path == start {
						omit(path, "unsupported_file")
					}
				} else if info, err := entry.Info(); err == nil && info.Size() > MaxFileBytes {
					omit(path, "file_too_large")
				} else if len(found.Files) == s.Limit {
					found.Truncated = true
					return fs.SkipAll
				} else {
					found.Files = append(found.Files, path)
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return found, err
		}
	}
	return found, nil
}
