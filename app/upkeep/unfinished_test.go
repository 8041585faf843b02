package upkeep

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/safefile"
)

func TestOnlyWhatAKilledWriteLeftIsRemoved(t *testing.T) {
	home := t.TempDir()
	const writing = ".tmp-config.json7"
	stays := map[string]bool{
		".tmp-schedule.json123": false, "claude/sessions/a/.tmp-session.json45": false,
		writing: true, "schedule.json": true, "claude/sessions/a/.tmp-notes": true, "claude/sessions/a/workspace/.tmp-draft1": true,
	}
	for name := range stays {
		need.Must(t, safefile.WriteFile(filepath.Join(home, name), nil))
		if name != writing {
			need.Must(t, os.Chtimes(filepath.Join(home, name), time.Time{}, time.Now().Add(-time.Hour)))
		}
	}
	RemoveUnfinished(home)
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(home, name)); (err == nil) != want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
