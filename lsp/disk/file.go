// Package disk reads a workspace within its bounds, and knows what has changed in it.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"linco-tray/lsp/fault"
)

// MaxFileBytes is the size of the largest file that is read or edited.
const MaxFileBytes = 4 << 20

// Rel returns a path relative to dir, with forward slashes, and whether it is dir or lies in it.
func Rel(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

// Within reports whether path is dir or lies in it.
func Within(dir, path string) bool {
	_, ok := Rel(dir, path)
	return ok
}

// Absolute places a caller's path: relative to the workspace, with one leading @ dropped.
func Absolute(workspace, name string) string {
	if _, err := os.Lstat(filepath.Join(workspace, name)); err != nil { // a folder may really be called @types
		name = strings.TrimPrefix(name, "@")
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(workspace, name)
}

// Real resolves the links in a path whose last parts need not exist.
func Real(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}

// Resolve returns the real path of a caller's file, which must be in the workspace.
func Resolve(workspace, name string) (string, error) {
	path := Real(Absolute(workspace, name))
	if !Within(workspace, path) {
		return "", fault.New(fault.InvalidFile, "file_outside_workspace. Name a file inside the workspace.")
	}
	info, err := os.Lstat(path)
	return path, readable(info, err)
}

func readable(info fs.FileInfo, err error) error {
	switch {
	case err != nil:
		return fault.New(fault.InvalidFile, "file_not_found. There is no such file in the workspace. Check the path.")
	case !info.Mode().IsRegular():
		return fault.New(fault.InvalidFile, "file_not_regular. That is a folder or a special file. Name an ordinary file.")
	case info.Size() > MaxFileBytes:
		return fault.New(fault.InvalidFile, "file_too_large. The file is over the limit of 4 MiB. Name a smaller one.")
	}
	return nil
}

// Read returns the content of a regular file that is not a link and not too large.
func Read(path string) (string, error) {
	info, err := os.Lstat(path)
	if err := readable(info, err); err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return "", fault.New(fault.InvalidFile, "file_not_readable. The file cannot be read. Check its permissions.")
	}
	if err != nil {
		return "", readable(nil, err)
	}
	defer file.Close()
	var text strings.Builder
	text.Grow(int(info.Size()))
	_, err = io.CopyBuffer(&text, io.LimitReader(file, MaxFileBytes), make([]byte, min(info.Size()+1, 64<<10)))
	return text.String(), err
}

// Exists reports whether there is anything at the path.
func Exists(elem ...string) bool {
	_, err := os.Lstat(filepath.Join(elem...))
	return err == nil
}

// Nearest returns the first folder from dir up to top that holds name.
func Nearest(top, dir, name string) (string, bool) {
	for ; len(dir) >= len(top); dir = filepath.Dir(dir) {
		if Exists(dir, name) {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return top, false
}

// Root returns the nearest folder from dir up with the strongest of the markers. It never lies above a repository or worktree, nor above top.
func Root(top, dir string, markers []string) string {
	top, _ = Nearest(top, dir, ".git")
	for _, marker := range markers {
		if root, found := Nearest(top, dir, marker); found {
			return root
		}
	}
	return top
}
