package update

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"golang.org/x/sys/windows"

	"linco-tray/bridge/safefile"
)

// swap takes two steps, because Windows lets a running program be renamed but not replaced.
func swap(staged, path string) error {
	old := staged + ".old"
	if err := safefile.Rename(path, old); err != nil {
		return err
	}
	if err := safefile.Rename(staged, path); err != nil {
		// Beside the program if it cannot go back, because the staging folder is about to be removed.
		if safefile.Rename(old, path) != nil {
			err = errors.Join(err, safefile.Rename(old, path+".old"))
		}
		return err
	}
	return nil
}

// become starts the program, since Windows has no exec. In a terminal it also waits, so that the prompt stays away.
func become(path string, args []string) error {
	cmd := exec.Command(path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = usable(os.Stdin), usable(os.Stdout), usable(os.Stderr)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("Cannot restart %s: %w. Start it again.", path, err)
	}
	var mode uint32
	if windows.GetConsoleMode(windows.Handle(os.Stdin.Fd()), &mode) != nil {
		return nil
	}
	return cmd.Wait()
}

// usable is nil for a handle that a start from the desktop does not have.
func usable(f *os.File) io.ReadWriter {
	if _, err := f.Stat(); err != nil {
		return nil
	}
	return f
}
