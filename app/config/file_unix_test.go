//go:build unix

package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func perm(path string) fs.FileMode { return must(os.Stat(path)).Mode().Perm() }

func TestSecretsLeftReadableAreMadePrivate(t *testing.T) {
	home := homeWith(t, "{broken")
	backup := File(home) + ".20260101T000000Z.bak"
	need.Equal(t, os.WriteFile(backup, []byte(afterInit), 0o600), nil)
	for path, mode := range map[string]fs.FileMode{home: 0o755, File(home): 0o644, backup: 0o644} {
		need.Equal(t, os.Chmod(path, mode), nil)
	}
	_, err := Load(home)
	need.Fails(t, err, "line 1")
	need.Equal(t, []fs.FileMode{perm(home), perm(File(home)), perm(backup)}, []fs.FileMode{0o700, 0o600, 0o600})
}

func TestTheUsersOwnHomeKeepsItsMode(t *testing.T) {
	home := homeWith(t, "{}")
	t.Setenv("HOME", home)
	need.Equal(t, os.Chmod(home, 0o755), nil)
	must(Load(home))
	need.Equal(t, perm(home), fs.FileMode(0o755))
}

func TestAFIFOIsRefused(t *testing.T) {
	home := t.TempDir()
	need.Equal(t, syscall.Mkfifo(File(home), 0o600), nil)
	_, err := Load(home)
	need.Fails(t, err, "ordinary file")
}

func TestALinkedConfigStaysLinked(t *testing.T) {
	home, real := t.TempDir(), filepath.Join(t.TempDir(), "linco.json")
	need.Equal(t, os.Symlink(real, File(home)), nil)
	for _, key := range []string{"a", "b"} { // first the link leads nowhere, then to a file
		need.Equal(t, Edit(home, func(root *Object) error { root.Set(key, 1); return nil }), nil)
	}
	need.Equal(t, []any{must(os.Readlink(File(home))), saved(home), perm(real)}, []any{real, `{"a":1,"b":1}`, fs.FileMode(0o600)})
}

func TestWatchSeesEveryWayOfSaving(t *testing.T) {
	home := t.TempDir()
	var seen atomic.Value
	need.Equal(t, Watch(t.Context(), home, func() {
		data, _ := os.ReadFile(File(home))
		seen.Store(string(data))
	}), nil)
	write := func(path, text string) { need.Equal(t, os.WriteFile(path, []byte(text), 0o600), nil) }
	replace := func(path, text string) {
		write(path+"~", text)
		need.Equal(t, os.Rename(path+"~", path), nil)
	}
	await := func(text string) { need.Until(t, "the watcher saw "+text, func() bool { return seen.Load() == text }) }

	write(File(home), "created")
	await("created")
	replace(File(home), "renamed over")
	await("renamed over")
	write(File(home), "written in place")
	await("written in place")
	need.Equal(t, os.Remove(File(home)), nil)
	await("")
	real := filepath.Join(t.TempDir(), "linco.json")
	write(real, "linked")
	need.Equal(t, os.Symlink(real, File(home)), nil)
	await("linked")
	replace(real, "changed behind the link")
	await("changed behind the link")
}
