package choices

import (
	"os"
	"path/filepath"
	"testing"

	"linco-tray/bridge/approval"
)

func TestSettingsThatCannotBeReadAreKeptAside(t *testing.T) {
	const typed = `{"mode": "auto", "keepAwake": "never",}`
	home := t.TempDir()
	file := filepath.Join(home, "settings.json")
	if err := os.WriteFile(file, []byte(typed), 0o600); err != nil {
		t.Fatal(err)
	}
	if mode := SavedMode(home); mode != approval.Manual {
		t.Errorf("a broken file gives the mode %q", mode)
	}
	for _, mode := range []approval.Mode{approval.Manual, approval.Auto} {
		if err := SaveMode(home, mode); err != nil || SavedMode(home) != mode {
			t.Errorf("saving %q: %v, then %q", mode, err, SavedMode(home))
		}
	}
	if kept, err := os.ReadFile(file + ".broken"); string(kept) != typed {
		t.Errorf("kept %q, %v", kept, err)
	}
}

func TestSettingsAreReadAsEditorsSaveThem(t *testing.T) {
	const text = "{\"mode\": \"auto\"}\r\n"
	wide := []byte{0xFF, 0xFE}
	for _, c := range []byte(text) {
		wide = append(wide, c, 0)
	}
	for _, data := range [][]byte{[]byte("\uFEFF" + text), wide} {
		home := t.TempDir()
		if err := os.WriteFile(filepath.Join(home, "settings.json"), data, 0o600); err != nil {
			t.Fatal(err)
		}
		if mode := SavedMode(home); mode != approval.Auto {
			t.Errorf("%q gives the mode %q", data, mode)
		}
	}
}
