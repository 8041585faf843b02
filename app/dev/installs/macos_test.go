//go:build linux

package installs

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

const insideTheApp = "Linco Tray.app/Contents/MacOS/linco-tray"

// pretendMac lays out the app with stand-ins for Apple's tools, so it shows what our scripts do and nothing of macOS.
// The program prints its own path and its arguments. It returns the top of a source tree, and an environment.
func pretendMac(t *testing.T) (top string, env []string) {
	top = t.TempDir()
	for _, dir := range []string{"packaging", "icons"} {
		need.Must(t, os.CopyFS(filepath.Join(top, dir), os.DirFS(filepath.Join(need.Root(), dir))))
	}
	for name, script := range map[string]string{
		"bin/linco-tray": `printf '%s\n' "$0" "$@"`,
		"tools/uname":    "echo Darwin",
		"tools/iconutil": `ls "$5" >"$4"`,
		"tools/codesign": `test -f "$4/Contents/Resources/app.icns" && echo "$1 $2 $3" >"$4/Contents/signed"`,
	} {
		need.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700))
		need.Must(t, os.WriteFile(filepath.Join(top, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	env = []string{"PATH=" + filepath.Join(top, "tools") + ":/usr/bin:/bin"}
	bundle := exec.Command("packaging/macos/bundle.sh", "bin/linco-tray", "1.2.3-rc.1", "bin")
	bundle.Dir, bundle.Env = top, env
	run(t, bundle)
	return top, env
}

func TestMakeInstallOnAMacRunsFromInsideTheApp(t *testing.T) {
	top, env := pretendMac(t)
	prefix := filepath.Join(t.TempDir(), "Ann's $files")
	install := func(args ...string) {
		cmd := exec.Command(filepath.Join(top, "packaging", "install.sh"), args...)
		cmd.Env = append(env, "PREFIX="+prefix)
		run(t, cmd)
	}
	install()
	install() // over itself
	program := filepath.Join(prefix, "libexec", insideTheApp)
	for _, name := range []string{"linco-tray", "linco-connect"} {
		need.Equal(t, run(t, exec.Command(filepath.Join(prefix, "bin", name), "two words")), program+"\ntwo words\n")
	}
	for name, want := range map[string]string{"signed": "--force --sign -", "Info.plist": "<string>1.2.3</string>", "Resources/app.icns": "icon_512x512@2x.png"} {
		got, err := os.ReadFile(filepath.Join(program, "..", "..", name))
		need.Must(t, err)
		need.Has(t, string(got), want)
	}
	install("--uninstall")
	left, _ := filepath.Glob(filepath.Join(prefix, "*", "*"))
	need.Equal(t, left, nil)
}

func TestNpmOnAMacRunsFromInsideTheApp(t *testing.T) {
	node := need.Program(t, "node", "nodejs")
	top, _ := pretendMac(t)
	launcher := filepath.Join(top, "packaging", "npm")
	platform := filepath.Join(launcher, "node_modules", "tray-darwin-"+strings.ReplaceAll(runtime.GOARCH, "amd64", "x64"))
	need.Must(t, os.CopyFS(platform, os.DirFS(filepath.Join(top, "bin"))))
	write(t, filepath.Join(launcher, "package.json"), `{"name":"tray"}`)
	write(t, filepath.Join(top, "darwin.js"), `Object.defineProperty(process, "platform", {value: "darwin"});`)
	got := run(t, exec.Command(node, "--require", filepath.Join(top, "darwin.js"), filepath.Join(launcher, "launch.js"), "status"))
	need.Equal(t, got, filepath.Join(platform, insideTheApp)+"\nstatus\n")
}
