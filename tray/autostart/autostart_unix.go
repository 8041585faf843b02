//go:build !windows

package autostart

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/moby/sys/atomicwriter"
)

func entryPath() (string, error) {
	if runtime.GOOS == "darwin" {
		home, err := os.UserHomeDir()
		return filepath.Join(home, "Library", "LaunchAgents", name+".plist"), err
	}
	config, err := os.UserConfigDir()
	return filepath.Join(config, "autostart", name+".desktop"), err
}

func enable(argv []string) error {
	path, err := entryPath()
	if err != nil {
		return err
	}
	format := desktopEntry
	if runtime.GOOS == "darwin" {
		format = launchAgent
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, []byte(format(argv)), 0o600)
}

func disable() error {
	path, err := entryPath()
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func enabled() bool {
	path, err := entryPath()
	if err != nil {
		return false
	}
	entry, err := os.ReadFile(path)
	return err == nil && !switchedOff(string(entry))
}
