// Package private saves files that only their owner may read.
package private

import (
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
)

// WriteFile replaces a file whole or not at all, and makes the folders that it lacks.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, data, 0o600)
}
