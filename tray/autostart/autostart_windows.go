package autostart

import (
	"errors"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const (
	runKey = `Software\Microsoft\Windows\CurrentVersion\Run`
	// Task Manager disables an entry here, with a value whose first byte is odd.
	approvedKey = `Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run`
)

func enable(argv []string) error {
	key, _, err := registry.CreateKey(registry.CURRENT_USER, runKey, registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer key.Close()
	// A plain string, not an expandable one, so that % stays itself.
	if err := key.SetStringValue(name, windows.ComposeCommandLine(argv)); err != nil {
		return err
	}
	return deleteValue(approvedKey)
}

func disable() error { return errors.Join(deleteValue(runKey), deleteValue(approvedKey)) }

func deleteValue(path string) error {
	key, err := registry.OpenKey(registry.CURRENT_USER, path, registry.SET_VALUE)
	if err == nil {
		defer key.Close()
		err = key.DeleteValue(name)
	}
	if errors.Is(err, registry.ErrNotExist) {
		return nil
	}
	return err
}

func enabled() bool {
	approved := readValue(approvedKey)
	return len(readValue(runKey)) > 0 && (len(approved) == 0 || approved[0]&1 == 0)
}

func readValue(path string) []byte {
	key, err := registry.OpenKey(registry.CURRENT_USER, path, registry.QUERY_VALUE)
	if err != nil {
		return nil
	}
	defer key.Close()
	value := make([]byte, 64<<10) // the longest command line
	n, _, err := key.GetValue(name, value)
	if err != nil {
		return nil
	}
	return value[:n]
}
