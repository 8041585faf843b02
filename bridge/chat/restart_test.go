package chat_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

func TestRepeatedMessageRunsOnce(t *testing.T) {
	b := fake.NewBridge(t)
	m := channel.Message{Turn: channel.Turn{Chat: b.Chat.Address("a"), ID: "once"}, Text: "hi"}
	b.Chat.Deliver(m)
	b.Chat.Deliver(m).End()
	if n := len(b.Chat.Replies()); n != 1 {
		t.Errorf("%d replies", n)
	}
	b.Restart()
	if r := b.Chat.Deliver(m); r != nil || len(b.Agent.Prompts()) != 1 {
		t.Errorf("after a restart it got reply %v, and the agent %q", r, b.Agent.Prompts())
	}
}

func TestUndeliveredOutcomesFollowARestartOnce(t *testing.T) {
	b := fake.NewBridge(t)
	b.Chat.Lossy.Store(true)
	b.Chat.Say("a", "hi").End()
	hold(b, "a")
	b.Restart()
	late := b.Chat.Replies()
	if len(late) != 2 || !late[0].Turn.Late {
		t.Fatalf("replies after the restart: %+v", late)
	}
	ends(t, late[0], event.Completed, "echo: hi")
	ends(t, late[1], event.Cancelled, "shut down")
	b.Restart()
	if n := len(b.Chat.Replies()); n != 0 {
		t.Errorf("%d delivered outcomes came again", n)
	}
}

func recordPath(b *fake.Bridge, key string) string {
	return filepath.Join(".linco/fake/sessions", b.Chat.Address(key).StorageID(), "session.json")
}

func TestChatSavedByLincoConnectResumesInManual(t *testing.T) {
	b := fake.NewBridge(t)
	project := b.Project("shop")
	path := b.Write(recordPath(b, "a"), "\uFEFF"+`{"sessionId":"a","workspace":`+strconv.Quote(project)+`,"agentSessionId":"old",
		"approveMode":"yolo","autoApprove":true,"hermesProfile":null,"future":{"x":1},
		"agentSessionHistory":[{"id":"old","firstMessage":"fix it","messageCount":2,"usage":{"inputTokens":20}}]}`)
	b.Chat.Say("a", "hi").End()
	if o := b.Agent.Sessions()[0].Options; o.Conversation != "old" || o.Dir != project || o.Mode != approval.Manual {
		t.Errorf("started with %+v", o)
	}
	ends(t, b.Chat.Say("a", "/usage"), event.Completed, "Turns: 3", "Input tokens: 30")

	var doc struct {
		Future              map[string]int
		AgentSessionHistory []any
	}
	data, _ := os.ReadFile(path)
	if err := json.Unmarshal(data, &doc); err != nil || doc.Future["x"] != 1 || len(doc.AgentSessionHistory) != 1 {
		t.Errorf("other keys were not kept: %v\n%s", err, data)
	}
}

func TestStorageIDIsLincoConnects(t *testing.T) {
	if got := (channel.Address{Channel: "linco-demo", Account: "acc", Key: "a"}).StorageID(); got != "sid_341a809c65ca16e4419621e81512f174" {
		t.Error(got)
	}
}

func TestADamagedRecordRunsNothingAndIsKeptAside(t *testing.T) {
	for _, damaged := range []string{`{"agentSessionId":"ol`, "", "null", `{"workspace":7}`, `{"workspace":"shop"}`, `{"lincoTray":{"approval":"manual"}}`} {
		b := fake.NewBridge(t)
		need.Must(t, b.Hub.SetMode(approval.Auto, fake.Desk))
		path := b.Write(recordPath(b, "a"), damaged)
		ends(t, b.Chat.Say("a", "run touch a"), event.Failed, "damaged")
		b.Chat.Say("a", "/model status").End()
		b.Restart()
		ends(t, b.Chat.Say("a", "run touch b"), event.Failed, "damaged")
		if data, _ := os.ReadFile(path + ".damaged"); string(data) != damaged || len(b.Agent.Sessions()) > 0 {
			t.Errorf("kept %q of %q, and started %d agents", data, damaged, len(b.Agent.Sessions()))
		}
		b.Chat.Say("a", "/cd "+b.Project("shop")).End()
		b.Restart()
		asked(b.Chat.Say("a", "run touch c"), 1)
	}
}

func TestMissingProjectRunsNothingUntilItIsBack(t *testing.T) {
	b := fake.NewBridge(t)
	project := b.Project("shop")
	b.SetTrusted(project)
	b.Chat.Say("a", "/cd "+project).End()
	os.RemoveAll(project)
	ends(t, b.Chat.Say("a", "hi"), event.Failed, "is missing")
	b.Project("shop")
	b.Chat.Say("a", "again").End()
	if dir := b.Agent.Sessions()[0].Options.Dir; dir != project || !slices.Equal(b.Agent.Prompts(), []string{"again"}) {
		t.Errorf("%q ran in %s", b.Agent.Prompts(), dir)
	}
}

func TestAnAgentDoesNotGoOnInAFolderThatWasReplaced(t *testing.T) {
	b := fake.NewBridge(t)
	project := b.Project("shop")
	b.Chat.Say("a", "/cd "+project).End()
	b.Chat.Say("a", "hi").End()
	need.Must(t, os.Rename(project, project+"-old"))
	b.Project("shop")
	ends(t, b.Chat.Say("a", "again"), event.Completed, "echo: again")
	if s := b.Agent.Sessions(); len(s) != 2 || s[1].Options.Conversation != "conversation-1" {
		t.Errorf("the agent did not restart on its conversation: %+v", s)
	}
}

func TestUntrustedProjectWorksAndIsToldOnce(t *testing.T) {
	b := fake.NewBridge(t)
	project := b.Project("shop")
	b.Chat.Say("a", "/cd "+project).End()
	ends(t, b.Chat.Say("a", "one"), event.Completed, "echo: one", "not trusted")
	if got := b.Chat.Say("a", "two").End().Text; got != "echo: two" || !slices.Contains(b.Needed(), project) {
		t.Errorf("second answer %q, trust asked for %q", got, b.Needed())
	}

	b.SetTrusted(project)
	running := hold(b, "a")
	b.SetTrusted()
	ends(t, running, event.Cancelled, "no longer trusts")
	b.Chat.Say("a", "three").End()
	b.Chat.Say("own", "hi").End()
	var trusted []bool
	for _, s := range b.Agent.Sessions() {
		trusted = append(trusted, s.Options.Trusted)
	}
	if !slices.Equal(trusted, []bool{false, true, false, true}) {
		t.Errorf("launched with trust %v", trusted)
	}
}

func TestUnconfirmedFileIsNotCalledSentAfterARestart(t *testing.T) {
	b := fake.NewBridge(t)
	b.Chat.Lossy.Store(true)
	b.Write(filepath.Join(filepath.Dir(recordPath(b, "a")), "workspace/a.txt"), "hi")
	r := b.Chat.Say("a", "/get a.txt")
	ends(t, r, event.Completed)
	fake.All[event.File](r)[0].Content.Close()
	b.Restart()
	ends(t, b.Chat.Replies()[0], event.Failed, "send the command again")
}

func TestResumedConversationIsAnnounced(t *testing.T) {
	b := fake.NewBridge(t)
	b.Chat.Say("a", "hi").End()
	b.Restart()
	// The fake announces it with each prompt, so it is not given one.
	if got := fake.Await[event.Conversation](b.Chat.Say("a", "/compact"), 1)[0]; got.ID != "conversation-1" {
		t.Errorf("announced %q", got.ID)
	}
}

// parting is a channel that notes why it was ended.
type parting struct {
	*fake.Channel
	cause error
}

func (p *parting) Run(ctx context.Context, host channel.Host) error {
	defer func() { p.cause = context.Cause(ctx) }()
	return p.Channel.Run(ctx, host)
}

func TestChannelLearnsWhetherItEndsForAReload(t *testing.T) {
	b := fake.NewBridge(t)
	reloaded, closed := &parting{Channel: fake.NewChannel(t)}, &parting{Channel: fake.NewChannel(t)}
	b.Hub.Attach(reloaded)()
	b.Hub.Attach(closed)
	b.Hub.Close()
	if !errors.Is(reloaded.cause, channel.ErrReload) || errors.Is(closed.cause, channel.ErrReload) {
		t.Errorf("causes: %v, and %v", reloaded.cause, closed.cause)
	}
}

func TestMessagesThatArriveWhileTheChannelEnds(t *testing.T) {
	b := fake.NewBridge(t)
	for range 30 {
		old, running := b.Chat, hold(b, "a")
		flood := make(chan *fake.Reply)
		go func() {
			for !running.Ended() {
				old.Say("a", "/pwd")
			}
			flood <- old.Say("a", "last")
		}()
		b.Reattach()
		ends(t, <-flood, event.Cancelled, "settings changed")
	}
}
