package safefile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// alone checks a file's content, and that no temporary file lies beside it.
func alone(t *testing.T, path, want string) {
	t.Helper()
	data, err := ReadFile(path)
	need.Must(t, err)
	if entries, _ := os.ReadDir(filepath.Dir(path)); string(data) != want || len(entries) != 1 {
		t.Errorf("the file holds %q, want %q; its folder has %v", data, want, entries)
	}
}

func TestAFileIsPrivateAndItsFoldersToo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "a.json")
	for _, text := range []string{"first", "", "third"} {
		need.Must(t, WriteFile(path, []byte(text)))
		alone(t, path, text)
	}
	if runtime.GOOS == "windows" {
		return
	}
	shared := filepath.Join(t.TempDir(), "shared")
	need.Must(t, Replace(shared, nil, 0o664))
	for name, want := range map[string]os.FileMode{path: 0o600, filepath.Dir(path): 0o700, shared: 0o664} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: got %v, %v; want %v", name, info, err, want)
		}
	}
}

func TestOnlyAnOrdinaryFileIsReplaced(t *testing.T) {
	target := filepath.Join(t.TempDir(), "target")
	need.Must(t, WriteFile(target, []byte("kept")))
	paths := []string{filepath.Dir(target)}
	if link := filepath.Join(t.TempDir(), "link"); runtime.GOOS != "windows" {
		need.Must(t, os.Symlink(target, link))
		paths = append(paths, link)
	}
	for _, path := range paths {
		if err := WriteFile(path, []byte("new")); err == nil || !strings.Contains(err.Error(), "not an ordinary file") {
			t.Errorf("%s: got %v", path, err)
		}
	}
	alone(t, target, "kept")
}

func TestAStreamThatFailsLeavesTheFileAsItWas(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.json")
	need.Must(t, WriteFile(path, []byte("kept")))
	err := Stream(path, 0o600, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return io.ErrShortWrite
	})
	if !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	alone(t, path, "kept")
}

func TestWritersAndReadersNeverFailEachOther(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "a.json"), strings.Repeat("whole ", 10_000)
	need.Must(t, WriteFile(path, []byte(text)))
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			for range 20 {
				if err := WriteFile(path, []byte(text)); err != nil {
					t.Error(err)
				}
				if data, err := ReadFile(path); string(data) != text {
					t.Errorf("read %d bytes, %v", len(data), err)
				}
			}
		})
	}
	all.Wait()
	alone(t, path, text)
}
