package safefile

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const lockPatience = 30 * time.Second

// ReadText reads a file that a person may have saved: a byte order mark is dropped, and UTF-16 becomes UTF-8.
func ReadText(path string) ([]byte, error) {
	data, err := ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data, err
}

// Lock takes a lock file that other processes respect, for the time between reading a file and replacing it.
// It makes the folders that are missing. Its error is a sentence for the person.
func Lock(path string) (io.Closer, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("Cannot create the settings folder: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("Cannot lock %s: %w. Try again when the other linco-tray command has finished.", path, err)
	}
	return lock, nil
}
