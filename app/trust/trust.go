// Package trust keeps the one record of the project folders whose own code and settings may run.
// Whenever it cannot tell, a folder is not trusted.
package trust

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"linco-tray/bridge/jsonedit"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/safefile"
	"linco-tray/bridge/worktree"
)

// Store is a home's trust.json. It follows changes that other processes make. It is safe for concurrent use.
type Store struct {
	file string

	mu      sync.Mutex
	seen    fs.FileInfo // the file that folders came from
	folders []string    // real paths
}

// Open reads a home's record. With an error, which means a broken file, it still returns a store:
// that trusts nothing, and saves nothing, until the file is mended.
func Open(home string) (*Store, error) {
	s := &Store{file: filepath.Join(home, "trust.json")}
	_, _, err := s.read()
	return s, err
}

// Trusted reports whether the folder that dir really is, or one above it, is trusted.
// A worktree that /worktree made is trusted as the same folder in its repository is.
func (s *Store) Trusted(dir string) bool {
	real, err := realPath(dir)
	if err != nil || covering(s.current(), real) != "" {
		return err == nil
	}
	tree, ours := worktree.Find(real)
	return ours && covering(s.current(), tree.Origin()) != ""
}

// List returns the trusted folders, sorted.
func (s *Store) List() []string { return slices.Clone(s.current()) }

// Grant trusts folders and all below them. If one cannot be trusted, none is.
func (s *Store) Grant(dirs ...string) error {
	granted := make([]string, len(dirs))
	for i, dir := range dirs {
		var err error
		if granted[i], err = Resolve(dir); err != nil {
			return err
		}
	}
	return s.edit(func(folders []string) []string { return append(folders, granted...) })
}

// Revoke ends the trust in a folder and in all below it. The error says so if a folder above still covers it,
// or if there was nothing to revoke.
func (s *Store) Revoke(dir string) error {
	given, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	real, err := realPath(given)
	if err != nil {
		real = given // a folder that is gone can still be taken off the list
	}
	var parent string
	var removed bool
	err = s.edit(func(folders []string) []string {
		before := len(folders)
		folders = slices.DeleteFunc(folders, func(f string) bool { return within(real, f) || within(given, f) })
		parent, removed = covering(folders, real), len(folders) < before
		return folders
	})
	switch {
	case err != nil:
		return err
	case parent != "":
		return fmt.Errorf("%s is still trusted, because %s is. Revoke that folder instead.", real, parent)
	case !removed:
		return fmt.Errorf("%s was not trusted. `linco-tray trust` lists the folders that are.", real)
	}
	return nil
}

// Resolve returns the real path that Grant would record, or why the folder cannot be trusted.
func Resolve(dir string) (string, error) {
	real, err := realPath(dir)
	if err != nil {
		return "", fmt.Errorf("Cannot trust %s: %w", dir, err)
	}
	if info, err := os.Stat(real); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder. Name a project's folder.", real)
	}
	if tooWide(real) {
		return "", fmt.Errorf("%s cannot be trusted whole: everything that you download would be trusted too. Name a project's folder.", real)
	}
	return real, nil
}

func realPath(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("no folder is named")
	}
	// Links first: Abs would cancel "link/.." without following the link.
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || filepath.IsAbs(dir) {
		return dir, err
	}
	wd, err := os.Getwd()
	if err == nil {
		wd, err = filepath.EvalSymlinks(wd)
	}
	return filepath.Join(wd, dir), err
}

// tooWide reports whether dir is a root, the user's home folder or one above it. It compares files and not names,
// which a file system may spell in several ways.
func tooWide(dir string) bool {
	if dir == filepath.Dir(dir) {
		return true
	}
	info, _ := os.Stat(dir)
	home, _ := os.UserHomeDir()
	home, err := realPath(home)
	for ; err == nil && home != filepath.Dir(home); home = filepath.Dir(home) {
		if other, err := os.Stat(home); err == nil && os.SameFile(info, other) {
			return true
		}
	}
	return false
}

func within(parent, path string) bool {
	_, inside := paths.Relative(path, parent) // by name, so that a link put in a trusted folder's place gains nothing
	return inside
}

func covering(folders []string, path string) string {
	for _, folder := range folders {
		if len(folder) <= len(path) && within(folder, path) {
			return folder
		}
	}
	return ""
}

// current returns the folders, reading the file only if it has changed.
func (s *Store) current() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := os.Stat(s.file)
	if err != nil {
		return nil
	}
	if !os.SameFile(info, s.seen) || !info.ModTime().Equal(s.seen.ModTime()) || info.Size() != s.seen.Size() {
		_, folders, _ := s.read()
		// What Grant refuses does not count when it is written by hand either.
		s.seen, s.folders = info, slices.DeleteFunc(folders, func(f string) bool { return !filepath.IsAbs(f) || tooWide(f) })
	}
	return s.folders
}

func (s *Store) read() (data []byte, folders []string, err error) {
	var record map[string]json.RawMessage
	data, err = safefile.ReadText(s.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if list := record["folders"]; err == nil && list != nil {
		err = json.Unmarshal(list, &folders)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("Cannot read %s (%w), so no folder is trusted. Correct the file, or delete it.", s.file, err)
	}
	return data, folders, nil
}

func (s *Store) edit(change func(folders []string) []string) error {
	lock, err := safefile.Lock(filepath.Join(filepath.Dir(s.file), "trust.lock"))
	if err != nil {
		return err
	}
	defer lock.Close()

	data, folders, err := s.read()
	if err != nil {
		return err
	}
	folders = append([]string{}, change(folders)...)
	slices.Sort(folders)
	data, err = jsonedit.Merge(data, map[string]any{"folders": slices.Compact(folders)})
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.seen = nil
		err = safefile.Replace(s.file, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("Cannot save the trusted folders: %w", err)
	}
	return nil
}
