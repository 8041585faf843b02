// Package safefile reads and saves the user's files: for their owner alone, whole or not at all, and with retries
// where Windows has a file held open. It imports nothing of ours.
package safefile

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// unfinished starts the name of a file that is still being written.
const unfinished = ".tmp-"

// WriteFile replaces a file whole or not at all, and makes the folders that it lacks.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return Replace(path, data, 0o600)
}

// Replace is WriteFile with a mode of the caller's, in a folder that exists. It replaces only an ordinary file.
func Replace(path string, data []byte, mode fs.FileMode) error {
	return Stream(path, mode, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Stream is Replace for content that is not held whole. An error from write leaves the file as it was.
//
// A library's atomic write would have to be repeated whole, and a virus scanner seizes each new temporary file in turn.
func Stream(path string, mode fs.FileMode, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return &fs.PathError{Op: "replace", Path: path, Err: errors.New("it is a folder, a link or a device, not an ordinary file")}
	}
	file, err := os.CreateTemp(filepath.Dir(path), unfinished+filepath.Base(path))
	if err != nil {
		return err
	}
	if err = cmp.Or(write(file), file.Chmod(mode), file.Sync(), file.Close()); err == nil {
		err = Rename(file.Name(), path)
	}
	if err != nil {
		_ = RetryWhileHeld(func() error { return os.Remove(file.Name()) })
	}
	return err
}

// RemoveUnfinished removes what a killed program has left of its writes to the paths that start with prefix.
// No such write may be under way.
func RemoveUnfinished(prefix string) {
	dir, name := filepath.Split(prefix)
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), unfinished+name) {
			_ = os.Remove(filepath.Join(dir, e.Name())) // or else the next time
		}
	}
}

// IsUnfinished reports whether a name is one that Stream gives a file while it writes it.
func IsUnfinished(name string) bool {
	return strings.HasPrefix(name, unfinished) && strings.TrimRight(name, "0123456789") != name
}

// Rename is os.Rename, through RetryWhileHeld.
func Rename(from, to string) error {
	return RetryWhileHeld(func() error { return os.Rename(from, to) })
}

// ReadFile is os.ReadFile, through RetryWhileHeld: Windows may refuse a read while the file is being replaced.
func ReadFile(path string) (data []byte, err error) {
	err = RetryWhileHeld(func() error {
		data, err = os.ReadFile(path)
		return err
	})
	return data, err
}

// Files carries RetryWhileHeld and Replace to packages that may not import this one.
type Files struct{}

// RetryWhileHeld is the package's.
func (Files) RetryWhileHeld(operation func() error) error { return RetryWhileHeld(operation) }

// Replace is the package's.
func (Files) Replace(path string, data []byte, mode fs.FileMode) error {
	return Replace(path, data, mode)
}
