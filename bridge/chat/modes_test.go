package chat_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

func TestAChatInYoloIsAlwaysInView(t *testing.T) {
	b := fake.NewBridge(t)
	need.Must(t, b.Hub.SetChatMode(b.Chat.Address("a"), approval.Yolo, fake.Desk))
	b.Restart()
	if chats := b.Hub.Snapshot().Chats; len(chats) != 1 || chats[0].Mode != approval.Yolo {
		t.Fatalf("after a restart the snapshot has %+v", chats)
	}

	// A yolo that only the chat's own file knows of does not count.
	file := filepath.Join(b.Home, "fake", "sessions", b.Chat.Address("a").StorageID(), "session.json")
	inYolo, err := os.ReadFile(file)
	need.Must(t, err)
	b.Chat.Say("a", "/approve manual").End()
	need.Must(t, os.WriteFile(file, inYolo, 0o600))
	b.Restart()
	if mode := fake.ModeOf(b.Hub, b.Chat.Address("a")); mode != approval.Manual || len(b.Hub.Snapshot().Chats) > 0 {
		t.Errorf("the mode is %s", mode)
	}
	ends(t, b.Chat.Say("a", "/status"), event.Completed, "mode: manual", "yolo mode has ended")

	// Where yolo is the default, it has not ended.
	need.Must(t, b.Hub.SetMode(approval.Yolo, fake.Desk))
	b.Chat.Say("a", "/approve yolo").End()
	inYolo, err = os.ReadFile(file)
	need.Must(t, err)
	b.Chat.Say("a", "/approve manual").End()
	need.Must(t, os.WriteFile(file, inYolo, 0o600))
	b.Restart()
	if text := b.Chat.Say("a", "/approve").End().Text; !strings.Contains(text, "is yolo") || strings.Contains(text, "has ended") {
		t.Errorf("the reply is %q", text)
	}
}

func TestForbiddingYoloFromChatTakesItBack(t *testing.T) {
	b := fake.NewBridge(t)
	need.Must(t, b.Hub.SetYoloFromChat(true))
	b.Chat.Say("itself", "/approve yolo").End()
	need.Must(t, b.Hub.SetChatMode(b.Chat.Address("granted"), approval.Yolo, fake.Desk))
	b.Restart()
	need.Must(t, b.Hub.SetYoloFromChat(false))
	ends(t, b.Chat.Say("itself", "/approve"), event.Completed, "is manual", "no longer lets")
	ends(t, b.Chat.Say("granted", "/approve"), event.Completed, "is yolo")
	var verdicts []approval.Verdict
	for _, r := range b.Audit() {
		if r.Subject == "yolo from chat" {
			verdicts = append(verdicts, r.Verdict)
		}
	}
	if !slices.Equal(verdicts, []approval.Verdict{approval.Allow, approval.Deny}) {
		t.Errorf("the audit has %q", verdicts)
	}
}

func TestAChatThatWaitsForYoloKnowsWhatComesNext(t *testing.T) {
	for _, rich := range []bool{false, true} {
		b := fake.NewBridge(t, func(b *fake.Bridge) { b.Chat.Traits.Buttons, b.Chat.Traits.Push = rich, rich })
		text := b.Chat.Say("a", "/approve yolo").End().Text
		code := b.Hub.Snapshot().Requests[0].ID
		if strings.Count(text, "linco-tray approve "+code) != 1 || !strings.Contains(text, "/deny "+code) {
			t.Errorf("the chat is told %q", text)
		}
		need.Must(t, b.Answer(code, approval.Allow))
		need.Until(t, "the chat hears the answer", func() bool {
			if !rich {
				b.Chat.Say("a", "/approve")
			}
			return slices.ContainsFunc(b.Chat.Replies(), func(r *fake.Reply) bool { return strings.Contains(r.End().Text, "The computer agreed") })
		})
	}
}

type unasking struct{ *fake.Agent }

func (unasking) Info() agent.Info { return agent.Info{Label: "Rash", Unasked: "edits files"} }

func TestManualModeClaimsNoMoreThanItCovers(t *testing.T) {
	const caveat = "Rash edits files without asking"
	b := fake.NewBridge(t, func(b *fake.Bridge) { b.Use(unasking{b.Agent}) })
	first := hold(b, "a")
	if notices := fake.All[event.Notice](first); len(notices) != 1 || !strings.Contains(notices[0].Text, caveat) {
		t.Errorf("before the agent began, the chat was told %+v", notices)
	}
	b.Agent.Release <- struct{}{}
	ends(t, first, event.Completed, caveat)
	if text := b.Chat.Say("a", "hi").End().Text; text != "echo: hi" {
		t.Errorf("told again: %q", text)
	}
	for _, command := range []string{"/status", "/approve", "/approve auto", "/approve manual"} {
		ends(t, b.Chat.Say("a", command), event.Completed, caveat)
	}
	if chat := b.Hub.Snapshot().Chats[0]; chat.Unasked != "edits files" {
		t.Errorf("the snapshot has %+v", chat)
	}
}
