//go:build linux

package journeys

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/sjson"

	"linco-tray/app/dev/bench/gauge"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/app/dev/testkit/telegram"
)

func TestAWorkingDay(t *testing.T) {
	everywhere(t, startsEarly, ownCommand, steering, usage, scheduleAcrossARestart)
}

func startsEarly(u *user) {
	program, err := filepath.EvalSymlinks(pinned.Must(u.t, pinned.Claude))
	need.Must(u.t, err)
	agents := func() []gauge.Process {
		running := gauge.Running(program)
		return slices.DeleteFunc(gauge.Process(u.app.PID()).Children(), func(p gauge.Process) bool { return !slices.Contains(running, p) })
	}
	var early []gauge.Process
	need.Until(u.t, "the agent runs before any prompt", func() bool {
		early = agents()
		return len(early) > 0
	})
	need.Until(u.t, "the project is copied before any prompt", func() bool {
		copies, _ := filepath.Glob(filepath.Join(u.app.Home, "checkpoints", "*", "objects", "*", "*"))
		return len(copies) > 0
	})
	u.say(u.model.Script(model.Say("Ready at once")))
	u.outcome("Ready at once")
	need.Equal(u.t, fmt.Sprint(agents()), fmt.Sprint(early), "the agent's process")
}

func ownCommand(u *user) {
	marker := u.model.Script(model.Say("The project's command ran"))
	u.app.Write("shop/.claude/commands/ship.md", "---\ndescription: Ship it\n---\n"+marker+" for $ARGUMENTS")
	u.say("/reload")
	u.outcome("has restarted")
	u.say("/ship Tuesday")
	u.outcome("The project's command ran")
	need.Has(u.t, u.model.Requests(marker)[0].Body, marker+" for Tuesday")
	u.say("/help")
	switch u.chat.(type) {
	case *slackChat, *discordChat, *matrixChat: // these keep "/" for themselves
		u.outcome("!ship")
	default:
		u.outcome("/ship")
	}
	u.say("//absent")
	u.outcome("has no command")
}

func steering(u *user) {
	gate := model.NewGate()
	first := u.model.Script(model.Together(model.Say("About to look"), model.Hold(gate), model.Shell("ls")), model.Write("wrong.txt", "no"))
	u.say(first)
	u.running("About to look")
	correction := u.model.Script(model.Say("Left it out"))
	if _, queues := u.chat.(*lincoChat); queues {
		u.say("/steer " + correction)
	} else {
		u.say(correction)
	}
	u.outcome("Added to the running turn")
	gate.Release()
	u.outcome("Left it out")
	if u.has("wrong.txt") {
		u.t.Error("the agent went on as if it had not been corrected")
	}
}

func denialWithAReason(u *user) {
	phone := u.chat.(*telegramChat)
	marker := u.model.Script(model.Shell("touch wrong.txt"), model.Say("Understood"))
	u.say(marker)
	phone.Reply(phone.SeeButton("touch wrong.txt", "Approve"), "yes, but call it right.txt")
	u.outcome("Understood")
	need.Has(u.t, u.model.Requests(marker)[1].Body, "call it right.txt")
	need.Equal(u.t, u.has("wrong.txt"), false, "whether the file exists")
}

func usage(u *user) {
	u.say("/usage")
	u.outcome("% full")
}

func scheduleAcrossARestart(u *user) {
	marker := u.model.Script(model.Say("The nightly report"))
	u.say("/schedule at 2000-01-01 9:00 " + marker)
	u.outcome("has passed")
	u.say("/schedule in 1h " + marker)
	u.outcome("Scheduled.")
	u.app.Kill()

	// Its time passes while the app is down.
	file := filepath.Join(u.app.Home, "schedule.json")
	jobs, err := os.ReadFile(file)
	need.Must(u.t, err)
	jobs, err = sjson.SetBytes(jobs, "jobs.0.next", time.Now().Add(-time.Hour))
	need.Must(u.t, err)
	need.Must(u.t, os.WriteFile(file, jobs, 0o600))
	u.open()
	if _, waits := u.chat.(*lincoChat); waits {
		need.Until(u.t, "the job has run", func() bool { return len(u.model.Requests(marker)) > 0 && !u.app.Status().Busy() })
		u.say("/status")
	}
	u.outcome("The nightly report")
	u.outcome("Scheduled prompt 1")
	need.Has(u.t, u.model.Requests(marker)[0].Body, "Left it out")
}

func TestAWorkingDayWithCodex(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	u := &user{t: t, app: harness.New(t), model: model.Start(t)}
	env, err := pinned.CodexEnv(pinned.Must(t, pinned.Codex), u.app.UserHome, u.model.URL)
	need.Must(t, err)
	server := telegram.New(t)
	u.app.Env = append(u.app.Env, env...)
	u.app.Configure(map[string]any{"channels": server.Account("codex", telegram.Ann)})
	u.chat = &telegramChat{server.Chat(telegram.Ann), t, u.app}
	marker := u.model.Script(model.Say("The project's skill ran"))
	u.app.Write("code/shop/.agents/skills/ship/SKILL.md", "---\nname: ship\ndescription: Ships it.\n---\n"+marker)
	u.project = filepath.Join(u.app.UserHome, "code", "shop")
	u.app.Write("code/shop/README.md", "A shop.\n")
	u.app.Run("trust", u.project)
	u.open()
	u.say("/cd shop")
	u.outcome(u.project)
	u.say("/ship Tuesday")
	u.outcome("The project's skill ran")
	for _, journey := range []func(*user){steering, denialWithAReason, undo, usage, terminalAndBack, scheduleAcrossARestart} {
		journey(u)
	}
}

// TestADayOnTelegram has what only a chat app does: buttons, replies to a card, and a change of project.
func TestADayOnTelegram(t *testing.T) {
	t.Parallel()
	u := &user{t: t, app: harness.New(t)}
	u.model = u.app.WithClaude()
	u.app.Env = append(u.app.Env, "ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN=scripted") // only a plan has limits
	phone := overTelegram(t, u.app).(*telegramChat)
	u.chat, u.project = phone, filepath.Dir(u.app.Write("code/shop/README.md", "A shop.\n"))
	u.app.Write("code/go-humanize/.git/HEAD", "ref: refs/heads/main\n")
	u.app.Run("trust", u.project)
	u.open()

	hello := u.model.Script(model.Say("Hello there"))
	u.say(hello)
	phone.Press(phone.SeeButton("Hello there", "shop"), "shop")
	u.outcome(u.project)

	denialWithAReason(u)

	u.say("/cd humanize")
	phone.Press(phone.SeeButton("go-humanize", "Go back"), "Go back")
	u.outcome("now continues")
	u.remembers("Understood")
	undo(u)
	terminalAndBack(u)

	u.say(u.model.Script(model.HitLimit(time.Now().Add(3 * time.Hour))))
	limited := phone.Wait("an offer to go on", func(m telegram.Message) bool {
		return len(m.Buttons) > 0 && strings.HasPrefix(m.Buttons[0].Text, "Go on")
	})
	phone.Press(limited, limited.Buttons[0].Text)
	phone.Press(phone.SeeButton("Scheduled.", "Cancel 1"), "Cancel 1")
	u.outcome("is cancelled")

	u.say("/clear")
	u.outcome("starts a new conversation")
	fresh := u.model.Script(model.Say("From scratch"))
	u.say(fresh)
	u.outcome("From scratch")
	if strings.Contains(u.model.Requests(fresh)[0].Body, "right.txt") {
		t.Error("/clear cleared nothing")
	}
	for _, m := range phone.Messages() {
		if strings.Contains(m.Text, "sid_") {
			t.Errorf("the person reads %q", m.Text)
		}
	}
}
