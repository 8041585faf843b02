package hooks_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/bridge/approval"
)

// user has one agent, and keeps our program and our home in folders whose names a shell would trip over.
type user struct {
	*harness.App
	t                *testing.T
	model            *model.Server
	program, project string
	socket           string // of the user's own tmux
}

func newUser(t *testing.T) *user {
	u := &user{App: harness.New(t), t: t}
	u.project = filepath.Dir(u.Write("shop/README.md", "A shop.\n"))
	u.Home = filepath.Join(u.UserHome, `Ann's "home" $x`)
	u.program = filepath.Join(filepath.Dir(u.Write("my tools; it's/readme", "")), "linco-tray")
	need.Must(t, os.Symlink(harness.Binary(t), u.program))
	u.Env = append(u.Env, "LINCO_HOME="+u.Home)
	return u
}

func claudeUser(t *testing.T) *user {
	u := newUser(t)
	u.model = u.WithClaude()
	u.Env = append(u.Env, "CLAUDE_CONFIG_DIR="+filepath.Join(u.UserHome, "claude config"))
	u.Write("claude config/.claude.json", fmt.Sprintf(
		`{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":["scripted"]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`, u.project))
	return u
}

func codexUser(t *testing.T) *user {
	u := newUser(t)
	u.model = model.Start(t)
	env, err := pinned.CodexEnv(pinned.Must(t, pinned.Codex), u.UserHome, u.model.URL)
	need.Must(t, err)
	u.Env = append(u.Env, env...)
	u.Write(".codex/config.toml", u.read(".codex/config.toml")+fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", u.project))
	return u
}

func (u *user) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(u.UserHome, name))
	return string(data)
}

func (u *user) has(name string) bool {
	_, err := os.Stat(filepath.Join(u.project, name))
	return err == nil
}

func (u *user) install(args ...string) string {
	u.t.Helper()
	cmd := exec.Command(u.program, append([]string{"hooks", "install"}, args...)...)
	cmd.Env = u.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func (u *user) tmux(args ...string) string {
	u.t.Helper()
	cmd := exec.Command("tmux", append([]string{"-f", "/dev/null", "-S", u.socket}, args...)...)
	cmd.Env = append(u.Env[:len(u.Env):len(u.Env)], "LINCO_HOME=") // the hook must bring its own
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("tmux %s: %v: %s", args[0], err, out)
	}
	return string(out)
}

// open starts a program in a terminal, which is closed when the test ends.
func (u *user) open(command ...string) {
	u.t.Helper()
	need.Program(u.t, "tmux", "tmux")
	dir, err := os.MkdirTemp("", "tmux") // short enough for a socket
	need.Must(u.t, err)
	u.socket = filepath.Join(dir, "socket")
	pid := strings.TrimSpace(u.tmux(append([]string{"new", "-d", "-P", "-F", "#{pane_pid}", "-x", "140", "-y", "100", "-c", u.project}, command...)...))
	u.t.Cleanup(func() {
		defer os.RemoveAll(dir)
		if u.t.Failed() {
			u.t.Logf("the terminal:\n%s", strings.TrimSpace(u.screen()))
		}
		u.tmux("kill-server")
		need.Until(u.t, "the agent has gone", func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	})
}

func (u *user) openClaude(mode string) {
	u.t.Helper()
	u.open("claude", "--permission-mode", mode)
	u.see("mode on")
}

func (u *user) openCodex() {
	u.t.Helper()
	u.open("codex", "--no-daemon", "-s", "read-only", "-a", "on-request")
	u.see("Trust all and continue")
	u.press("2", func() bool {
		return strings.Contains(u.screen(), "› 2.") || !strings.Contains(u.screen(), "Trust all")
	})
	u.press("Enter", func() bool { return strings.Contains(u.screen(), "Ask Codex") })
}

func (u *user) screen() string { return u.tmux("capture-pane", "-p", "-J") }

func (u *user) see(text string) {
	u.t.Helper()
	need.Until(u.t, "the terminal shows "+text, func() bool { return strings.Contains(u.screen(), text) })
}

// press repeats a key until it has worked: the agents ignore one that comes hard on a paste or a new dialog.
func (u *user) press(key string, worked func() bool) {
	u.t.Helper()
	var last time.Time
	need.Until(u.t, key+" has worked", func() bool {
		if worked() {
			return true
		}
		if time.Since(last) > time.Second {
			last = time.Now()
			u.tmux("send-keys", key)
		}
		return false
	})
}

// turn types a prompt for which the model takes these steps, and returns the words with which it then ends.
func (u *user) turn(steps ...model.Step) (marker, end string) {
	u.t.Helper()
	marker = u.model.Script()
	end = "End of " + marker + "."
	u.model.On(marker, append(steps, model.Say(end))...)
	u.tmux("send-keys", "-l", marker)
	u.see(marker)
	u.press("Enter", func() bool { return len(u.model.Requests(marker)) > 0 })
	return marker, end
}

// told reports whether the model has been given a text in a script.
func (u *user) told(marker, text string) bool {
	requests := u.model.Requests(marker)
	return strings.Contains(requests[len(requests)-1].Body, text)
}

func (u *user) request() approval.Request {
	u.t.Helper()
	return u.Requests(approval.Permission, 1)[0]
}

// verdicts lists what the audit has recorded.
func (u *user) verdicts() string {
	data, _ := os.ReadFile(filepath.Join(u.Home, "audit.jsonl"))
	var all []string
	for line := range strings.Lines(string(data)) {
		var record struct{ Kind, Verdict string }
		need.Must(u.t, json.Unmarshal([]byte(line), &record))
		if record.Kind != string(approval.Trust) {
			all = append(all, record.Verdict)
		}
	}
	return strings.Join(all, " ")
}

func escalated(command string) model.Step {
	return model.Tool("exec_command", map[string]any{"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It must write."})
}
