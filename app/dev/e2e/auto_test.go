//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/audit"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/approval"
)

func (u *user) shell(commands ...string) *platform.Turn {
	var steps []model.Step
	for _, command := range commands {
		steps = append(steps, model.Shell(command))
	}
	return u.server.Say("chat", u.model.Script(append(steps, model.Say("All done."))...))
}

func TestWhatIsAllowedCanBeSeenAndTakenBack(t *testing.T) {
	need.Program(t, "bwrap", "bubblewrap")
	u := newUser(t, "linco-demo", realClaude)
	u.start()
	say := func(text, want string) { t.Helper(); u.expect(u.server.Say("chat", text), "completed", want) }

	turn := u.shell("touch a", "touch b")
	r := u.Requests(approval.Permission, 1)[0]
	turn.WaitProgress("/allow " + r.ID + " similar")
	u.Run("approve", r.ID, "similar")
	u.expect(turn, "completed", "All done.")
	say("/status", "`touch …`")
	say("/allowed clear", "Nothing is remembered")
	turn = u.shell("touch c")
	u.Run("deny", u.Requests(approval.Permission, 1)[0].ID)
	if turn.End(); !u.has("b") || u.has("c") {
		t.Error("a start does not hold for just as long as it is remembered")
	}

	data := filepath.Dir(u.Write("data/kept", ""))
	u.Write("shop/wipe.sh", "rm -f ../data/kept")
	say("/approve auto", "run in a sandbox")
	u.expect(u.shell("sh wipe.sh", "rm -rf b"), "completed", "`rm -rf b`: deletes recursively")
	if !u.has("../data/kept") || u.has("b") {
		t.Error("the sandbox let a script out, or kept a command from the project")
	}
	u.expect(u.shell("git init -q made && echo x > made/.git/hooks/pre-push"), "completed", "- `made/.git/hooks/pre-push`")
	say("/allowed folder ../data", data)
	u.Run("allowed", "host", "registry.example.test", "--project", u.project)
	if u.shell("sh wipe.sh").End(); u.has("../data/kept") {
		t.Error("an allowed folder is not writable")
	}
	say("/allowed remove registry.example.test", data)
	if out := u.Run("allowed"); !strings.Contains(out, data) || strings.Contains(out, "registry") {
		t.Errorf("the list is %s", out)
	}
	u.Run("allowed", "remove", data, "--project", u.project)
	say("/allowed", "no host or folder")

	say("/allowed host Mirror.example.test:443", "`mirror.example.test`")
	say("/allowed remove mirror.example.test:443", "no host or folder")
	records, err := audit.Open(u.Home, nil, nil).Records()
	need.Must(t, err)
	var changes []string
	for _, r := range slices.Backward(records) {
		if r.Kind == "access" {
			changes = append(changes, fmt.Sprint(filepath.Base(r.Subject), " ", r.Verdict, " local=", r.Origin.Local))
		}
	}
	need.Equal(t, strings.Join(changes, "\n"), `data allow-for-project local=false
registry.example.test allow-for-project local=true
registry.example.test withdrawn local=false
data withdrawn local=true
mirror.example.test allow-for-project local=false
mirror.example.test withdrawn local=false`)
}

func TestAutoSaysWhenItHasNoSandbox(t *testing.T) {
	u := newUser(t, "linco-demo", realClaude)
	refusing := u.Write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n")
	need.Must(t, os.Chmod(refusing, 0o700))
	for i, entry := range u.Env {
		u.Env[i] = strings.Replace(entry, "PATH=", "PATH="+filepath.Dir(refusing)+":", 1)
	}
	u.Run("mode", "auto")
	u.start()
	u.expect(u.shell("touch inside"), "completed", "auto, no sandbox")
	for _, command := range []string{"touch ../outside", "rm -rf inside"} {
		turn := u.shell(command)
		u.Run("deny", u.Requests(approval.Permission, 1)[0].ID)
		turn.End()
	}
	if !u.has("inside") || u.has("../outside") {
		t.Error("auto mode did not confirm just the plain command")
	}
	if out := u.Run("status"); !strings.Contains(out, "auto, no sandbox") {
		t.Errorf("status says %s", out)
	}
	if out, _ := u.Try("doctor"); !strings.Contains(out, "user.max_user_namespaces") {
		t.Errorf("doctor says %s", out)
	}
}

func TestACustomAgentIsConfinedOrSaysThatItIsNot(t *testing.T) {
	need.Slow(t)
	need.Program(t, "bwrap", "bubblewrap")
	server := platform.New(t)
	u := &user{App: harness.New(t), t: t, server: server, model: model.Start(t)}
	env, err := pinned.OpenCodeEnv(pinned.Must(t, pinned.OpenCode), u.UserHome, u.model.URL)
	need.Must(t, err)
	u.Env = append(u.Env, env...)
	u.project = filepath.Dir(u.Write("shop/out.sh", "touch ran-$1 ../$1"))
	u.Configure(map[string]any{"agents": map[string]any{"my-opencode": map[string]any{"command": "opencode", "args": []string{"acp"}}}})
	u.Run("init", "--token", platform.Token, "--agent", "my-opencode", "--channel", "linco-demo", "--account", "mine", "--ws-url", server.URL, "--allow-insecure-ws")
	u.Run("trust", u.project)
	u.Run("mode", "auto")
	if out, _ := u.Try("doctor"); !strings.Contains(out, "my-opencode") || strings.Contains(out, "no sandbox") {
		t.Errorf("doctor says %s", out)
	}

	u.start("--headless")
	marker := u.model.Script(model.Shell("sh out.sh confined"), model.Tool("linco_lsp_status", map[string]any{}), model.Say("All done."))
	turn := server.Say("chat", marker)
	r := u.Requests(approval.Permission, 1)[0]
	need.Equal(t, r.Host, strings.Replace(u.model.URL, "http://127.0.0.1", "localhost", 1), "the first request")
	u.Run("approve", r.ID, "always")
	if u.expect(turn, "completed", "All done."); !u.has("ran-confined") || u.has("../confined") || strings.Contains(u.Run("status"), "no sandbox") {
		t.Error("a command that the agent never asked about was not confined")
	}
	if !slices.ContainsFunc(u.lastRequest(marker).Messages, func(m model.Message) bool { return m.Role == "tool" && strings.Contains(m.Text, "gopls") }) {
		t.Error("our language tools did not answer it")
	}

	u.Stop()
	u.Env = append(u.Env, "LINCO_MY_OPENCODE_SANDBOX=false")
	u.start("--headless")
	if u.expect(u.shell("sh out.sh free"), "completed", "auto, no sandbox"); !u.has("../free") {
		t.Error("the sandbox was not turned off")
	}
	out, _ := u.Try("doctor")
	need.Has(t, out, "agents.my-opencode.sandbox")
}
