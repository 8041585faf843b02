//go:build unix

package update

import (
	"fmt"
	"os"
	"syscall"
)

func swap(staged, path string) error { return os.Rename(staged, path) }

// become keeps the process id, so a shell, systemd or launchd goes on watching the right process.
func become(path string, args []string) error {
	err := syscall.Exec(path, append([]string{path}, args...), os.Environ())
	return fmt.Errorf("Cannot restart %s: %w. Start it again.", path, err)
}
