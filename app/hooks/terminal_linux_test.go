package hooks_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/approval"
)

const (
	claudeDialog = "Do you want to proceed?"
	codexDialog  = "Would you like to run"
)

// fromTheTray approves one command and denies another, with the app in yolo mode, which must not answer for a person.
func fromTheTray(u *user, open func(), shell func(string) model.Step) *desktop.Rig {
	t := u.t
	rig := desktop.New(t, desktop.Options{})
	u.Env = append(u.Env, rig.Env()...)
	u.Run("mode", "yolo")
	u.install("--wait", "5m")
	u.Start()
	need.Must(t, rig.WaitIcon())
	open()

	_, end := u.turn(shell("touch yes"))
	if r := u.request(); r.Command != "touch yes" || r.Project != u.project || !r.PersonOnly || u.has("yes") {
		t.Fatalf("asked %+v; the file exists: %t", r, u.has("yes"))
	}
	need.Must(t, rig.Press("touch yes", "Approve"))
	u.See(end)

	marker, end := u.turn(shell("touch no"))
	u.request()
	u.Run("notify", "on")
	need.Must(t, rig.Choose(" in shop: touch no", "Deny"))
	u.See(end)
	if !u.has("yes") || u.has("no") || !u.told(marker, "The user ") || u.verdicts() != "allow deny" {
		t.Errorf("yes: %t, no: %t, audit: %s", u.has("yes"), u.has("no"), u.verdicts())
	}
	noticed(u, rig, end, 1) // the first turn ended with the switch off
	_, err := rig.WaitItem("Terminals", "shop", "Finished in shop")
	need.Must(t, err)
	return rig
}

// noticed waits for the notice of a turn's end, and checks how many there have been.
func noticed(u *user, rig *desktop.Rig, end string, count int) {
	u.t.Helper()
	_, err := rig.WaitNotification(end)
	need.Must(u.t, err)
	finished := slices.DeleteFunc(rig.Notifications(), func(n desktop.Notification) bool { return n.Title != "Finished in shop" })
	if len(finished) != count {
		u.t.Errorf("the notices are %+v, want %d", finished, count)
	}
}

func TestClaudeFromTheTray(t *testing.T) {
	u := claudeUser(t)
	rig := fromTheTray(u, func() { u.openClaude("default") }, model.Shell)

	// The command is still running when the request has to go.
	_, end := u.turn(model.Shell("touch here; until test -e go; do sleep 0.1; done"))
	_, err := rig.WaitNotification("touch here")
	need.Must(t, err)
	u.See(claudeDialog)
	u.Press("1", func() bool { return !u.Shows(claudeDialog) })
	u.Requests(approval.Permission, 0)
	need.Until(t, "the notification is withdrawn", func() bool {
		return !slices.ContainsFunc(rig.OpenNotifications(), func(n desktop.Notification) bool { return strings.Contains(n.Body, "touch here") })
	})
	u.Write("shop/go", "")
	u.See(end)

	u.turn(model.Shell("touch never"))
	u.request()
	u.See(claudeDialog)
	u.Press("Escape", func() bool { return !u.Shows(claudeDialog) })
	u.Requests(approval.Permission, 0)
	if !u.has("here") || u.has("never") || u.verdicts() != "allow deny withdrawn withdrawn" {
		t.Errorf("here: %t, never: %t, audit: %s", u.has("here"), u.has("never"), u.verdicts())
	}

	u.turn(model.Fail(400))
	n, err := rig.WaitNotification(model.FailureText)
	if err != nil || n.Title != "Failed in shop" {
		t.Errorf("%+v, %v", n, err)
	}
}

func TestCodexFromTheTray(t *testing.T) {
	u := codexUser(t)
	rig := fromTheTray(u, u.openCodex, escalated)
	if status := u.Run("hooks", "status", "codex"); strings.Contains(status, "trust") {
		t.Errorf("the hook is trusted, yet: %s", status)
	}

	u.turn(model.Fail(400))
	if n, err := rig.WaitNotification(model.FailureText); err != nil || n.Title != "Failed in shop" {
		t.Errorf("%+v, %v", n, err)
	}
	_, end := u.turn(model.Write("notes.txt", "a line\n"))
	r := u.request()
	if !strings.Contains(r.Diff, "+a line") || !slices.Equal(r.Paths, []string{filepath.Join(u.project, "notes.txt")}) {
		t.Errorf("asked %+v", r)
	}
	u.Run("approve", r.ID)
	noticed(u, rig, end, 2) // the turn that failed has not finished

	u.turn(escalated("touch never"))
	u.request()
	u.Press("Escape", func() bool { return u.Shows("interrupted") })
	u.Requests(approval.Permission, 0)

	// When the app goes, and while it is gone, the terminal asks.
	for _, name := range []string{"stopping", "stopped"} {
		_, end = u.turn(escalated("touch " + name))
		if name == "stopping" {
			u.request()
			u.Stop()
		}
		u.See(codexDialog)
		u.Press("y", func() bool { return u.has(name) })
		u.See(end)
	}
	if !u.has("notes.txt") || u.has("never") || strings.Contains(strings.ToLower(u.Screen()), "hook failed") {
		t.Errorf("notes.txt: %t, never: %t", u.has("notes.txt"), u.has("never"))
	}
}

func TestCodexIsNotHeldBack(t *testing.T) {
	need.Slow(t)
	u := codexUser(t)
	u.install("--wait", "1s")
	u.Start()
	u.openCodex()
	_, end := u.turn(escalated("touch late"))
	u.See(codexDialog)
	u.Requests(approval.Permission, 0)
	u.Press("y", func() bool { return u.has("late") })
	u.See(end)
	if u.verdicts() != "withdrawn" {
		t.Errorf("audit: %s", u.verdicts())
	}
}

func TestClaudesQuestionsPlansAndEdits(t *testing.T) {
	u := claudeUser(t)
	u.install()
	u.Start()
	u.openClaude("plan")
	options := []map[string]string{{"label": "pg", "description": "big"}, {"label": "lite", "description": "small"}}
	marker, end := u.turn(
		model.Tool("AskUserQuestion", map[string]any{"questions": []any{map[string]any{"question": "Which db?", "header": "DB", "multiSelect": false, "options": options}}}),
		model.Tool("ExitPlanMode", map[string]any{}),
		model.Write(filepath.Join(u.project, "notes.txt"), "a line\n"),
		model.Write(filepath.Join(u.project, "more.txt"), "more\n"),
	)
	question := u.Requests(approval.Questions, 1)[0]
	u.Write(regexp.MustCompile(`claude config/plans/[\w-]+\.md`).FindString(u.model.Requests(marker)[0].Body), "Paint the shop.")
	u.Run("answer", question.ID, "duckdb")
	plan := u.Requests(approval.Plan, 1)[0]
	if !strings.Contains(plan.Detail, "Paint the shop.") {
		t.Errorf("asked %+v", plan)
	}
	u.Run("approve", plan.ID)
	edit := u.request()
	u.Run("approve", edit.ID)
	u.Run("deny", u.request().ID, "one file is enough")
	u.See(end)
	if !u.told(marker, "duckdb") || !u.told(marker, "one file is enough") || !strings.Contains(edit.Diff, "+a line") || !u.has("notes.txt") || u.has("more.txt") {
		t.Errorf("the edit was %+v", edit)
	}
}

func TestClaudesOwnDialogStaysInCharge(t *testing.T) {
	need.Slow(t)
	u := claudeUser(t)
	u.install("--wait", "2s")
	u.Start()
	u.openClaude("default")
	approveHere := func(name, end string) {
		t.Helper()
		u.See(claudeDialog)
		u.Press("1", func() bool { return !u.Shows(claudeDialog) })
		u.See(end)
		need.Until(t, name+" exists", func() bool { return u.has(name) })
	}

	// Of two dialogs in a row, only the answered one is withdrawn, and --wait applies to neither.
	read := func(name string) model.Step {
		return model.Tool("Read", map[string]any{"file_path": u.Write(name, "text")})
	}
	_, end := u.turn(model.Together(read("first"), read("second")))
	u.Requests(approval.Permission, 2)
	u.See("1 of 2")
	u.Press("1", func() bool { return !u.Shows("1 of 2") })
	u.Run("approve", u.request().ID)
	u.See(end)

	// A sub-agent in the background shows its dialog only after the hook.
	task := u.model.Script(model.Shell("touch sub"))
	_, end = u.turn(model.Tool("Agent", map[string]any{"description": "Help", "prompt": task, "subagent_type": "general-purpose"}))
	approveHere("sub", end)

	_, end = u.turn(model.Shell("touch killed"))
	u.request()
	u.Kill()
	approveHere("killed", end)
	_, end = u.turn(model.Shell("touch stopped"))
	approveHere("stopped", end)

	need.Must(t, os.WriteFile(filepath.Join(u.Home, "config.json"), []byte(`{"approvalTimeoutMs": 1000}`), 0o600))
	u.Start()
	_, end = u.turn(model.Shell("touch expired"))
	need.Until(t, "the request has run out", func() bool { return len(strings.Fields(u.verdicts())) == 4 })
	approveHere("expired", end)
	if !strings.HasPrefix(u.verdicts(), "withdrawn allow withdrawn") || u.Shows("hook error") {
		t.Errorf("audit: %s", u.verdicts())
	}
}

func TestChatsAndScriptsAreLeftAlone(t *testing.T) {
	server := platform.New(t)
	u := claudeUser(t)
	u.install()
	u.Run("init", "--token", platform.Token, "--agent", "claude", "--ws-url", server.URL, "--allow-insecure-ws")
	u.Start()
	turn := server.Say("chat", u.model.Script(model.Shell("touch chat")))
	u.Run("approve", turn.WaitFrame("permission_request").Str("requestId"))
	turn.End()

	script := exec.Command(pinned.Must(t, pinned.Claude), "-p", "--permission-mode", "default", u.model.Script(model.Shell("touch script")))
	script.Env, script.Dir = u.Env, u.project
	if out, err := script.CombinedOutput(); err != nil || u.has("script") || u.verdicts() != "allow" {
		t.Errorf("%v: %s\naudit: %s", err, out, u.verdicts())
	}
}

func TestAChatsCodexIsLeftAlone(t *testing.T) {
	need.Slow(t)
	server := platform.New(t)
	u := codexUser(t)
	u.install("--wait", "5m")
	u.openCodex() // to trust the hook
	u.Run("init", "--token", platform.Token, "--agent", "codex", "--ws-url", server.URL, "--allow-insecure-ws")
	u.Start()
	turn := server.Say("chat", u.model.Script(model.Shell("touch chat")))
	r := u.request()
	u.Run("approve", r.ID)
	if r.Chat == "" {
		t.Fatalf("the hook asked: %+v", r)
	}
	turn.End()
	if u.verdicts() != "allow" {
		t.Errorf("audit: %s", u.verdicts())
	}
}

func TestTelegramAnswersATerminal(t *testing.T) {
	bot := telegram.New(t)
	u := claudeUser(t)
	config, err := json.Marshal(map[string]any{"channels": bot.Account("claude", telegram.Ann, telegram.Ben)})
	need.Must(t, err)
	u.Write(filepath.Join(filepath.Base(u.Home), "config.json"), string(config))
	u.Run("mode", "yolo")
	u.Run("notify", "on")
	u.Start()
	ann, id := bot.Chat(telegram.Ann), fmt.Sprint(telegram.Username, "/", telegram.Ann)
	if out, code := u.Try("hooks", "install", "--chat", "telegram"); code != 1 || !strings.Contains(out, "--chat "+id) {
		t.Fatalf("with two paired chats: %d, %s", code, out)
	}
	u.install("--chat", id)
	u.openClaude("default")

	_, end := u.turn(model.Shell("touch phone"), model.Shell("touch desk"))
	ann.Press(ann.SeeButton("touch phone", "Approve"), "Approve")
	card := ann.SeeButton("touch desk", "Approve")
	u.See(claudeDialog)
	u.Press("1", func() bool { return u.has("desk") })
	ann.Wait("the request without its buttons", func(m telegram.Message) bool { return m.ID == card.ID && len(m.Buttons) == 0 })
	ann.See(end)
	if others := bot.Chat(telegram.Ben).Messages(); !u.has("phone") || u.verdicts() != "allow withdrawn" || len(others) > 0 {
		t.Errorf("phone: %t, audit: %s, the other chat: %+v", u.has("phone"), u.verdicts(), others)
	}
}

func TestDoctorFindsAMovedProgram(t *testing.T) {
	u := newUser(t)
	if out, code := u.Try("hooks", "install"); code != 1 || !strings.Contains(out, "settings folder") {
		t.Errorf("with no agent: %d, %s", code, out)
	}
	u.Env = append(u.Env, "CODEX_HOME="+filepath.Join(u.UserHome, "codex home"))
	u.install("claude", "codex", "--wait", "45s")
	need.Must(t, os.Remove(u.program))
	for _, command := range []string{"doctor", "hooks"} {
		if out, code := u.Try(command); code != 1 || strings.Count(out, u.program+", which is no longer there") != 2 {
			t.Errorf("%s: %d, %s", command, code, out)
		}
	}
	if out := u.Run("hooks", "install"); !strings.Contains(out, "after 45s") || !strings.Contains(u.read("codex home/hooks.json"), "--wait 45s") {
		t.Errorf("installing again lost the choices: %s", out)
	}
	u.Run("hooks", "remove")
	if left := u.read(".claude/settings.json") + u.read("codex home/hooks.json"); left != "" {
		t.Errorf("left behind: %s", left)
	}
	u.Write(".claude/settings.json", "// mine\n{}")
	if out, code := u.Try("hooks", "install", "claude"); code != 1 || !strings.Contains(out, "strict JSON") {
		t.Errorf("in a file that the agent ignores: %d, %s", code, out)
	}
}
