package chat_test

import (
	"testing"
	"time"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
)

// restartable is an agent that may be started early and let go soon.
type restartable struct{ *fake.Agent }

func (restartable) CallsServer(step event.ToolCall) bool { return step.Name == "mcp" }

func restarts(b *fake.Bridge) { b.Use(restartable{b.Agent}) }

func TestTheAgentStartsOnceAProjectIsChosen(t *testing.T) {
	t.Parallel()
	b := fake.NewBridge(t, restarts, chatApp)
	shop := b.Project("shop")
	b.Chat.Say("a", "/cd "+shop).End()
	need.Until(t, "the agent runs", func() bool { return b.Agent.Alive() == 1 })
	if o := b.Agent.Sessions()[0].Options; o.Dir != shop || o.Trusted || b.Hub.Snapshot().Busy() {
		t.Errorf("started with %+v; busy: %t", o, b.Hub.Snapshot().Busy())
	}
	ends(t, b.Chat.Say("a", "hi"), event.Completed, "echo: hi", "not trusted")
	need.Equal(t, len(b.Agent.Sessions()), 1, "agents started")
}

func TestAnEarlyStartNeverServesAnotherProjectOrMode(t *testing.T) {
	t.Parallel()
	starting, proceed := make(chan struct{}), make(chan struct{})
	b := fake.NewBridge(t, restarts, chatApp)
	shop, other := b.Project("shop"), b.Project("other")
	b.Agent.Refuse = func(o agent.Options) error {
		if o.Dir == shop && o.Mode == approval.Yolo {
			starting <- struct{}{}
			<-proceed
		}
		return nil
	}
	for _, change := range []string{"/cd " + other, "/approve manual"} {
		need.Must(t, b.Hub.SetMode(approval.Yolo, fake.Desk))
		b.Chat.Say(change, "/cd "+shop).End()
		<-starting
		b.Chat.Say(change, change)
		r := b.Chat.Say(change, "hi")
		proceed <- struct{}{}
		r.End()
		sessions := b.Agent.Sessions()
		if early, used := sessions[len(sessions)-2], sessions[len(sessions)-1].Options; !early.Ended() || used.Dir == shop && used.Mode == approval.Yolo {
			t.Errorf("after %s the prompt went to %+v", change, used)
		}
	}
}

func TestAnIdleAgentGoesSoonOnlyIfNothingIsLost(t *testing.T) {
	b := fake.NewBridge(t, restarts, emit(event.ToolCall{ID: "1", Name: "mcp"}), func(b *fake.Bridge) { b.Config.QuickIdle = time.Millisecond })
	b.Chat.Say("uses a server", "script").End()
	b.Chat.Say("plain", "hi").End()
	need.Until(t, "the plain chat's agent is gone", b.Agent.Sessions()[1].Ended)
	need.Equal(t, b.Agent.Alive(), 1, "agents alive")

	need.Equal(t, chat.Config{AgentIdle: time.Hour}.WithDefaults().QuickIdle, time.Hour, "the shortest stay where the user has set one")
}
