package hooks_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/app/dev/testkit/terminal"
	"linco-tray/bridge/approval"
)

// user has one agent, and keeps our program and our home in folders whose names a shell would trip over.
type user struct {
	*harness.App
	*terminal.Window
	t                *testing.T
	model            *model.Server
	program, project string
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

func (u *user) openClaude(mode string) {
	u.t.Helper()
	u.Window = terminal.Open(u.t, u.Env, u.project, "claude", "--permission-mode", mode)
	u.See("mode on")
}

func (u *user) openCodex() { u.openCodexWith("on-request") }

func (u *user) openCodexWith(approvals string) {
	u.t.Helper()
	u.Window = terminal.Open(u.t, u.Env, u.project, "codex", "--no-daemon", "-s", "read-only", "-a", approvals)
	u.TrustHooks()
}

// turn types a prompt for which the model takes these steps, and returns the words with which it then ends.
func (u *user) turn(steps ...model.Step) (marker, end string) {
	u.t.Helper()
	marker = u.model.Script()
	end = "End of " + marker + "."
	u.model.On(marker, append(steps, model.Say(end))...)
	u.send(marker)
	return marker, end
}

// send types a script's marker as a prompt.
func (u *user) send(marker string) {
	u.t.Helper()
	u.Enter(marker, func() bool { return len(u.model.Requests(marker)) > 0 })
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
