//go:build unix

package preview

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestDiffs(t *testing.T) {
	dir := t.TempDir()
	file, binary, fifo := filepath.Join(dir, "file"), filepath.Join(dir, "binary"), filepath.Join(dir, "fifo")
	if err := errors.Join(os.WriteFile(file, []byte("a\r\nb\r\na\r\n"), 0o600), os.WriteFile(binary, []byte{0}, 0o600), syscall.Mkfifo(fifo, 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ diff, want string }{
		{WriteDiff(dir, filepath.Join(dir, "new"), "x\n"), "@@\n+x\n"},
		{WriteDiff(dir, file, "b\r\n"), "-a\r\n b\r\n-a\r\n"},
		{WriteDiff(dir, binary, "x\n"), "it is not text"},
		{WriteDiff(dir, fifo, "x\n"), "not an ordinary file"},
	} {
		if !strings.Contains(c.diff, c.want) {
			t.Errorf("want %q in %q", c.want, c.diff)
		}
	}
}
