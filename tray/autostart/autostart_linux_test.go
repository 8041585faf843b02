package autostart

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func scratchEntry(t *testing.T) string {
	config := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", config)
	return filepath.Join(config, "autostart", "linco-tray.desktop")
}

func TestEntryLaunchesAfterOnOffOn(t *testing.T) {
	gio := need.Program(t, "gio", "libglib2.0-bin")
	args := []string{"start", "two words", "%f 100%", `$HOME \ "q" 'r' ; &`, "`id`", ""}
	for _, folder := range []string{"plain", "My Apps", "100% R&D %u", `a=b`, "$x `y` \"z\" \\ 'é中'"} {
		entry := scratchEntry(t)
		exe := filepath.Join(t.TempDir(), folder, "linco-tray")
		need.Must(t, os.Mkdir(filepath.Dir(exe), 0o700))
		need.Must(t, os.WriteFile(exe, []byte("#!/bin/sh\nprintf '[%s]' \"$@\"\n"), 0o700))

		need.Must(t, Enable(exe, args...))
		need.Must(t, Disable())
		need.Must(t, Disable())
		if Enabled() {
			t.Fatal("enabled after Disable")
		}
		need.Must(t, Enable(exe, args...))
		if !Enabled() {
			t.Fatal("not enabled after Enable")
		}

		launch := exec.Command(gio, "launch", entry)
		launch.Env = []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + t.TempDir(), "DBUS_SESSION_BUS_ADDRESS=unix:path=" + entry + ".none"}
		got, err := launch.Output() // the program inherits the pipe, so this waits for it
		if want := "[" + strings.Join(args, "][") + "]"; err != nil || string(got) != want {
			t.Errorf("in %q: got %s, %v; want %s", folder, got, err, want)
		}
	}
}

func TestEntrySwitchedOffByTheDesktopIsOff(t *testing.T) {
	entry := scratchEntry(t)
	for _, line := range []string{"Hidden=true\n", "X-GNOME-Autostart-enabled = false\r\n"} {
		need.Must(t, Enable("/bin/true"))
		if !Enabled() {
			t.Fatal("Enable did not switch it on")
		}
		need.Must(t, os.WriteFile(entry, []byte(desktopEntry([]string{"/bin/true"})+line), 0o600))
		if Enabled() {
			t.Errorf("enabled despite %q", line)
		}
	}
}

func TestPathThatAnEntryCannotHoldIsRefused(t *testing.T) {
	scratchEntry(t)
	for _, exe := range []string{"linco-tray", "/a\nExec=/b", "/caf\xe9"} {
		if Enable(exe) == nil || Enabled() {
			t.Errorf("accepted %q", exe)
		}
	}
}
