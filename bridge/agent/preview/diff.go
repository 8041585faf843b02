// Package preview shows a person the edit that an agent is about to make.
package preview

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"linco-tray/bridge/paths"
)

// maxCompared is the largest file that is read to show an edit in its context.
const maxCompared = 8 << 20

// Diff is the unified diff of one file. It is empty when nothing changes.
func Diff(name, before, after string) string { return udiff.Unified(name, name, before, after) }

// WriteDiff shows what writing content to the file would change, for the project in dir.
// Where the present text cannot be shown, it says so and shows all of the new text.
func WriteDiff(dir, path, content string) string {
	before, err := ReadText(dir, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Sprintf("This replaces a file that cannot be shown (%v).\n%s", err, Diff(paths.Shown(path, dir), "", content))
	}
	return Diff(paths.Shown(path, dir), before, content)
}

// EditDiff shows what an edit would make of the file, which is empty if it is missing.
// It reports false if the file cannot be read, or the edit does not apply to it.
func EditDiff(dir, path string, edit func(before string) (after string, applies bool)) (string, bool) {
	before, err := ReadText(dir, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", false
	}
	after, applies := edit(before)
	if !applies {
		return "", false
	}
	return Diff(paths.Shown(path, dir), before, after), true
}

// PieceDiff stands in where EditDiff cannot be had. It compares just the text to replace and its replacement.
func PieceDiff(dir, path, old, replacement string, all bool) string {
	scope := "one match"
	if all {
		scope = "every match"
	}
	return fmt.Sprintf("This replaces %s of the text below, shown without its context.\n%s", scope, Diff(paths.Shown(path, dir), old+"\n", replacement+"\n"))
}

// ReadText reads a file that a diff can show, for the project in dir.
func ReadText(dir, path string) (string, error) {
	if paths.Foreign(path, dir) {
		return "", errors.New("it is on a network share that the project is not on")
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular(): // reading a FIFO or a device may never end
		return "", errors.New("it is not an ordinary file")
	case info.Size() > maxCompared:
		return "", fmt.Errorf("it is over %d MiB", maxCompared>>20)
	}
	data, err := os.ReadFile(path)
	if text := string(data); !strings.Contains(text, "\x00") {
		return text, err
	}
	return "", errors.New("it is not text")
}
