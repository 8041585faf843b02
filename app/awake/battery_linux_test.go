package awake

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheComputersOwnBatteryCounts(t *testing.T) {
	dir := t.TempDir()
	for _, supply := range []struct {
		name, kind, scope string
		want              bool
	}{{"AC", "Mains", "", false}, {"hidpp_battery_0", "Battery", "Device", false}, {"BAT0", "Battery", "", true}} {
		path := filepath.Join(dir, supply.name)
		if err := errors.Join(os.Mkdir(path, 0o700), os.WriteFile(filepath.Join(path, "type"), []byte(supply.kind+"\n"), 0o600),
			os.WriteFile(filepath.Join(path, "scope"), []byte(supply.scope+"\n"), 0o600)); err != nil {
			t.Fatal(err)
		}
		if got := hasBattery(dir); got != supply.want {
			t.Errorf("with %s added, hasBattery is %t", supply.name, got)
		}
	}
}
