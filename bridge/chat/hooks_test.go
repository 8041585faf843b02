package chat_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
)

func TestAHookRunsBesideTheStartAndBeforeThePrompt(t *testing.T) {
	proceed := make(chan struct{})
	b := fake.NewBridge(t, func(b *fake.Bridge) {
		b.Hooks = []chat.Hook{func(_ context.Context, turn *chat.Turn, _ string) func(context.Context) {
			<-proceed
			turn.Chat().TellAgent("A note.")
			return nil
		}}
	})
	r := b.Chat.Say("a", "hi")
	need.Until(t, "the agent has started", func() bool { return b.Agent.Alive() == 1 })
	ends(t, b.Chat.Say("a", "/pwd"), event.Completed)
	need.Equal(t, len(b.Agent.Prompts()), 0, "prompts before the hook returned")
	close(proceed)
	ends(t, r, event.Completed, "echo: A note.\n\nhi")
	need.Equal(t, b.Chat.Say("a", "again").End().Text, "echo: A note.\n\nagain", "the second answer")
}

func closingHook(b *fake.Bridge) {
	b.Hooks = []chat.Hook{func(_ context.Context, turn *chat.Turn, dir string) func(context.Context) {
		return func(ctx context.Context) {
			turn.Note(fmt.Sprint("closed ", filepath.Base(dir), " ", ctx.Err()))
			turn.Offer("Undo", "/undo")
		}
	}}
}

func TestAHookClosesEveryKindOfTurn(t *testing.T) {
	const line = "closed workspace <nil>"
	b := fake.NewBridge(t, closingHook, chatApp)
	if end := ends(t, b.Chat.Say("a", "hi"), event.Completed, line); len(end.Actions) != 1 || strings.Contains(end.Text, "/undo") {
		t.Errorf("ended with %+v", end)
	}
	s := b.Agent.Sessions()[0]
	s.Emit(event.Text{Delta: "The build passed."})
	s.Emit(event.Idle{})
	ends(t, b.Chat.Replies()[1], event.Completed, line)
	stopped := hold(b, "a")
	b.Chat.Stop(b.Chat.Address("a"), "")
	ends(t, stopped, event.Cancelled, line)
	ends(t, b.Chat.Say("a", "crash"), event.Failed, line)
	need.Equal(t, len(b.Chat.Say("a", "/reload").End().Actions), 0, "a command's buttons")

	ends(t, fake.NewBridge(t, closingHook).Chat.Say("a", "hi"), event.Completed, "Undo: `/undo`")
}

func TestTheChatFollowsItsAgentToAnotherFolder(t *testing.T) {
	var tree string
	b := fake.NewBridge(t, closingHook, script(func(_ context.Context, s *fake.Session) error {
		s.Emit(event.Moved{Dir: tree})
		return nil
	}))
	project := b.Project("shop")
	tree = b.Project("shop/tree")
	b.SetTrusted(project, tree)
	b.Chat.Say("a", "/cd "+project).End()
	ends(t, b.Chat.Say("a", "script"), event.Completed, "closed shop", "closed tree")
	r := b.Chat.Say("a", "run make")
	need.Equal(t, fake.Await[event.Asked](r, 1)[0].Request.Project, tree, "the request's project")
	need.Equal(t, len(b.Agent.Sessions()), 1, "sessions")
	b.Restart()
	ends(t, b.Chat.Say("a", "/pwd"), event.Completed, tree)
}

type shouting struct{ next channel.Reply }

func (s shouting) Send(e event.Event) {
	if end, ok := e.(event.End); ok {
		end.Text = strings.ToUpper(end.Text)
		e = end
	}
	s.next.Send(e)
}

func TestEveryReplyToARemoteChatIsFiltered(t *testing.T) {
	shout := func(b *fake.Bridge) {
		b.Filter = func(_ channel.Address, _ string, next channel.Reply) channel.Reply { return shouting{next} }
	}
	b := fake.NewBridge(t, shout, chatApp)
	b.Chat.Lossy.Store(true)
	r := b.Chat.Say("a", "hi")
	ends(t, r, event.Completed, "ECHO: HI")
	b.Hub.TellIn(b.Chat.Traits.ID, r.Turn, "news")
	ends(t, b.Chat.Replies()[1], event.Completed, "NEWS")
	b.Restart()
	ends(t, b.Chat.Replies()[0], event.Completed, "ECHO: HI")

	local := fake.NewBridge(t, shout, func(b *fake.Bridge) { b.Chat.Traits.Local = true })
	ends(t, local.Chat.Say("a", "hi"), event.Completed, "echo: hi")
}
