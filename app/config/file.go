package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"linco-tray/bridge/jsonedit"
	"linco-tray/bridge/safefile"
)

const maxFileBytes = 1 << 20 // room for thousands of accounts

// ErrEmpty is wrapped by the error about a file with nothing in it, which Edit may fill.
var ErrEmpty = errors.New("is empty. Put {} in it, or delete it.")

// read parses a home's config.json. A missing file is an empty object.
func read(home string) (*Object, error) { return readFile(File(home)) }

func readFile(file string) (*Object, error) {
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return emptyObject(), nil
	case err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes):
		return nil, fmt.Errorf("%s must be an ordinary file of at most 1 MiB. Move it away, and run `linco-tray init` again.", file)
	}
	data, err := safefile.ReadText(file)
	if err != nil {
		return nil, fmt.Errorf("Cannot read the settings: %w", err)
	}
	return parse(file, data)
}

func parse(file string, data []byte) (*Object, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		// Not the defaults: a save that was cut short must not disconnect every account.
		return nil, fmt.Errorf("%s %w", file, ErrEmpty)
	}
	root, err := jsonedit.Parse(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s, %w.", file, err)
	}
	return objectOf(root), nil
}

// Edit changes config.json under a lock that other edits respect. The file is replaced whole or not at all, and
// keeps its unknown keys and their order. A broken file, or an error from change, leaves it alone.
func Edit(home string, change func(root *Object) error) error {
	makePrivate(home)
	lock, err := safefile.Lock(filepath.Join(home, "config.lock"))
	if err != nil {
		return err
	}
	defer lock.Close()

	root, err := read(home)
	if errors.Is(err, ErrEmpty) {
		root = emptyObject()
	} else if err != nil {
		return err
	}
	before := root.json.Tidy()
	if err := change(root); err != nil {
		return err
	}
	after := root.json.Tidy()
	if bytes.Equal(before, after) {
		return nil
	}
	if len(after) > maxFileBytes {
		return fmt.Errorf("This change would make %s larger than 1 MiB. Remove something from it first.", File(home))
	}
	if err := safefile.Replace(target(home), after, 0o600); err != nil {
		return fmt.Errorf("Cannot save the settings, which are unchanged: %w", err)
	}
	return nil
}

// target is the file that config.json stands for: people link it into a folder of dotfiles.
func target(home string) string {
	file := File(home)
	if real, err := filepath.EvalSymlinks(file); err == nil {
		return real
	}
	// A link to a file that does not exist yet.
	if link, err := os.Readlink(file); err == nil {
		return under(home, link)
	}
	return file
}

// under resolves a path that may be relative to dir.
func under(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// makePrivate closes a home, its config and the copies of it to other users. It returns a warning for each failure.
func makePrivate(home string) (warnings []string) {
	if runtime.GOOS == "windows" {
		return nil // the profile folder's ACL does this
	}
	paths := []string{home}
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "config.json") {
			paths = append(paths, filepath.Join(home, entry.Name()))
		}
	}
	userHome, _ := os.UserHomeDir()
	userInfo, _ := os.Stat(userHome)
	for _, path := range paths {
		info, err := os.Stat(path)
		// The user's home folder and shared ones such as /tmp are not ours to close.
		if err != nil || info.Mode()&0o077 == 0 || info.Mode()&fs.ModeSticky != 0 || os.SameFile(info, userInfo) ||
			!info.IsDir() && !info.Mode().IsRegular() {
			continue
		}
		if err := os.Chmod(path, info.Mode()&^0o077); err != nil {
			warnings = append(warnings, fmt.Sprintf("Other users can read %s, and that could not be changed (%v). Make yourself its owner.", path, err))
		}
	}
	return warnings
}
