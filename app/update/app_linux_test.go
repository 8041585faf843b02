package update

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/app/version"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
)

const next = "9.0.0"

// nextBuild is the real program under a later version.
var nextBuild = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "linco-next")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	cmd := exec.Command("go", "build", "-race", "-ldflags", "-s -w -X linco-tray/app/version.Version="+next, "-o", dir, "./app/linco-tray")
	cmd.Dir = need.Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, out)
	}
	return os.ReadFile(filepath.Join(dir, "linco-tray"))
})

// user has a copy of the real program that may update itself, and one account with the demo agent.
type user struct {
	*harness.App
	t        *testing.T
	path     string
	registry *faultyRegistry
	server   *platform.Server
}

func newUser(t *testing.T) *user {
	u := &user{t: t, registry: newRegistry(t), server: platform.New(t), path: filepath.Join(t.TempDir(), "linco-tray")}
	u.App = harness.New(t)
	// Another process makes the copy: a file that we write is busy for as long as a parallel test's fork holds it.
	need.Must(t, exec.Command("cp", harness.Binary(t), u.path).Run())
	u.Env = append(u.Env, "LINCO_ALLOW_SOURCE_SELF_UPDATE=1", "LINCO_UPDATE_REGISTRY="+u.registry.Registry,
		"LINCO_UPDATE_PACKAGE="+u.registry.Package, "LINCO_UPDATE_PUBLIC_KEY="+u.registry.Key,
		"LINCO_IM_RECONNECT_MIN_MS=20", "LINCO_IM_RECONNECT_MAX_MS=100")
	u.Run("init", "--token", platform.Token, "--agent", "demo", "--channel", "linco", "--account", "demo_1", "--ws-url", u.server.URL, "--allow-insecure-ws")
	t.Parallel()
	return u
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(u.path, args...)
	cmd.Env, cmd.Dir = u.Env, u.UserHome
	return cmd
}

func (u *user) start(flags ...string) {
	u.Launch(u.command(append([]string{"start"}, flags...)...))
	u.online(version.Version)
}

func (u *user) publishNext() {
	build, err := nextBuild()
	need.Must(u.t, err)
	u.registry.publish(next, u.registry.signed(next, build))
}

// online waits until a version is connected, and returns its process.
func (u *user) online(version string) (pid int) {
	u.t.Helper()
	need.Until(u.t, version+" is connected", func() bool {
		s, err := u.Client().Status(u.t.Context())
		pid = s.PID
		return err == nil && s.Version == version && slices.ContainsFunc(s.Links, func(l status.Link) bool { return !l.Local && l.State == channel.Connected })
	})
	return pid
}

func (u *user) record() Status {
	s, _ := Updater{Home: u.Home}.Status()
	return s
}

// ends waits for the update's outcome, and checks that the version is then both installed and online.
func (u *user) ends(version, outcome string) (pid int) {
	u.t.Helper()
	need.Until(u.t, "the outcome is told", func() bool { return u.record().Told })
	pid = u.online(version)
	if installed, err := u.command("version").Output(); err != nil || strings.TrimSpace(string(installed)) != version {
		u.t.Errorf("the installed version is %s (%v), want %s", installed, err, version)
	}
	u.say("/update status", outcome)
	onlyTheProgram(u.t, u.path)
	return pid
}

func (u *user) say(text, want string) *platform.Turn {
	u.t.Helper()
	turn := u.server.Say("chat", text)
	if got := turn.End().Str("text"); !strings.Contains(got, want) {
		u.t.Fatalf("%s is answered with %q, want %q", text, got, want)
	}
	return turn
}

// work starts a turn, which runs until the returned function approves its request and returns its answer.
func (u *user) work() (finish func() string) {
	turn := u.server.Say("chat", "a note")
	r := u.Requests(approval.Permission, 1)[0]
	return func() string {
		u.Run("approve", r.ID)
		return turn.End().Str("text")
	}
}

func TestAChatUpdatesOnceItsTurnHasEnded(t *testing.T) {
	u := newUser(t)
	u.publishNext()
	u.start("--headless", "--local-im")
	if client := u.server.Frames("presence_event")[0].Fields["client"].(map[string]any); client["selfUpdateSupported"] != true {
		t.Errorf("presence says %v", client)
	}
	if data := u.server.Structured("chat", "/update", "update").Wait().Data; data["updateAvailable"] != true || data["latestVersion"] != next {
		t.Errorf("the check gives %v", data)
	}

	finish := u.work()
	need.Equal(t, fmt.Sprint(u.server.Structured("chat", "/update latest", "update").Wait().Data), fmt.Sprint(map[string]any{
		"action": "install", "currentVersion": version.Version, "fromVersion": version.Version, "latestVersion": next, "targetVersion": next,
		"runnerPid": float64(u.PID()), "daemonAfterInstall": true,
		"statusFile": filepath.Join(u.Home, "update.json"), "logFile": filepath.Join(u.Home, "logs", "update.log"),
	}))
	u.say("/update latest", "already under way")
	if s := u.Status(); s.Version != version.Version || len(s.Requests) != 1 {
		t.Fatalf("the update did not wait: %+v", s)
	}
	if answer := finish(); !strings.Contains(answer, "so I wrote") {
		t.Errorf("the running turn ended with %q", answer)
	}

	updated := "Updated from " + version.Version + " to " + next
	if pid := u.ends(next, updated); pid != u.PID() || u.Status().Page == "" {
		t.Errorf("the process is %d, not %d, or has lost --local-im: %+v", pid, u.PID(), u.Status())
	}
	if answer := u.work()(); !strings.Contains(answer, "note-2.md") || !strings.Contains(answer, updated) {
		t.Errorf("the chat goes on with %q", answer)
	}
}

func TestTheMenuChecksAndInstalls(t *testing.T) {
	rig := desktop.New(t, desktop.Options{})
	u := newUser(t)
	u.Env = append(u.Env, rig.Env()...)
	u.publishNext()
	u.start()
	_, err := rig.WaitItem("Updates", "Check now")
	need.Must(t, err)
	if n := u.registry.asked(); n > 0 {
		t.Errorf("the registry got %d requests that nobody asked for", n)
	}
	need.Must(t, rig.Click("Updates", "Check for updates automatically"))
	_, err = rig.WaitNotification(next + " is available")
	need.Must(t, err)
	if s := u.record(); s.State != "" {
		t.Errorf("a check began an update: %+v", s)
	}
	need.Must(t, rig.Click("Updates", "Install "+next))
	u.ends(next, "Updated from")
	_, err = rig.WaitNotification("was updated")
	need.Must(t, err)
	_, err = rig.WaitItem("Updates", "Version "+next)
	need.Must(t, err)
}

func TestTheCommandLineUpdatesADaemonAndAStoppedCopy(t *testing.T) {
	u := newUser(t)
	u.publishNext()
	need.Must(t, u.command("start", "--daemon").Run())
	pid := u.online(version.Version)
	if out, err := u.command("update", "latest").CombinedOutput(); err != nil || !bytes.Contains(out, []byte("Updated from")) {
		t.Errorf("%v: %s", err, out)
	}
	if now := u.ends(next, "Updated from"); now != pid {
		t.Errorf("the daemon was process %d, and is %d", pid, now)
	}

	u.Stop()
	dials := len(u.server.Dials())
	if out, err := u.command("update", next, "--force").CombinedOutput(); err != nil || !bytes.Contains(out, []byte("Updated from "+next)) {
		t.Errorf("%v: %s", err, out)
	}
	if len(u.server.Dials()) != dials {
		t.Error("updating a stopped copy connected its account")
	}
}

func TestEveryFaultLeavesAWorkingVersionOnline(t *testing.T) {
	rig := desktop.New(t, desktop.Options{})
	u := newUser(t)
	u.Env = append(u.Env, rig.Env()...)
	u.start()
	for _, f := range u.registry.faults(t, next) {
		t.Log(f.name)
		u.registry.publish(next, f.release)
		u.say("/update "+next, next)
		if pid := u.ends(version.Version, f.reason); pid != u.PID() {
			t.Errorf("the process is %d, not %d", pid, u.PID())
		}
		need.Until(t, "the desk is told", func() bool {
			return slices.ContainsFunc(rig.Notifications(), func(n desktop.Notification) bool {
				return strings.Contains(strings.Join(strings.Fields(n.Body), " "), strings.SplitN(u.record().Error, `"`, 2)[0])
			})
		})
	}
	if answer := u.work()(); !strings.Contains(answer, "exit status 3") {
		t.Errorf("the chat goes on with %q", answer)
	}
}

func TestAKillWhileDownloadingOrWaiting(t *testing.T) {
	u := newUser(t)
	stalled, reached := u.registry.signed(next, passing), make(chan struct{})
	stalled.serve = func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(stalled.tarball[:100])
		close(reached)
		<-r.Context().Done()
	}
	u.registry.publish(next, stalled)
	u.start()
	u.server.Say("chat", "/update latest")
	<-reached
	u.Kill()
	u.start()
	u.ends(version.Version, "stopped before the update had finished")

	u.registry.publish(next, u.registry.signed(next, passing))
	u.work()
	u.say("/update latest", "is verified")
	u.Kill()
	u.start()
	u.ends(version.Version, "stopped before the update had finished")
}

func TestATrialThatIsCutShort(t *testing.T) {
	u := newUser(t)
	u.publishNext()
	// onTrial returns while the new build waits for its account, which the server refuses until Up.
	onTrial := func() (pid int) {
		finish := u.work()
		u.say("/update latest", "is verified")
		u.server.RefuseHTTP(http.StatusServiceUnavailable)
		finish()
		need.Until(t, "the trial runs", func() bool {
			s, _ := u.Client().Status(t.Context())
			pid = s.PID
			return s.Version == next
		})
		return pid
	}
	u.start()
	need.Must(t, syscall.Kill(onTrial(), syscall.SIGKILL))
	u.server.Up()
	u.ends(version.Version, "signal: killed")

	onTrial()
	u.Stop()
	u.server.Up()
	u.start()
	u.ends(version.Version, "stopped before the update had finished")

	onTrial()
	u.Kill() // the old build, which waits for the verdict
	u.server.Up()
	u.ends(version.Version, "stopped before the update had finished")
}

func TestADowngradeFromAChatAsksFirst(t *testing.T) {
	u := newUser(t)
	u.registry.publish("0.0.1", u.registry.signed("0.0.1", script("exit 3")))
	u.start()
	u.say("/update latest", "already installed")
	if data := u.server.Structured("chat", "/update latest", "update").Wait().Data; data["skipped"] != true || data["reason"] != "same_version" {
		t.Errorf("a needless update gives %v", data)
	}
	if out, err := u.command("update", "latest").CombinedOutput(); err != nil || !bytes.Contains(out, []byte("already installed")) {
		t.Errorf("%v: %s", err, out)
	}
	for _, c := range []struct{ answer, want string }{{"deny", "nothing was done"}, {"approve", "is verified"}} {
		turn := u.server.Say("chat", "/update 0.0.1")
		r := u.Requests(approval.Danger, 1)[0]
		if s := u.record(); s.State != "" {
			t.Fatalf("it began without approval: %+v", s)
		}
		u.Run(c.answer, r.ID)
		if got := turn.End().Str("text"); !strings.Contains(got, c.want) {
			t.Errorf("after %s the chat hears %q", c.answer, got)
		}
	}
	u.ends(version.Version, "exit status 3")
}

func TestBrokenSettingsHoldAnUpdateBack(t *testing.T) {
	u := newUser(t)
	u.registry.publish(next, u.registry.signed(next, script("exit 3")))
	u.start()
	good := string(read(t, filepath.Join(u.Home, "config.json")))
	finish := u.work()
	u.say("/update latest", "is verified")
	u.Write(".linco/config.json", "{")
	need.Until(t, "the app has seen it", func() bool { return u.Status().ConfigProblem != "" })
	finish()
	u.say("/update latest", "Fix them")
	u.say("/update status", "is verified")
	u.Write(".linco/config.json", good)
	u.ends(version.Version, "exit status 3")
}
