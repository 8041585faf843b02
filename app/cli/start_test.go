//go:build unix

package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"linco-tray/app/control"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/app/version"
	"linco-tray/bridge/channel"
)

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, bad := range unwanted {
		if strings.Contains(text, bad) {
			t.Errorf("%q is in:\n%s", bad, text)
		}
	}
}

// refused runs a command that must exit with 1.
func refused(t *testing.T, a *harness.App, args ...string) string {
	t.Helper()
	out, code := a.Try(args...)
	if code != 1 {
		t.Errorf("%v exited with %d:\n%s", args, code, out)
	}
	return out
}

// initArgs is the command that the platform has people paste.
func initArgs(server *platform.Server, agent, account string) []string {
	return []string{"init", "--token", platform.Token, "--agent", agent, "--channel", "linco-demo", "--account", account,
		"--ws-url", server.URL, "--allow-insecure-ws"}
}

func awaitLinks(t *testing.T, a *harness.App, state channel.LinkState, n int) {
	t.Helper()
	need.Until(t, "the links are "+string(state), func() bool {
		found := 0
		for _, link := range a.Status().Links {
			if !link.Local && link.State == state {
				found++
			}
		}
		return found == n
	})
}

func TestThePastedSetUpWorksTwiceUnderTheOldName(t *testing.T) {
	t.Parallel()
	first, second, a := platform.New(t), platform.New(t), harness.New(t)
	old := filepath.Join(a.UserHome, "linco-connect")
	need.Must(t, os.Symlink(harness.Binary(t), old))
	paste := func(args ...string) string {
		cmd := exec.Command(old, args...)
		cmd.Env = a.Env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return string(out)
	}
	out := paste(append(initArgs(first, "demo", "one"), "--later-flag", "value", "--other=1")...)
	need.Has(t, out, "linco-demo/demo/one", `unknown flag "--later-flag"`, `unknown flag "--other"`)
	out += paste("start", "--daemon")
	awaitLinks(t, a, channel.Connected, 1)
	pid := a.Status().PID

	out += paste(initArgs(second, "demo", "two")...) + paste("start", "--daemon")
	need.Has(t, out, "already running")
	awaitLinks(t, a, channel.Connected, 2)
	if a.Status().PID != pid || len(first.Dials()) != 1 {
		t.Errorf("the app or its first link restarted: %d dials", len(first.Dials()))
	}
	if leader, _ := syscall.Getpgid(pid); leader != pid {
		t.Errorf("the daemon is in the process group %d", leader)
	}
	out += paste("status")
	need.Has(t, out, "one (demo) on linco-demo: connected")

	need.Has(t, paste("delete-account", "--account=two"), "linco-demo/demo/two")
	awaitLinks(t, a, channel.Connected, 1)
	need.Has(t, paste("stop"), "has stopped")
	lacks(t, out+a.Log(), platform.AppSecret)
	need.Has(t, refused(t, a, "status"), "not running")
	need.Has(t, paste("stop"), "not running")
}

func TestASecondStartLeavesTheFirstAlone(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	a.Launch(a.Command())
	need.Has(t, refused(t, a, "start"), "already running")
	var st struct {
		Running bool
		PID     int
		Version string
		Chats   []any
	}
	need.Must(t, json.Unmarshal([]byte(a.Run("status", "--json")), &st))
	if !st.Running || st.PID != a.PID() || st.Version != version.Version || st.Chats == nil {
		t.Errorf("got %+v", st)
	}
	a.Stop()
	need.Has(t, refused(t, a, "status", "--json"), `"running": false`)
}

func TestDaemonsStartedAtOnceBecomeOne(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	outs := make([]string, 3)
	var starts sync.WaitGroup
	for i := range outs {
		starts.Go(func() {
			out, err := a.Command("start", "--daemon").CombinedOutput()
			if outs[i] = string(out); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
	starts.Wait()
	for _, out := range outs {
		need.Has(t, out, fmt.Sprintf("(process %d)", a.Status().PID))
	}
}

func TestAFailedDaemonStartIsReported(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	a.Write(".linco/config.json", "{\n\"port\": 1,\n}")
	need.Has(t, refused(t, a, "start", "--daemon"), "config.json, line 3")
	a.Write(".linco/config.json", "{}")
	a.Write(".linco/linco-tray.sock/in the way", "")
	need.Has(t, refused(t, a, "start", "--daemon"), "did not start", "Cannot open the control socket")
}

func TestReloadKeepsTheOldSettingsWhenTheFileIsBroken(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	need.Has(t, refused(t, a, "reload"), "not running")
	a.Start()
	a.Write(".linco/config.json", "{\n\"maxMessageQueue\": \"lots\"}")
	need.Has(t, refused(t, a, "reload"), "line 2")
	need.Has(t, a.Run("status"), "Problem:", "line 2")
	a.Write(".linco/config.json", `{"host": "0.0.0.0"}`)
	need.Has(t, a.Run("reload"), "Reloaded", `"host" setting is ignored`)
	lacks(t, a.Run("status"), "Problem:")
}

func TestThePageTokenGoesOnlyToWhoeverAsks(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	a.Env = append(a.Env, "HOST=0.0.0.0", "PORT=0", "LOG_LEVEL=debug")
	link := regexp.MustCompile(`http://127\.0\.0\.1:\d+/\?token=(\w+)`)
	for _, args := range [][]string{{"start", "--daemon", "--mock-im"}, {"page"}} {
		found := link.FindStringSubmatch(a.Run(args...))
		if found == nil {
			t.Fatalf("%v printed no loopback link", args)
		}
		jar, _ := cookiejar.New(nil)
		resp, err := (&http.Client{Jar: jar}).Get(found[0])
		need.Must(t, err)
		resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			t.Errorf("the link gave %s", resp.Status)
		}
		lacks(t, a.Log(), found[1])
	}
	lacks(t, a.Run("status")+a.Run("status", "--json"), "token")
}

func TestADaemonKeepsALongRelativeHome(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	name := strings.Repeat("long ", 25) + "home"
	a.Env, a.Home = append(a.Env, "LINCO_HOME="+name), filepath.Join(a.UserHome, name)
	a.Run("start", "--daemon")
	need.Has(t, a.Run("status", "--home", a.Home), fmt.Sprint(a.Status().PID))
	need.Has(t, refused(t, a, "status", "--home", "other"), "not running")
}

func TestSignalsShutDownCleanly(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		a := harness.New(t)
		a.Start()
		need.Must(t, syscall.Kill(a.PID(), signal))
		need.Until(t, "the app has ended", func() bool { return !control.Locked(a.Home) })
		a.Stop() // checks the exit code
		need.Has(t, a.Log(), "stopping")
	}
}

func TestStopEndsAnAppThatHangs(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	a := harness.New(t)
	a.Run("start", "--daemon")
	need.Must(t, syscall.Kill(a.Status().PID, syscall.SIGSTOP))
	need.Has(t, a.Run("stop"), "by force")
	a.Run("start", "--daemon")
}
