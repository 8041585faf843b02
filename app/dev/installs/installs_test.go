//go:build linux

package installs

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/control"
	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/app/update"
	"linco-tray/app/version"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
)

// user has a clean home on a real desktop, and a Claude Code that only the shell's profile puts on PATH.
type user struct {
	t         *testing.T
	home, bin string
	login     []string // the environment of a desktop session, with a bare PATH
	rig       *desktop.Rig
	server    *platform.Server
	model     *model.Server
	app       control.Client
}

func newUser(t *testing.T) *user {
	u := &user{t: t, home: t.TempDir(), rig: desktop.New(t, desktop.Options{}), server: platform.New(t), model: model.Start(t)}
	u.app.Home = filepath.Join(u.home, ".linco")
	claude := pinned.Must(t, pinned.Claude)
	write(t, filepath.Join(u.home, ".profile"), "PATH='"+filepath.Dir(claude)+"':$PATH\n")
	u.login = slices.Concat(pinned.ClaudeEnv(claude, u.home, u.model.URL), u.rig.Env(), []string{"SHELL=/bin/bash", "PATH=/usr/bin:/bin"})
	t.Cleanup(func() {
		if control.Locked(u.app.Home) {
			u.run("linco-tray", "stop")
		}
	})
	return u
}

// run types a command in a terminal, where Node is on PATH for the npm package.
func (u *user) run(name string, args ...string) string {
	u.t.Helper()
	cmd := exec.Command(filepath.Join(u.bin, name), args...)
	cmd.Env, cmd.Dir = append(slices.Clone(u.login), "PATH=/usr/bin:/bin:"+filepath.Dir(need.Program(u.t, "node", "nodejs"))), u.home
	return run(u.t, cmd)
}

// setUp pastes what the platform shows, and turns on start at login.
func (u *user) setUp(bin string) {
	u.bin = bin
	u.run("linco-connect", "init", "--token", platform.Token, "--agent", "claude", "--channel", "linco-demo", "--ws-url", u.server.URL, "--allow-insecure-ws")
	u.run("linco-tray", "autostart", "on")
}

// launch starts a desktop entry as a session does.
func (u *user) launch(entry, version string) {
	u.t.Helper()
	cmd := exec.Command(need.Program(u.t, "gio", "libglib2.0-bin"), "launch", entry)
	cmd.Env, cmd.Dir = u.login, u.home
	need.Must(u.t, cmd.Run())
	u.online(version)
}

func (u *user) logIn(version string) {
	u.t.Helper()
	u.run("linco-tray", "stop")
	u.launch(filepath.Join(u.home, ".config", "autostart", "linco-tray.desktop"), version)
}

func (u *user) online(version string) {
	u.t.Helper()
	need.Until(u.t, version+" is connected", func() bool {
		s, _ := u.app.Status(u.t.Context())
		return s.Version == version && slices.ContainsFunc(s.Links, func(l status.Link) bool { return !l.Local && l.State == channel.Connected })
	})
}

// approve takes a request from the chat to the tray's menu, and returns the chat's answer.
func (u *user) approve(file string) string {
	u.t.Helper()
	turn := u.server.Say("chat", u.model.Script(model.Shell("touch "+file), model.Say("All ", "done.")))
	need.Must(u.t, u.rig.Click("touch "+file, "Approve"))
	answer := turn.End().Str("text")
	says(u.t, answer, "All done.")
	if made, _ := filepath.Glob(filepath.Join(u.app.Home, "claude", "sessions", "*", "workspace", file)); len(made) != 1 {
		u.t.Fatalf("the approved command made %v", made)
	}
	return answer
}

func (u *user) say(text string) string { return u.server.Say("chat", text).End().Str("text") }

func (u *user) updated(to string) {
	u.t.Helper()
	waitUpdated(u.t, u.app.Home, to)
	u.online(to)
	_, err := u.rig.WaitNotification("to " + to)
	need.Must(u.t, err)
}

func waitUpdated(t *testing.T, home, to string) {
	t.Helper()
	var s update.Status
	need.Until(t, "the update ends", func() bool {
		s, _ = update.Updater{Home: home}.Status()
		return s.Told && s.Target == to
	})
	says(t, s.String(), "Updated from")
}

func TestLinuxRelease(t *testing.T) {
	p := newPublisher(t, "linux")
	first := p.release("1.0.0")
	p.release("1.1.0")
	p.release("1.2.0")

	t.Run("npm", func(t *testing.T) {
		u := newUser(t)
		p.npm("install", "--global", "--prefix", filepath.Join(u.home, "npm"), "--no-audit", pkg+"@1.0.0")
		u.setUp(filepath.Join(u.home, "npm", "bin"))
		u.logIn("1.0.0")
		u.approve("before")

		says(t, u.say("/update 1.1.0"), "is verified")
		u.updated("1.1.0")
		says(t, u.approve("after-the-chat"), "Updated from 1.0.0 to 1.1.0")
		need.Must(t, u.rig.Click("Updates", "Check now"))
		need.Must(t, u.rig.Click("Updates", "Install 1.2.0"))
		u.updated("1.2.0")
		u.approve("after-the-menu")

		u.logIn("1.2.0")
		u.approve("after-a-login")
		says(t, u.run("linco-connect", "--version"), "1.2.0")
	})

	t.Run("archive", func(t *testing.T) {
		u := newUser(t)
		run(t, exec.Command("tar", "-xzf", first+".tar.gz", "-C", u.home))
		u.bin = filepath.Join(u.home, "linco-tray-1.0.0", "packaging")
		u.run("install.sh")
		u.setUp(filepath.Join(u.home, ".local", "bin"))
		u.logIn("1.0.0")
		says(t, u.run("linco-connect", "update", "latest"), "Updated from 1.0.0 to 1.2.0")
		u.logIn("1.2.0")
		u.approve("after-a-login")
	})

	// Unpacked, because a test must not change the system.
	t.Run("deb", func(t *testing.T) {
		u := newUser(t)
		run(t, exec.Command(need.Program(t, "dpkg-deb", "dpkg"), "--extract", first+".deb", u.home))
		bin := filepath.Join(u.home, "usr", "bin")
		need.Must(t, os.Symlink("linco-tray", filepath.Join(bin, "linco-connect")))
		u.setUp(bin)
		u.logIn("1.0.0")
		u.approve("file")
		says(t, u.say("/update"), "1.2.0 is available")
		says(t, u.say("/update latest"), "package manager")
	})
}

func TestMakeInstallFromAClone(t *testing.T) {
	need.Slow(t)
	u := newUser(t)
	clone, prefix := filepath.Join(u.home, "src"), filepath.Join(u.home, "my apps")
	run(t, exec.Command("git", "clone", "--quiet", "file://"+need.Root(), clone))
	makeIt := func(target string) string { return run(t, exec.Command("make", "-C", clone, target, "PREFIX="+prefix)) }
	makeIt("install")
	u.setUp(filepath.Join(prefix, "bin"))
	u.launch(filepath.Join(prefix, "share", "applications", "linco-tray.desktop"), version.Version)
	u.logIn(version.Version)
	u.approve("file")
	says(t, u.say("/update latest"), "make install")

	theirs := filepath.Join(prefix, "bin", "linco-connect")
	need.Must(t, os.Remove(theirs))
	write(t, theirs, "theirs")
	says(t, makeIt("install"), "left alone") // over the running program
	u.run("linco-tray", "stop")
	makeIt("uninstall")
	if left := strings.TrimSpace(run(t, exec.Command("find", prefix, "!", "-type", "d"))); left != theirs {
		t.Errorf("uninstalling leaves %q", left)
	}
}
