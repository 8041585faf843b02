package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"

	"golang.org/x/sys/windows"
)

// hold saves a file and keeps it open, sharing it with nobody, until it is released.
func hold(t *testing.T) (path string, release func()) {
	path = filepath.Join(t.TempDir(), "a.json")
	need.Must(t, WriteFile(path, []byte("old")))
	handle, err := windows.CreateFile(windows.StringToUTF16Ptr(path), windows.GENERIC_READ, 0, nil, windows.OPEN_EXISTING, 0, 0)
	need.Must(t, err)
	return path, func() { _ = windows.CloseHandle(handle) }
}

func TestAHeldFileIsWaitedFor(t *testing.T) {
	for name, operation := range map[string]func(path string) error{
		"write":  func(path string) error { return WriteFile(path, []byte("new")) },
		"rename": func(path string) error { return Rename(path, path+".moved") },
		"read":   func(path string) error { _, err := ReadFile(path); return err },
	} {
		path, release := hold(t)
		if os.Rename(path, path+".moved") == nil {
			t.Fatal("holding the file gets in nobody's way")
		}
		time.AfterFunc(200*time.Millisecond, release)
		if err := operation(path); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if name == "write" {
			alone(t, path, "new")
		}
	}
}

func TestAFileThatStaysHeldIsLeftAsItWas(t *testing.T) {
	path, release := hold(t)
	if WriteFile(path, []byte("new")) == nil {
		t.Error("the write is said to have worked")
	}
	release()
	alone(t, path, "old")
}

func TestAMissingFileIsNotWaitedFor(t *testing.T) {
	tries := 0
	err := RetryWhileHeld(func() error {
		tries++
		return os.Remove(filepath.Join(t.TempDir(), "missing"))
	})
	if tries != 1 || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%d tries, and %v", tries, err)
	}
}
