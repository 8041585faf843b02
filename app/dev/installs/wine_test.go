//go:build linux && amd64

package installs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/app/dev/testkit/platform"
)

// windows is a new wine prefix.
type windows struct {
	t     *testing.T
	drive string // C:
	env   []string
}

func newWindows(t *testing.T, display ...string) *windows {
	need.Slow(t)
	need.Program(t, "wine", "wine and wine64")
	gcc := need.Program(t, "x86_64-w64-mingw32-gcc", "gcc-mingw-w64-x86-64-win32")
	home := t.TempDir()
	w := &windows{t: t, drive: filepath.Join(home, "wine", "drive_c")}
	w.env = append(pinned.Env(home), "WINEPREFIX="+filepath.Dir(w.drive), "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=")
	t.Cleanup(func() { // ends this prefix's processes, and no others
		_ = w.command("wineserver", "-k").Run()
		_ = w.command("wineserver", "-w").Run()
	})
	need.Must(t, w.command("wineboot", "-i").Run())
	need.Must(t, w.command("winecfg", "-v", "win10").Run())
	need.Must(t, w.command("wineserver", "-w").Run())
	run(t, exec.Command(gcc, "-shared", "-o", filepath.Join(w.drive, "windows", "system32", "bcryptprimitives.dll"), "testdata/bcryptprimitives.c", "-ladvapi32"))
	// Wine's services start now, so that they hold no later command's output open.
	w.env = append(w.env, display...)
	need.Must(t, w.command("wineserver", "-p").Run())
	need.Must(t, w.command("wine", "cmd", "/c", "exit").Run())
	return w
}

func (w *windows) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = w.env
	return cmd
}

// try types a command in a terminal, and returns what it printed.
func (w *windows) try(args ...string) (string, error) {
	out, err := os.Create(filepath.Join(w.t.TempDir(), "out"))
	need.Must(w.t, err)
	defer out.Close()
	cmd := w.command("wine", append([]string{"cmd", "/c"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Join(w.drive, "Linco Tray"), out, out
	err = cmd.Run()
	text, _ := os.ReadFile(out.Name())
	return string(text), err
}

func (w *windows) run(args ...string) string {
	w.t.Helper()
	out, err := w.try(args...)
	if err != nil {
		w.t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return out
}

func TestWindowsOnlyCode(t *testing.T) {
	w := newWindows(t)
	goroot := strings.TrimSpace(run(t, exec.Command("go", "env", "GOROOT")))
	patch, err := filepath.Abs("testdata/testing_windows.go")
	need.Must(t, err)
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{filepath.Join(goroot, "src", "testing", "wine_windows.go"): patch}})
	need.Must(t, err)
	write(t, filepath.Join(w.drive, "overlay.json"), string(overlay))
	for _, dir := range []string{"app/proc", "app/control", "app/config", "app/doctor", "bridge/journal", "bridge/safefile", "lsp/protocol", "tray/autostart", "lsp/edit Held", "tray/notify Held"} {
		dir, only, _ := strings.Cut(dir, " ")
		exe := filepath.Join(w.drive, filepath.Base(dir)+".exe")
		build := exec.Command("go", "test", "-c", "-vet=off", "-overlay", filepath.Join(w.drive, "overlay.json"), "-o", exe)
		build.Dir, build.Env = filepath.Join(need.Root(), dir), append(os.Environ(), "GOOS=windows", "CGO_ENABLED=0")
		run(t, build)
		test := w.command("wine", exe, "-test.v", "-test.run="+only, "-test.timeout=5m")
		test.Dir = build.Dir
		says(t, run(t, test), "--- PASS")
	}
}

func TestWindowsRelease(t *testing.T) {
	p := newPublisher(t, "windows")
	rig, server := desktop.New(t, desktop.Options{}), platform.New(t)
	home := `LINCO_HOME=C:\linco`
	w := newWindows(t, append(rig.Env(), home, "LINCO_IM_EARLY_REPLY_MS=110000")...)
	folder := filepath.Join(w.drive, "Linco Tray")
	run(t, exec.Command(need.Program(t, "unzip", "unzip"), p.release("1.0.0")+".zip", "-d", folder))
	p.release("1.1.0")

	says(t, w.run("linco-tray", "version"), "1.0.0")
	if out, err := w.try("linco-tray", "status"); err == nil {
		t.Errorf("the terminal learns no exit code: %s", out)
	}
	w.run("linco-connect", "init", "--token", platform.Token, "--agent", "demo", "--ws-url", server.URL, "--allow-insecure-ws")
	need.Must(t, w.command("wine", "start", `C:\Linco Tray\linco-tray.exe`).Run()) // as the desktop does

	xdotool := func(args string) string {
		out, _ := w.command("xdotool", strings.Fields(args)...).Output() // a search fails when it finds nothing
		return string(out)
	}
	menus := func(n int) {
		need.Until(t, fmt.Sprint(n, " menus are open"), func() bool {
			return len(strings.Fields(xdotool("search --onlyvisible --maxdepth 1 --classname linco-tray"))) == n
		})
	}
	// Wine's menus are not on the bus, so the pointer goes to where their rows are drawn.
	approve := func() string {
		turn := server.Say("chat", "a note")
		need.Until(t, "the icon shows that a request waits", func() bool { return showsWaiting(t, rig) })
		xdotool("mousemove 16 16 click 1")
		menus(1)
		xdotool("mousemove 80 28")
		menus(2)
		need.Must(t, rig.Shoot("wine-request"))
		xdotool("mousemove 270 29 mousemove 270 113 click 1")
		answer := turn.End().Str("text")
		says(t, answer, "was approved")
		return answer
	}
	approve()

	says(t, server.Say("chat", "/update latest").End().Str("text"), "is verified")
	waitUpdated(t, filepath.Join(w.drive, "linco"), "1.1.0")
	says(t, w.run("linco-tray", "version"), "1.1.0")
	says(t, w.run("linco-tray", "status"), "1.1.0 is running in the tray")
	says(t, approve(), "Updated from 1.0.0 to 1.1.0")
	says(t, w.run("linco-tray", "stop"), "has stopped.")

	w.run("linco-tray", "start", "--daemon", "--headless")
	says(t, w.run("linco-tray", "update", "1.0.0"), "Updated from 1.1.0 to 1.0.0")
	says(t, w.run("linco-tray", "status"), "1.0.0 is running without a tray")
	says(t, w.run("linco-tray", "stop"), "has stopped.")
}

// showsWaiting looks for the orange of that icon in the panel's first place.
func showsWaiting(t *testing.T, rig *desktop.Rig) bool {
	path := filepath.Join(t.TempDir(), "screen.png")
	need.Must(t, rig.Screenshot(path))
	data, err := os.ReadFile(path)
	need.Must(t, err)
	screen, err := png.Decode(bytes.NewReader(data))
	need.Must(t, err)
	for i := range 32 * 32 {
		if r, g, b, _ := screen.At(i%32, i/32).RGBA(); r > 0xe000 && g > 0x7000 && g < 0xc000 && b < 0x4000 {
			return true
		}
	}
	return false
}
