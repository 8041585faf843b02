package chat_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// serving is an agent whose first sessions each run a server in the background, until it is told that they are done.
type serving struct {
	*fake.Agent
	servers int
	done    atomic.Bool
	looks   atomic.Int32
}

type servingSession struct {
	agent.Session
	agent *serving
}

func (a *serving) Start(ctx context.Context, opts agent.Options, host agent.Host) (agent.Session, error) {
	s, err := a.Agent.Start(ctx, opts, host)
	if len(a.Sessions()) > a.servers {
		return s, err
	}
	return servingSession{s, a}, err
}

func (s servingSession) Background(context.Context) []string {
	if s.agent.looks.Add(1); s.agent.done.Load() {
		return nil
	}
	return []string{"npm run dev"}
}

func withServers(t *testing.T, n int, option func(*fake.Bridge)) (*fake.Bridge, *serving) {
	a := &serving{servers: n}
	return fake.NewBridge(t, option, func(b *fake.Bridge) {
		a.Agent = b.Agent
		b.Use(a)
	}), a
}

func TestAnIdleAgentStaysForItsBackgroundWork(t *testing.T) {
	b, a := withServers(t, 1, func(b *fake.Bridge) { b.Config.AgentIdle = time.Millisecond })
	b.Chat.Say("a", "hi").End()
	need.Until(t, "it has been spared once", func() bool { return a.looks.Load() > 1 || a.Alive() == 0 })
	if a.Alive() != 1 {
		t.Fatal("the agent was stopped")
	}
	a.done.Store(true)
	need.Until(t, "it stops once the work is done", func() bool { return a.Alive() == 0 })
	if text := b.Chat.Say("a", "again").End().Text; text != "echo: again" {
		t.Errorf("nothing was lost, but the chat is told %q", text)
	}
}

func TestAnIdleAgentWithoutWorkIsAskedOnce(t *testing.T) {
	b, a := withServers(t, 1, func(b *fake.Bridge) { b.Config.AgentIdle = time.Millisecond })
	a.done.Store(true)
	b.Chat.Say("a", "hi").End()
	need.Until(t, "it stops", func() bool { return a.Alive() == 0 })
	need.Equal(t, a.looks.Load(), 1, "searches of the process table")
}

func TestOtherChatsDisplaceBackgroundWorkLastAndNotSilently(t *testing.T) {
	b, a := withServers(t, 2, func(b *fake.Bridge) { b.Config.MaxIdle = 1 })
	b.Chat.Say("a", "hi").End()
	b.Chat.Say("b", "hi").End()
	need.Until(t, "one of them is looked at", func() bool { return a.looks.Load() > 0 })
	for _, key := range []string{"c", "d"} {
		b.Chat.Say(key, "hi").End()
	}
	need.Until(t, "one agent is warm, and one kept", func() bool { return a.Alive() == 2 })
	first, second := a.Sessions()[0].Ended(), a.Sessions()[1].Ended()
	if first == second {
		t.Fatalf("want one of the two servers kept; ended: %t, %t", first, second)
	}
	need.Until(t, "the other's chat is told", func() bool {
		return strings.Contains(b.Chat.Say(map[bool]string{true: "a", false: "b"}[first], "/status").End().Text, "`npm run dev`")
	})
}

func TestBackgroundWorkNeverEndsWithoutAWord(t *testing.T) {
	b, _ := withServers(t, 10, func(*fake.Bridge) {})
	b.Chat.Say("a", "hi").End()
	ends(t, b.Chat.Say("a", "/reload"), event.Completed, "`npm run dev`")
	ends(t, b.Chat.Say("a", "/stop"), event.Completed, "Stopped.", "`npm run dev`")
	b.Chat.Say("a", "hi").End()
	b.Restart()
	ends(t, b.Chat.Say("a", "hi"), event.Completed, "`npm run dev`")
	if text := b.Chat.Say("a", "hi").End().Text; text != "echo: hi" {
		t.Errorf("told again: %q", text)
	}
}

func TestARemovedChatLeavesNothingRunning(t *testing.T) {
	b, _ := withServers(t, 2, chatApp)
	need.Must(t, b.Hub.SetChatMode(b.Chat.Address("idle"), approval.Yolo, fake.Desk))
	b.Chat.Say("idle", "hi").End()
	running, waiting := hold(b, "busy"), b.Chat.Say("busy", "/compact")
	b.Chat.Say("busy", "/approve yolo").End()
	for _, key := range []string{"idle", "busy"} {
		b.Hub.Remove(b.Chat.Address(key))
	}
	ends(t, running, event.Cancelled)
	ends(t, waiting, event.Cancelled)
	need.Until(t, "their agents are gone", func() bool { return b.Agent.Alive() == 0 })
	if s := b.Hub.Snapshot(); len(s.Chats)+len(s.Requests) > 0 || fake.ModeOf(b.Hub, b.Chat.Address("idle")) != approval.Manual {
		t.Errorf("left: %+v", s)
	}
}
