package files

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func TestAFileThatTheSystemWithholdsIsAnError(t *testing.T) {
	dir := t.TempDir()
	need.Must(t, os.Chmod(filepath.Dir(dir), 0o755))
	need.Must(t, os.Chmod(dir, 0o755))
	need.Must(t, os.Chmod(write(t, dir+"/locked", "x"), 0))
	need.Must(t, os.Chmod(write(t, dir+"/open", "x"), 0o644))
	if os.Geteuid() == 0 { // root reads everything, so this thread uses files as nobody
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		need.Must(t, syscall.Setfsuid(65534))
		defer func() { need.Must(t, syscall.Setfsuid(0)) }()
	}
	r := Roots{Project: dir}
	file, err := r.Open("open")
	need.Must(t, err)
	file.Close()
	if _, err := r.Open("locked"); err == nil || !strings.Contains(err.Error(), "permission denied") {
		t.Errorf("got %v", err)
	}
}
