package messenger

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
)

// afterAKill has a turn of some length answered, and then answered again after a kill. It returns the answers that show.
func afterAKill(t *testing.T, length time.Duration) []posted {
	r := newRig(t, narrow, func(ctx context.Context, s *fake.Session, _ agent.Prompt) {
		s.Emit(event.Notice{Text: "A rule was ignored."})
		s.Emit(event.ToolCall{ID: "1", Kind: event.StepCommand, Input: "make test"})
		Sleep(ctx, length)
		s.Emit(event.ToolResult{ID: "1"})
		s.Emit(event.Text{Delta: "All pass."})
	})
	r.say(ann, "go")
	need.Has(t, r.see("All pass.").Text.Plain, "A rule was ignored.", "✓ make test")
	r.RestartUnconfirmed()
	r.connect()
	time.Sleep(time.Minute)
	return slices.DeleteFunc(r.all(), func(p posted) bool { return !strings.Contains(p.Text.Plain, "All pass.") })
}

func TestAnAnswerThatIsSentAgainAfterAKillHasTheSameKeyAndWords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := afterAKill(t, time.Minute)
		need.Equal(t, len(answers), 2, "answers on a service that cannot tell a repeat")
		need.Equal(t, answers[1].Text, answers[0].Text)
		need.Equal(t, []Attempt{answers[0].Attempt, answers[1].Attempt}, []Attempt{{answers[0].Key, false}, {answers[0].Key, true}})
		need.Equal(t, len(answers[0].Key), 20)
	})
}

func TestAnAnswerInPlaceOfItsProgressStaysThereAfterAKill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := afterAKill(t, time.Second)
		need.Equal(t, len(answers), 1, "answers")
		need.Equal(t, answers[0].id, "0")
		need.Has(t, answers[0].Text.Plain, "A rule was ignored.", "✓ make test")
	})
}

func TestWhatAKillLeftOfTheBotsWritesIsRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, narrow, nil)
		r.Restart()
		var paths []string
		for _, name := range []string{".tmp-bot.keys.json123", ".tmp-bot2.keys.json123", "bot.keys.json"} {
			paths = append(paths, r.Write(".linco/memory/"+name, "{}"))
		}
		r.connect()
		left, _ := filepath.Glob(filepath.Join(r.Home, "memory", "*"))
		need.Equal(t, left, paths[1:])
	})
}

func TestAPressThatCanNoLongerBeAnsweredGetsAMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, narrow, nil)
		tooOld := func(context.Context, string) error { return errors.New("too old") }
		r.in.Press(Press{Place: ann, ID: r.id(), Message: "7", Data: "v:GONE:allow", Answer: tooOld})
		r.see("out of date, so nothing was done")
	})
}

func TestAnEmojiForARequestFromBeforeARestartIsNoPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, reactions, nil)
		r.say(ann, "run make")
		card := r.see("👍 Approve")
		r.Restart()
		r.connect()
		r.in.ReceiveOrReact(Incoming{Place: ann, ID: r.id(), ReplyTo: card.id, Text: "👍"})
		r.see("out of date, so nothing was done")
		r.in.ReceiveOrReact(Incoming{Place: ann, ID: r.id(), ReplyTo: card.id, Text: "2"})
		r.see("echo: 2")
		need.Equal(t, r.Agent.Prompts(), []string{"run make", "2"})
	})
}
