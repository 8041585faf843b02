package schedule

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/event"
	"linco-tray/bridge/status"
)

// rig is a schedule on the real hub, with a clock that the test sets.
type rig struct {
	*fake.Bridge
	*testing.T
	schedule *Schedule
	path     string
	clock    time.Time
	alerts   []status.Alert
}

func newRig(t *testing.T, start time.Time) *rig {
	r := &rig{T: t, clock: start, path: filepath.Join(t.TempDir(), "schedule.json")}
	r.open()
	r.Bridge = fake.NewBridge(t, func(b *fake.Bridge) {
		b.Chat.Traits.Buttons, b.Chat.Traits.Push, b.Chat.Traits.FreshStart = true, true, true
		row := r.schedule.Command()
		row.Plan = func(call command.Call) command.Plan { return r.schedule.Command().Plan(call) }
		b.Commands, b.Hooks = []command.Command{row}, []chat.Hook{OfferToGoOn, func(ctx context.Context, t *chat.Turn, dir string) func(context.Context) {
			return r.schedule.NoticeReturn(ctx, t, dir)
		}}
	})
	return r
}

func (r *rig) open() {
	r.schedule = Open(r.path, slog.New(slog.DiscardHandler), func(a status.Alert) { r.alerts = append(r.alerts, a) })
	r.schedule.now = func() time.Time { return r.clock }
}

func (r *rig) say(text string) event.End { return r.Chat.Say("a", text).End() }

// at sets the clock, and returns all that the chat is then sent.
func (r *rig) at(now time.Time) string {
	before := len(r.Chat.Replies())
	r.clock = now
	r.schedule.startDue(r.Hub)
	var said []string
	for _, reply := range r.Chat.Replies()[before:] {
		said = append(said, reply.End().Text)
	}
	return strings.Join(said, "\n")
}

func TestAJobRunsOnceAcrossARestartAndACrash(t *testing.T) {
	r := newRig(t, friday)
	need.Has(t, r.say("/schedule in 30m report").Text, "Prompt 1 runs today at 10:45 UTC")
	need.Equal(t, r.at(friday.Add(29*time.Minute)), "", "what is said too early")
	unstarted, err := os.ReadFile(r.path)
	need.Must(t, err)
	r.Restart()
	r.open()
	need.Equal(t, r.at(friday.Add(30*time.Minute)), "echo: report\n\nScheduled prompt 1: `report`", "the answer")
	need.Has(t, r.say("/schedule").Text, "Nothing is scheduled")

	need.Must(t, os.WriteFile(r.path, unstarted, 0o600)) // as if the app had died before it could save
	r.Restart()
	r.open()
	need.Equal(t, r.at(friday.Add(31*time.Minute)), "", "what is said after the crash")
}

func TestAMissedJobRunsOnceOrIsReported(t *testing.T) {
	r := newRig(t, friday)
	r.say("/schedule daily 9:00 report")
	day := func(n, hour int) time.Time { return time.Date(2027, 1, 8+n, hour, 0, 0, 0, time.UTC) }
	need.Has(t, r.at(day(3, 11)), "echo: report", "was due today at 09:00")
	need.Has(t, r.at(day(4, 23)), "did not run today at 09:00")
	need.Equal(t, len(r.Agent.Prompts()), 1, "runs")
	need.Has(t, r.say("/schedule list").Text, "`daily 9:00`, next tomorrow at 09:00")
}

func TestAJobFollowsTheClock(t *testing.T) {
	york, err := time.LoadLocation("America/New_York")
	need.Must(t, err)
	start := time.Date(2027, 11, 6, 12, 0, 0, 0, york) // the next night has two times 1:30
	r := newRig(t, start)
	r.say("/schedule daily 1:30 report")
	for now := start; now.Before(start.Add(48 * time.Hour)); now = now.Add(10 * time.Minute) {
		r.at(now)
	}
	need.Equal(t, len(r.Agent.Prompts()), 2, "runs in two nights")

	r.at(start.AddDate(10, 0, 0).Add(10 * time.Hour)) // a wrong clock, soon put right
	r.at(time.Date(2027, 11, 8, 1, 0, 0, 0, york))
	need.Equal(t, r.at(time.Date(2027, 11, 8, 1, 30, 0, 0, york)), "", "what is said at a time that has had its run")
	need.Has(t, r.at(time.Date(2027, 11, 9, 1, 30, 0, 0, york)), "echo: report")
}

func TestAJobRunsUnderTheChatsModeAndOnlyInItsProject(t *testing.T) {
	r := newRig(t, friday)
	r.say("/cd " + r.Project("shop"))
	r.say("/schedule */10 * * * * run make")
	r.say("/approve auto")
	need.Has(t, r.at(friday.Add(5*time.Minute)), "ran make")
	r.say("/approve manual")
	r.clock = friday.Add(15 * time.Minute)
	r.schedule.startDue(r.Hub)
	asking := r.Chat.Replies()[len(r.Chat.Replies())-1]
	need.Must(t, r.Answer(fake.Await[event.Asked](asking, 1)[0].Request.ID, approval.Deny))
	need.Has(t, asking.End().Text, "refused make")
	r.say("/cd " + r.Project("other"))
	need.Has(t, r.at(friday.Add(25*time.Minute)), "Nothing ran", "shop")
	need.Equal(t, len(r.Agent.Prompts()), 2, "runs")
}

func TestAChatCancelsOnlyItsOwnJobs(t *testing.T) {
	r := newRig(t, friday)
	cancel := r.say("/schedule in 1h one").Actions[0].Command
	r.Chat.Say("b", "/schedule in 1h two").End()
	need.Equal(t, r.Chat.Say("b", cancel).End().Reason, event.Failed, "another chat's cancel")
	need.Has(t, r.say(cancel).Text, "is cancelled")
	r.say("/schedule in 1h three")
	need.Equal(t, r.say(cancel).Reason, event.Failed, "an old button")
	r.say("/schedule cancel all")
	r.at(friday.Add(time.Hour))
	need.Equal(t, fmt.Sprint(r.Agent.Prompts()), "[two]", "what ran")
}

func TestAJobWaitsForItsAccountButEndsWithItsChat(t *testing.T) {
	r := newRig(t, friday)
	r.say("/schedule */10 * * * * report")
	attach := r.Detach()
	r.at(friday.Add(5 * time.Minute))
	attach()
	need.Has(t, r.at(friday.Add(6*time.Minute)), "echo: report")
	r.Chat.Refuses.Store(true)
	need.Equal(t, r.at(friday.Add(15*time.Minute)), "", "what a person who was unpaired is sent")
	r.at(friday.AddDate(0, 0, 8))
	if _, waits := r.schedule.startDue(r.Hub); waits {
		t.Error("a timer is still set")
	}
	need.Equal(t, len(r.alerts), 1, "the alerts at the computer")
	need.Has(t, fmt.Sprint(r.alerts), "prompt 1 is cancelled", "report")

	r.Restart()
	r.open()
	r.Chat.Refuses.Store(false)
	r.say("I am back")
	need.Equal(t, len(r.schedule.changed), 1, "the wake-ups after the chat's next message")
	need.Has(t, r.at(friday.AddDate(0, 0, 9)), "prompt 1 did not run", "cancelled", "report")
	need.Equal(t, r.at(friday.AddDate(0, 0, 10)), "", "what is said a second time")
}

func TestADamagedFileIsNeverOverwritten(t *testing.T) {
	r := newRig(t, friday)
	need.Must(t, os.WriteFile(r.path, []byte(`{"jobs":[{"num`), 0o600))
	r.open()
	need.Has(t, r.say("/schedule in 1h go").Error, "cannot be read")
	if data, _ := os.ReadFile(r.path); string(data) != `{"jobs":[{"num` {
		t.Errorf("the file holds %q", data)
	}
}

func TestATurnThatHitsTheLimitOffersToGoOn(t *testing.T) {
	r := newRig(t, time.Now())
	resets := time.Now().Add(3 * time.Hour)
	r.Agent.Script = func(_ context.Context, _ *fake.Session, p agent.Prompt) (bool, error) {
		return p.Text == "work", &agent.LimitError{Text: "The limit is reached.", Resets: resets}
	}
	need.Has(t, r.say(r.say("work").Actions[0].Command).Text, "Scheduled")
	need.Equal(t, r.at(resets), "", "what is said before the reset has passed")
	need.Has(t, r.at(resets.Add(time.Minute)), "Go on with my last request")
}
