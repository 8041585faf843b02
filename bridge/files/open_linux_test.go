package files

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func TestAFileThatTheSystemWithholdsIsAnError(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chmod(dir, 0o755))
	must(t, os.Chmod(write(t, dir+"/locked", "x"), 0))
	must(t, os.Chmod(write(t, dir+"/open", "x"), 0o644))
	if os.Geteuid() == 0 { // root reads everything, so this thread uses files as nobody
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		must(t, syscall.Setfsuid(65534))
		defer func() { must(t, syscall.Setfsuid(0)) }()
	}
	r := Roots{Project: dir}
	file, err := r.Open("open")
	must(t, err)
	file.Close()
	if _, err := r.Open("locked"); err == nil || !strings.Contains(err.Error(), "permission denied") {
		t.Errorf("got %v", err)
	}
}
