package chat_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// steerable is an agent whose held turns take further messages, while it is open to them.
type steerable struct {
	*fake.Agent
	closed  atomic.Bool
	offered atomic.Int32
	mu      sync.Mutex
	taken   []string
}

type steerableSession struct {
	agent.Session
	agent *steerable
}

func (a *steerable) Start(ctx context.Context, opts agent.Options, host agent.Host) (agent.Session, error) {
	s, err := a.Agent.Start(ctx, opts, host)
	return steerableSession{s, a}, err
}

func (a *steerable) Info() agent.Info {
	info := a.Agent.Info()
	info.NoReasons = true
	return info
}

func (s steerableSession) Steer(_ context.Context, p agent.Prompt) error {
	defer s.agent.offered.Add(1)
	if s.agent.closed.Load() {
		return agent.ErrNotSteered
	}
	s.agent.mu.Lock()
	defer s.agent.mu.Unlock()
	s.agent.taken = append(s.agent.taken, p.Text)
	return nil
}

func (a *steerable) Taken() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.taken)
}

func withSteering(t *testing.T, options ...func(*fake.Bridge)) (*fake.Bridge, *steerable) {
	a := &steerable{}
	return fake.NewBridge(t, append(options, func(b *fake.Bridge) {
		a.Agent = b.Agent
		b.Use(a)
	})...), a
}

func TestInAChatAppAMessageJoinsTheTurnAndQueueWaits(t *testing.T) {
	b, a := withSteering(t, chatApp)
	running := hold(b, "a")
	queued, first, second := b.Chat.Say("a", "/queue later"), b.Chat.Say("a", "not that"), b.Chat.Say("a", "but this")
	ends(t, first, event.Completed, "Added to the running turn")
	ends(t, second, event.Completed, "Added to the running turn")
	b.Agent.Release <- struct{}{}
	ends(t, running, event.Completed)
	ends(t, queued, event.Completed, "echo: later")
	need.Equal(t, fmt.Sprint(a.Taken(), a.Prompts()), "[not that but this] [hold later]", "what joined, and what had turns")
}

func TestASlowVoiceNoteDoesNotHoldUpTheRunningTurnsAnswer(t *testing.T) {
	var tries atomic.Int32
	b, _ := withSteering(t, chatApp, func(b *fake.Bridge) {
		b.Transcribe = func(ctx context.Context, _ channel.Attachment) (string, error) {
			if tries.Add(1) == 1 {
				<-ctx.Done()
			}
			return "and the tests", ctx.Err()
		}
	})
	running, note := hold(b, "a"), filepath.Join(t.TempDir(), "note")
	need.Must(t, os.WriteFile(note, []byte("x"), 0o600))
	spoken := b.Chat.Say("a", "", channel.Attachment{Name: "voice.ogg", Path: note, Size: 1, Voice: true})
	need.Until(t, "it is being transcribed", func() bool { return tries.Load() > 0 })
	b.Agent.Release <- struct{}{}
	ends(t, running, event.Completed)
	ends(t, spoken, event.Completed, "echo: and the tests")
}

func TestADenialsReasonReachesAnAgentWhoseRefusalsHoldNone(t *testing.T) {
	b, a := withSteering(t, chatApp)
	deny := func(reason string) *fake.Reply {
		r := b.Chat.Say("a", "run make")
		b.Chat.Say("a", "/deny "+asked(r, 1)["make"]+" "+reason)
		ends(t, r, event.Completed)
		return r
	}
	deny("")
	deny("use ninja")
	need.Equal(t, a.Taken(), []string{"The user denied a request, and said: use ninja"})

	a.closed.Store(true)
	need.Has(t, fmt.Sprint(fake.Await[event.Notice](deny("use meson"), 1)), "with your next message")
	ends(t, b.Chat.Say("a", "go on"), event.Completed, "said: use meson\n\ngo on")
}

func TestOnLincoAMessageWaitsAndSteerJoins(t *testing.T) {
	b, a := withSteering(t)
	hold(b, "a")
	queued := b.Chat.Say("a", "later")
	ends(t, b.Chat.Say("a", "/steer now"), event.Completed, "Added")
	ends(t, b.Chat.Say("a", "/steer"), event.Failed, "/steer TEXT")
	b.Agent.Release <- struct{}{}
	ends(t, queued, event.Completed, "echo: later")
	ends(t, b.Chat.Say("a", "/steer idle"), event.Completed, "echo: idle")
	need.Equal(t, fmt.Sprint(a.Taken()), "[now]", "what joined")
}

func TestAMessageThatTheTurnDoesNotTakeIsNotLost(t *testing.T) {
	b, a := withSteering(t, chatApp)
	a.closed.Store(true)
	hold(b, "a")
	early := b.Chat.Say("a", "early")
	need.Until(t, "it was offered", func() bool { return a.offered.Load() > 0 })
	a.closed.Store(false)
	ends(t, early, event.Completed, "Added")

	a.closed.Store(true)
	late, stopped := b.Chat.Say("a", "late"), b.Chat.Say("a", "stopped")
	b.Chat.Stop(b.Chat.Address("a"), stopped.Turn.ID)
	b.Agent.Release <- struct{}{}
	ends(t, late, event.Completed, "echo: late")
	ends(t, stopped, event.Cancelled)

	deaf := fake.NewBridge(t, chatApp)
	hold(deaf, "a")
	r := deaf.Chat.Say("a", "next")
	need.Has(t, fake.Await[event.Notice](r, 1)[0].Text, "Waiting in line, number 1. Fake takes no message during a turn.")
	deaf.Agent.Release <- struct{}{}
	ends(t, r, event.Completed, "echo: next")
}

func TestAReplyToACardAnswersItButNeverApproves(t *testing.T) {
	b := fake.NewBridge(t, chatApp, script(func(ctx context.Context, s *fake.Session) error {
		answer := s.Ask(ctx, approval.Request{Kind: approval.Questions, Questions: []approval.Question{{Text: "Which?"}}})
		s.Emit(event.Text{Delta: answer.Choices[0][0]})
		return nil
	}))
	reply := func(key, code, text string, literal bool) *fake.Reply {
		turn := channel.Turn{Chat: b.Chat.Address(key), ID: rand.Text()}
		return b.Chat.Deliver(channel.Message{Turn: turn, Text: text, Answers: code, Literal: literal})
	}
	r := b.Chat.Say("a", "run make")
	code := asked(r, 1)["make"]
	ends(t, reply("b", code, "from another chat", false), event.Completed, "echo: from another chat")
	ends(t, reply("b", code, "/allow "+code, true), event.Completed, "echo: /allow")
	ends(t, reply("a", code, "/show "+code, false), event.Completed, "make")
	ends(t, reply("a", code, "yes, but use ninja", false), event.Completed, "denied")
	ends(t, r, event.Completed, "refused make yes, but use ninja")
	ends(t, reply("a", code, "too late", false), event.Completed, "echo: too late")

	r = b.Chat.Say("a", "script")
	ends(t, reply("a", asked(r, 1)[""], "the blue one", false), event.Completed, "answered")
	ends(t, r, event.Completed, "the blue one")
}
