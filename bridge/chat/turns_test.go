package chat_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

func ends(t *testing.T, r *fake.Reply, reason event.Reason, parts ...string) event.End {
	t.Helper()
	end := r.End()
	if end.Reason != reason {
		t.Errorf("ended as %s with %q, want %s", end.Reason, end.Text, reason)
	}
	for _, part := range parts {
		if !strings.Contains(end.Text, part) {
			t.Errorf("ended with %.300q, want it to hold %q", end.Text, part)
		}
	}
	return end
}

func hold(b *fake.Bridge, key string) *fake.Reply {
	r := b.Chat.Say(key, "hold")
	fake.Await[event.Text](r, 1)
	return r
}

func script(play func(ctx context.Context, s *fake.Session) error) func(*fake.Bridge) {
	return func(b *fake.Bridge) {
		b.Agent.Script = func(ctx context.Context, s *fake.Session, p agent.Prompt) (bool, error) {
			if p.Text != "script" {
				return false, nil
			}
			return true, play(ctx, s)
		}
	}
}

func emit(events ...event.Event) func(*fake.Bridge) {
	return script(func(_ context.Context, s *fake.Session) error {
		for _, e := range events {
			s.Emit(e)
		}
		return nil
	})
}

func TestTurnsShareOneAgentAndEndUnderTheirOwnIDs(t *testing.T) {
	b := fake.NewBridge(t)
	replies := []*fake.Reply{b.Chat.Say("a", "one"), b.Chat.Say("a", "two"), b.Chat.Say("a", "three")}
	for i, word := range []string{"one", "two", "three"} {
		if end := replies[i].End(); end.Text != "echo: "+word || end.Conversation != "conversation-1" {
			t.Errorf("turn %d ended with %+v", i, end)
		}
	}
	if n := len(b.Agent.Sessions()); n != 1 {
		t.Errorf("%d sessions, want 1", n)
	}
}

func TestAnswerIsTheTextAfterTheLastTool(t *testing.T) {
	call, result := event.ToolCall{ID: "1", Name: "Bash"}, event.ToolResult{ID: "1"}
	for want, events := range map[string][]event.Event{
		"Done.":           {event.Text{Delta: "Checking."}, call, result, event.Text{Delta: "\n\nDo"}, event.Text{Delta: "ne."}},
		"First.\n\nNext.": {event.Text{Delta: "First."}, call, result, event.Text{Delta: "Next."}, call, result},
		"The agent finished without saying anything.": {event.Text{Delta: " \n"}},
	} {
		if got := fake.NewBridge(t, emit(events...)).Chat.Say("a", "script").End().Text; got != want {
			t.Errorf("answer is %q, want %q", got, want)
		}
	}
}

func TestHugeOutputIsBoundedAndSaysSo(t *testing.T) {
	huge := strings.Repeat("世", 7<<20)
	b := fake.NewBridge(t, emit(event.ToolCall{ID: "1", Name: "Bash"}, event.ToolResult{ID: "1", Output: huge}, event.Text{Delta: huge}))
	r := b.Chat.Say("a", "script")
	if end := ends(t, r, event.Completed, "The answer is cut here"); len(end.Text) > 9<<20 {
		t.Errorf("the answer has %d bytes", len(end.Text))
	}
	result := fake.All[event.ToolResult](r)[0]
	if len(result.Output) > 17<<10 || !strings.Contains(result.Output, "bytes left out") || result.Name != "Bash" {
		t.Errorf("the result of %q has %d bytes", result.Name, len(result.Output))
	}
}

func TestEveryRefusalIsAnOutcome(t *testing.T) {
	b := fake.NewBridge(t)
	ends(t, b.Chat.Say("a", " \n"), event.Failed, "empty")
	unknown := channel.Message{Turn: channel.Turn{ID: "x", Chat: channel.Address{Agent: "../nobody", Key: "a"}}, Text: "hi"}
	ends(t, b.Chat.Deliver(unknown), event.Failed, "no agent named")

	b.Agent.Refuse = func(agent.Options) error { return errors.New("It is not installed.") }
	ends(t, b.Chat.Say("a", "hi"), event.Failed, "It is not installed.")
}

func TestSixtyMessagesIntoAQueueOfTen(t *testing.T) {
	b := fake.NewBridge(t)
	first := hold(b, "a")
	var replies []*fake.Reply
	for i := range 60 {
		replies = append(replies, b.Chat.Say("a", fmt.Sprint(i)))
	}
	b.Agent.Release <- struct{}{}
	ends(t, first, event.Completed)
	for i, r := range replies {
		if i < 10 {
			ends(t, r, event.Completed, fmt.Sprint("echo: ", i))
		} else {
			ends(t, r, event.Failed, "did not run")
		}
	}
	if want := strings.Fields("hold 0 1 2 3 4 5 6 7 8 9"); !slices.Equal(b.Agent.Prompts(), want) {
		t.Errorf("the agent got %q", b.Agent.Prompts())
	}
}

func TestStopNamesItsTurn(t *testing.T) {
	b := fake.NewBridge(t)
	running, dropped, kept := hold(b, "a"), b.Chat.Say("a", "dropped"), b.Chat.Say("a", "kept")
	b.Chat.Stop(b.Chat.Address("a"), "a turn long gone")
	b.Chat.Stop(b.Chat.Address("a"), dropped.Turn.ID)
	ends(t, dropped, event.Cancelled)
	if running.Ended() {
		t.Fatal("stopping other turns ended the running one")
	}
	b.Chat.Stop(b.Chat.Address("a"), running.Turn.ID)
	ends(t, running, event.Cancelled, "holding", "Stopped.")
	ends(t, kept, event.Completed, "echo: kept")
}

func TestStopCommandSparesTheMessageAfterIt(t *testing.T) {
	b := fake.NewBridge(t)
	running, queued := hold(b, "a"), b.Chat.Say("a", "queued")
	stop, next := b.Chat.Say("a", "/stop"), b.Chat.Say("a", "next")
	ends(t, running, event.Cancelled)
	ends(t, queued, event.Cancelled)
	ends(t, stop, event.Completed, "Stopped.")
	if notices := fake.All[event.Notice](stop); len(notices) > 0 {
		t.Errorf("the stop was told %+v", notices)
	}
	ends(t, next, event.Completed, "echo: next")
	if s := b.Agent.Sessions(); len(s) != 2 || !s[0].Ended() || s[1].Options.Conversation != "conversation-1" {
		t.Errorf("the agent did not restart on its conversation: %+v", s)
	}
}

func TestAgentThatIgnoresStopIsClosed(t *testing.T) {
	t.Parallel()
	b := fake.NewBridge(t)
	r := b.Chat.Say("a", "deaf")
	fake.Await[event.Text](r, 1)
	b.Hub.StopChat(b.Chat.Address("a").ID())
	ends(t, r, event.Cancelled)
	if b.Agent.Alive() != 0 {
		t.Error("the turn was called stopped while its agent lived")
	}
	ends(t, b.Chat.Say("a", "again"), event.Completed, "echo: again")
}

func TestCrashEndsTheTurnAndItsSteps(t *testing.T) {
	b := fake.NewBridge(t)
	r, next := b.Chat.Say("a", "crash"), b.Chat.Say("a", "again")
	ends(t, r, event.Failed, "crashed")
	if results := fake.All[event.ToolResult](r); len(results) != 1 || !results[0].Failed {
		t.Errorf("the open step ended as %+v", results)
	}
	ends(t, next, event.Completed, "echo: again")
}

func TestLostConversationStartsAnotherAndSaysSo(t *testing.T) {
	b := fake.NewBridge(t)
	b.Chat.Say("a", "hi").End()
	b.Agent.Refuse = func(o agent.Options) error {
		if o.Conversation != "" {
			return agent.ErrConversationGone
		}
		return nil
	}
	b.Restart()
	if end := ends(t, b.Chat.Say("a", "again"), event.Completed, "echo: again", "no longer has"); end.Conversation != "conversation-2" {
		t.Errorf("the conversation is %q", end.Conversation)
	}
}

func TestWorkBetweenPromptsIsNotLost(t *testing.T) {
	for _, push := range []bool{false, true} {
		b := fake.NewBridge(t, func(b *fake.Bridge) { b.Chat.Traits.Push = push })
		b.Chat.Say("a", "hi").End()
		s := b.Agent.Sessions()[0]
		s.Emit(event.Text{Delta: "The build passed."})
		s.Emit(event.Idle{})
		if push {
			ends(t, b.Chat.Replies()[1], event.Completed, "The build passed.")
		} else {
			ends(t, b.Chat.Say("a", "next"), event.Completed, "echo: next", "The build passed.")
		}
		if got := b.Chat.Say("a", "then").End().Text; got != "echo: then" {
			t.Errorf("it was told twice: %q", got)
		}
	}
}

func TestLiveAgentsAreBounded(t *testing.T) {
	b := fake.NewBridge(t, func(b *fake.Bridge) { b.Config.MaxWorking, b.Config.MaxIdle = 2, 1 })
	replies := []*fake.Reply{hold(b, "a"), hold(b, "b"), b.Chat.Say("c", "third")}
	fake.Await[event.Notice](replies[2], 1)
	if n := len(b.Agent.Sessions()); n != 2 {
		t.Fatalf("%d agents started, want 2", n)
	}
	b.Agent.Release <- struct{}{}
	b.Agent.Release <- struct{}{}
	for _, r := range replies {
		ends(t, r, event.Completed)
	}
	need.Until(t, "one agent is left", func() bool { return b.Agent.Alive() == 1 })
}

func TestIdleAgentStopsAndResumes(t *testing.T) {
	b := fake.NewBridge(t, func(b *fake.Bridge) { b.Config.AgentIdle = time.Millisecond })
	b.Chat.Say("a", "hi").End()
	need.Until(t, "the agent has stopped", func() bool { return b.Agent.Alive() == 0 })
	if end := b.Chat.Say("a", "again").End(); end.Text != "echo: again" || end.Conversation != "conversation-1" {
		t.Errorf("ended with %+v", end)
	}
}

func TestAttachmentsOfAMessageThatNeverRanAreRemoved(t *testing.T) {
	b := fake.NewBridge(t, func(b *fake.Bridge) { b.Config.Attachments.Blocked = []string{".exe"} })
	running := hold(b, "a")
	attach := func(name string) channel.Attachment {
		f, err := b.Chat.Spool()
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		_, _ = f.WriteString("data")
		return channel.Attachment{Name: name, Path: f.Name(), Size: 4}
	}
	stopped := b.Chat.Say("a", "", attach("a.txt"))
	b.Chat.Deliver(channel.Message{Turn: running.Turn, Files: []channel.Attachment{attach("repeat.txt")}})
	b.Chat.Stop(b.Chat.Address("a"), "")
	ends(t, stopped, event.Cancelled)
	ends(t, b.Chat.Say("a", "", attach("fine.txt"), attach("bad.EXE.")), event.Failed)
	ends(t, b.Chat.Say("a", "/status", attach("notes.txt")), event.Completed, "echo: /status", "notes.txt")
	b.Agent.Refuse = func(agent.Options) error { return errors.New("It is not installed.") }
	ends(t, b.Chat.Say("b", "", attach("unread.txt")), event.Failed)

	spooled, _ := os.ReadDir(filepath.Join(b.Home, "spool"))
	kept, _ := filepath.Glob(filepath.Join(b.Home, "fake/sessions/*/attachments/*"))
	if len(spooled) != 0 || len(kept) != 1 {
		t.Errorf("left %v in the spool, and kept %v", spooled, kept)
	}
}

// restless is an agent whose first sessions must restart as soon as they have started.
type restless struct {
	*fake.Agent
	times int
}

type outdated struct{ agent.Session }

func (outdated) Configure(context.Context, agent.Settings) error { return agent.ErrRestart }

func (r *restless) Start(ctx context.Context, opts agent.Options, host agent.Host) (agent.Session, error) {
	s, err := r.Agent.Start(ctx, opts, host)
	if r.times--; r.times >= 0 {
		s = outdated{s}
	}
	return s, err
}

func TestAgentThatMustRestartAtOnceDoesButNotForEver(t *testing.T) {
	for times, want := range map[int]string{1: "echo: hi", 100: "Send the message again"} {
		b := fake.NewBridge(t, func(b *fake.Bridge) { b.Use(&restless{b.Agent, times}) })
		if text := b.Chat.Say("a", "hi").End().Text; !strings.Contains(text, want) {
			t.Errorf("after %d restarts: %q", times, text)
		}
	}
}
