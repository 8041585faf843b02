package workspace

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"linco-tray/bridge/safefile"
)

const maxInstructions = 32 << 10 // as Codex limits AGENTS.md

// Abs resolves a path that an agent gave relative to a folder.
func Abs(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Instructions adds the first of the named files in the project to ours. It serves agents that drop a folder's
// instructions along with its settings. The folder is not trusted, so a link that leads out of it is not followed.
func Instructions(ours, dir string, names ...string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ours
	}
	defer root.Close()
	for _, name := range names {
		if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if file, err := root.Open(name); err == nil {
			text, _ := io.ReadAll(io.LimitReader(file, maxInstructions))
			_ = file.Close()
			return strings.TrimSpace(fmt.Sprintf("%s\n\n# The project's %s\n\n%s", ours, name, strings.ToValidUTF8(string(text), "")))
		}
	}
	return ours
}

// PatchPaths lists the files that a patch in OpenAI's apply_patch format names.
func PatchPaths(patch, dir string) []string {
	var paths []string
	for line := range strings.Lines(patch) {
		for _, header := range []string{"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "} {
			if name, ok := strings.CutPrefix(strings.TrimSpace(line), header); ok {
				paths = append(paths, Abs(dir, name))
			}
		}
	}
	return paths
}

// WriteFile saves one of an adapter's private files.
func WriteFile(path string, data []byte) error {
	if err := safefile.WriteFile(path, data); err != nil {
		return fmt.Errorf("A file that the agent needs could not be saved (%w). Check the disk's space and permissions.", err)
	}
	return nil
}
