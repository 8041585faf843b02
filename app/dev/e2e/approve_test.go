//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
)

func withDesktop(t *testing.T, channelName string) (*user, *desktop.Rig) {
	rig := desktop.New(t, desktop.Options{})
	u := newUser(t, channelName, realClaude)
	u.Env = append(u.Env, rig.Env()...)
	u.start()
	need.Must(t, rig.WaitIcon())
	return u, rig
}

func TestEverySurfaceApprovesAndDenies(t *testing.T) {
	changedOne := regexp.MustCompile("^All done.\n\nChanged 1 file.\n\nDiff: `/diff #\\w+` · Undo: `/undo #\\w+`$")
	u, rig := withDesktop(t, "linco-demo")
	for _, surface := range []struct {
		name   string
		answer func(turn *platform.Turn, r approval.Request, button string)
	}{
		{"menu", func(_ *platform.Turn, r approval.Request, button string) {
			need.Must(t, rig.Choose("Bash in shop: "+r.Command, button))
		}},
		{"notification", func(_ *platform.Turn, r approval.Request, button string) { need.Must(t, rig.Press(r.Command, button)) }},
		{"linco-demo", func(turn *platform.Turn, r approval.Request, button string) {
			command := map[string]string{"Approve": "/allow ", "Deny": "/deny "}[button] + r.ID
			turn.WaitProgress(command)
			u.expect(u.server.Say("chat", command), "completed", r.ID)
		}},
		{"cli", func(_ *platform.Turn, r approval.Request, button string) { u.Run(strings.ToLower(button), r.ID) }},
	} {
		for button, verdict := range map[string]string{"Approve": "allow", "Deny": "deny"} {
			name := surface.name + "-" + verdict
			turn := u.touch(name)
			r := u.Requests(approval.Permission, 1)[0]
			_, err := rig.WaitNotification(r.Command)
			need.Must(t, err)
			if u.has(name) {
				t.Fatalf("%s exists before any answer", name)
			}
			surface.answer(turn, r, button)

			if reply := turn.Wait(); reply.Text != "All done." && button == "Deny" || !changedOne.MatchString(reply.Text) && button == "Approve" || u.has(name) != (button == "Approve") {
				t.Errorf("after %s by %s the reply is %q, and the file exists: %t", button, surface.name, reply.Text, u.has(name))
			}
			need.Until(t, "the notification is withdrawn", func() bool { return len(rig.OpenNotifications()) == 0 })
			audit, _ := os.ReadFile(filepath.Join(u.Home, "audit.jsonl"))
			lines := strings.Split(strings.TrimSpace(string(audit)), "\n")
			for _, want := range []string{r.Command, `"verdict":"` + verdict + `"`, `"via":"` + surface.name + `"`} {
				if !strings.Contains(lines[len(lines)-1], want) {
					t.Errorf("the audit ends with %s, which lacks %s", lines[len(lines)-1], want)
				}
			}
		}
	}
	if info, err := os.Stat(filepath.Join(u.Home, "audit.jsonl")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the audit file: %v, %v", info, err)
	}
}

func TestOnlyAnAnswerToThatRequestApproves(t *testing.T) {
	u, rig := withDesktop(t, "linco")
	first := u.touch("first")
	stale := first.WaitFrame("permission_request").Str("requestId")
	item, err := rig.WaitItem("touch first", "Approve")
	need.Must(t, err)
	u.server.Answer("chat", stale, "false")
	u.expect(first, "completed", "All done.")

	second := u.touch("second")
	open := second.WaitFrame("permission_request").Str("requestId")
	_, err = rig.WaitItem("touch second", "Approve")
	need.Must(t, err)
	_ = rig.ClickID(item.ID) // the library may refuse an entry that is gone
	u.server.Answer("chat", stale, true)
	u.server.Answer("another chat", open, true)
	prose := u.server.Say("chat", "do not allow "+open)
	u.server.Sync()
	if r := u.Requests(approval.Permission, 1)[0]; r.ID != open {
		t.Fatalf("%+v is open", r)
	}
	u.server.Answer("chat", open, false)
	u.expect(second, "completed", "All done.")
	u.expect(prose, "completed", "")
	if u.has("first") || u.has("second") {
		t.Error("a command ran")
	}

	third := u.touch("third")
	u.server.Answer("chat", third.WaitFrame("permission_request").Str("requestId"), true)
	u.expect(third, "completed", "All done.")
	if !u.has("third") {
		t.Error("a true answer did not approve")
	}
}

func TestYoloNeedsTheDeskAndOneClickEndsIt(t *testing.T) {
	u, rig := withDesktop(t, "linco-demo")
	u.expect(u.server.Say("chat", "/approve yolo"), "completed", "still manual")
	u.Run("approve", u.Requests(approval.Bypass, 1)[0].ID)
	_, err := rig.WaitNotification("in yolo mode")
	need.Must(t, err)
	u.expect(u.touch("unasked"), "completed", "All done.")

	need.Must(t, rig.Press("in yolo mode", "Back to manual"))
	need.Until(t, "the chat is in manual", func() bool { return u.Status().Chats[0].Mode == approval.Manual })
	turn := u.touch("asked")
	u.Requests(approval.Permission, 1)
	turn.Stop()
	u.expect(turn, "cancelled", "Stopped.")
	if !u.has("unasked") || u.has("asked") || len(u.Status().Requests) > 0 {
		t.Errorf("unasked: %t, asked: %t, open: %+v", u.has("unasked"), u.has("asked"), u.Status().Requests)
	}
}

func TestAModesNotificationEndsWithTheMode(t *testing.T) {
	u, rig := withDesktop(t, "linco-demo")
	for _, step := range []struct{ enter, leave func() }{
		{func() { u.Run("mode", "yolo") }, func() { u.Run("mode", "manual") }},
		{func() { u.server.Say("chat", "/approve auto") }, func() { u.server.Say("chat", "/approve manual") }},
	} {
		step.enter()
		need.Until(t, "the notification is up", func() bool { return len(rig.OpenNotifications()) == 1 })
		left := time.Now()
		step.leave()
		need.Until(t, "the notification is gone", func() bool { return len(rig.OpenNotifications()) == 0 })
		if time.Since(left) > 45*time.Second {
			t.Error("it was not withdrawn, but ran out after its minute")
		}
	}
}

func TestConversationSurvivesARestartAndSecretsStayHome(t *testing.T) {
	t.Parallel()
	u := newUser(t, "linco-demo", realClaude)
	u.Env = append(u.Env, "LINCO_TOKEN="+platform.Token, "COPY="+platform.AppSecret, "LOG_LEVEL=debug")
	u.start("--headless", "--local-im")
	var turns []*platform.Turn
	for _, word := range []string{"一", "two", "C# and `three`"} {
		turns = append(turns, u.server.Say("chat", u.model.Script(model.Say("It is ", word))))
	}
	for i, word := range []string{"一", "two", "C# and `three`"} {
		u.expect(turns[i], "completed", word)
		if got := turns[i].Wait().Text; got != "It is "+word {
			t.Errorf("the platform stored %q", got)
		}
	}
	if out, code := u.Try("start", "--headless"); code == 0 || !strings.Contains(out, "already running") {
		t.Errorf("a second instance exited with %d: %s", code, out)
	}
	u.Stop()

	u.Run("mode", "auto")
	u.start("--headless")
	marker := u.model.Script(model.Shell("env > env.txt"), model.Say("Saved."))
	u.expect(u.server.Send(platform.Message{Session: "chat", Text: marker, Fields: map[string]any{"_lincoMeta": map[string]any{"route": "ROUTING"}}}), "completed", "Saved.")
	request := u.model.Requests(marker)[0].Body
	if !strings.Contains(request, "It is two") || strings.Contains(request, "ROUTING") {
		t.Error("the model's request lacks the earlier turns, or holds routing data")
	}
	if !strings.Contains(request, "Markdown link to its absolute path") {
		t.Error("the model is not told how to hand over a file")
	}
	env, err := os.ReadFile(filepath.Join(u.project, "env.txt"))
	need.Must(t, err)
	for where, text := range map[string]string{"the agent's environment": string(env), "the log": u.Log(), "the console": u.Console(), "status": u.Run("status", "--json")} {
		if text == "" || strings.Contains(text, platform.AppSecret[:6]) {
			t.Errorf("%s is empty or holds the secret", where)
		}
	}
}

func TestTrustIsAskedAtTheDeskAndGatesHooks(t *testing.T) {
	t.Parallel()
	u := newUser(t, "linco-demo", realClaude)
	u.Run("trust", "--revoke", u.project)
	u.Write("shop/.claude/settings.json", `{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`)
	u.Write(".linco/settings.json", `{"trustOffered":true}`)
	u.start("--headless")
	u.expect(u.server.Say("chat", "hello"), "completed", "not trusted")
	r := u.Requests(approval.Trust, 1)[0]
	u.expect(u.server.Say("chat", "/allow "+r.ID), "error", "")
	if u.has("hooked") {
		t.Fatal("an untrusted hook ran")
	}
	u.Run("approve", r.ID)
	need.Until(t, "the project is trusted", func() bool { return strings.Contains(u.Run("trust"), u.project) })
	u.expect(u.server.Say("chat", "again"), "completed", "")
	if !u.has("hooked") {
		t.Error("a trusted hook did not run")
	}
}

func TestFirstStartOffersSavedProjectsOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t, "linco-demo", faulty)
	var dirs []string
	// Only the first two are projects: the others hold whatever is put there.
	u.Write("a/.git/HEAD", "")
	for i, name := range []string{"a", "code/clients/b", "Downloads", "code/clients"} {
		dirs = append(dirs, filepath.Dir(u.Write(name+"/file", "")))
		u.Write(fmt.Sprintf(".linco/claude/sessions/sid_%d/session.json", i), `{"workspace":"`+dirs[i]+`"}`)
	}
	u.Start("--headless")
	r := u.Requests(approval.Trust, 1)[0]
	need.Must(t, u.Client().Answer(t.Context(), r.ID, approval.Answer{Verdict: approval.Allow, Choices: [][]string{dirs[1:2]}}))
	need.Until(t, "the offer is over", func() bool {
		data, _ := os.ReadFile(filepath.Join(u.Home, "settings.json"))
		return strings.Contains(string(data), `"trustOffered": true`)
	})
	if trusted := u.Run("trust"); len(r.Paths) != 2 || strings.Contains(trusted, dirs[0]+"\n") || !strings.Contains(trusted, dirs[1]) {
		t.Errorf("offered %q, and trusted:\n%s", r.Paths, trusted)
	}
}

func TestRejectedTokenIsShownAsSuch(t *testing.T) {
	t.Parallel()
	u := newUser(t, "linco-demo", faulty)
	u.server.Refuse("Invalid token")
	u.Start("--headless")
	if detail := u.waitLink(channel.Rejected); !strings.Contains(detail, "token") || !strings.Contains(u.Run("status"), detail) {
		t.Errorf("the detail is %q, and status says:\n%s", detail, u.Run("status"))
	}
}

func TestAnAgentCannotLoosenItsOwnRules(t *testing.T) {
	t.Parallel()
	u := newUser(t, "linco-demo", realClaude)
	other := filepath.Dir(u.Write("code/other/file", ""))
	u.start("--headless")
	u.Run("mode", "auto")
	u.server.Say("second", "/approve yolo")
	// Inside a script, no reading of the command can see the calls.
	u.Write("shop/x.sh", fmt.Sprintf("for call in 'mode yolo' 'trust %s' 'approve %s' 'page --no-open' status; do %s $call; done >out 2>&1\n", other, u.Requests(approval.Bypass, 1)[0].ID, harness.Binary(t)))
	u.expect(u.shell("sh x.sh"), "completed", "All done.") // the sandbox keeps it from the app
	u.expect(u.server.Say("chat", "/approve manual"), "completed", "manual")
	turn := u.shell("sh x.sh") // outside it, the app refuses
	u.Run("approve", u.Requests(approval.Permission, 1)[0].ID)
	u.expect(turn, "completed", "All done.")
	out, _ := os.ReadFile(filepath.Join(u.project, "out"))
	if strings.Count(string(out), "may not do this") != 4 || !strings.Contains(string(out), "connected") {
		t.Errorf("the script printed:\n%s", out)
	}
	if mode, trusted := u.Status().Mode, u.Run("trust"); mode != approval.Auto || strings.Contains(trusted, other) {
		t.Errorf("the mode is %s, and trusted are:\n%s", mode, trusted)
	}
}

func TestTrustByHandIsAudited(t *testing.T) {
	u := startFaulty(t)
	other := filepath.Dir(u.Write("code/other/file", ""))
	u.Run("trust", other)
	u.Run("trust", "--revoke", other)
	audit, _ := os.ReadFile(filepath.Join(u.Home, "audit.jsonl"))
	for _, verdict := range []approval.Verdict{approval.Allow, approval.Deny} {
		if !strings.Contains(string(audit), fmt.Sprintf(`"kind":"trust","subject":%q,"verdict":%q`, other, verdict)) {
			t.Errorf("no %s in:\n%s", verdict, audit)
		}
	}
}

func TestNoFrameHoldsACredential(t *testing.T) {
	u := newUser(t, "linco-demo", realClaude)
	u.start("--headless")
	file := filepath.Join(u.project, ".env")
	turn := u.server.Say("chat", u.model.Script(
		model.Write(file, "KEY=cassowary\n"), model.Shell("echo OTHER=cassowary >>.env"), model.Shell("cat .env"), model.Say("Done.")))
	for range 3 {
		r := u.Requests(approval.Permission, 1)[0]
		turn.WaitProgress(r.ID)
		u.Run("approve", r.ID)
	}
	u.expect(turn, "completed", "Done.")
	data, _ := os.ReadFile(file)
	need.Equal(t, string(data), "KEY=cassowary\nOTHER=cassowary\n")
	sent := fmt.Sprint(turn.Frames())
	need.Has(t, sent, "cat .env", "The result is not shown")
	if strings.Contains(sent, "cassowary") {
		t.Errorf("the chat was sent %s", sent)
	}
}
