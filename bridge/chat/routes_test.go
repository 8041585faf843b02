package chat_test

import (
	"errors"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
)

func chatApp(b *fake.Bridge) {
	b.Chat.Traits.Buttons, b.Chat.Traits.Push, b.Chat.Traits.FreshStart = true, true, true
}

func TestAChatIsDescribedEvenIfNewsCameFirst(t *testing.T) {
	b := fake.NewBridge(t)
	b.Chat.Replies()
	b.Hub.TellIn(b.Chat.Traits.ID, channel.Turn{Chat: b.Chat.Address("a")}, "It was updated.")
	r := b.Chat.Say("a", "hi")
	ends(t, r, event.Completed, "It was updated.")
	need.Equal(t, len(fake.All[event.Loaded](r)), 1, "descriptions with the first message")
	need.Equal(t, len(fake.All[event.Loaded](b.Chat.Say("a", "/pwd"))), 0, "descriptions with the second")
}

func TestNewsGoesToTheChannelThatRunsNow(t *testing.T) {
	b := fake.NewBridge(t, chatApp)
	for _, whileAway := range []bool{false, true} {
		need.Must(t, b.Hub.SetYoloFromChat(true))
		b.Chat.Say("a", "/approve yolo").End()
		old, sent := b.Chat, len(b.Chat.Replies())
		attach := b.Detach()
		if !whileAway {
			attach()
		}
		need.Must(t, b.Hub.SetYoloFromChat(false))
		if whileAway {
			attach()
		}
		need.Equal(t, len(old.Replies()), sent, "replies on the old channel")
		need.Equal(t, len(b.Chat.Replies()), 1, "replies on the new channel")
		ends(t, b.Chat.Replies()[0], event.Completed, "back in manual")
	}
}

func TestAPostedMessageRunsOnceAndIsHeard(t *testing.T) {
	for _, push := range []bool{true, false} {
		b := fake.NewBridge(t, func(b *fake.Bridge) { b.Chat.Traits.Push = push })
		b.Chat.Replies()
		to := channel.Turn{Chat: b.Chat.Address("a"), ID: "job", Route: []byte("7")}
		need.Must(t, b.Hub.Post(b.Chat.Traits.ID, to, chat.Posted{Text: "report"}))
		need.Must(t, b.Hub.Post(b.Chat.Traits.ID, to, chat.Posted{Text: "report"}))
		need.Until(t, "it has run", func() bool { return len(b.Agent.Prompts()) > 0 && !b.Hub.Snapshot().Busy() })
		if push {
			ends(t, b.Chat.Replies()[0], event.Completed, "echo: report")
		}
		b.Restart()
		need.Equal(t, strings.Count(b.Chat.Say("a", "/status").End().Text, "echo: report") == 1, !push, "told with the next reply")
		need.Equal(t, len(b.Agent.Prompts()), 1, "prompts")
		if err := b.Hub.Post("gone", to, chat.Posted{Text: "report"}); !errors.Is(err, chat.ErrUnreachable) {
			t.Errorf("with no channel: %v", err)
		}
	}
}
