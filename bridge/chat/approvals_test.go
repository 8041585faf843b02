package chat_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/status"
)

// asked waits for a reply's requests, and returns their codes by command.
func asked(r *fake.Reply, n int) map[string]string {
	codes := map[string]string{}
	for _, e := range fake.Await[event.Asked](r, n) {
		codes[e.Request.Command] = e.Request.ID
	}
	return codes
}

func TestThreeRequestsAnsweredOutOfOrder(t *testing.T) {
	b := fake.NewBridge(t)
	r := b.Chat.Say("a", "run touch a; touch b; touch c")
	codes := asked(r, 3)
	if state := b.Hub.Snapshot().Chats[0].State; state != status.Waiting {
		t.Errorf("the chat is %s", state)
	}
	if err := b.Chat.Answer(b.Chat.Address("a"), "", approval.Permission, approval.Answer{Verdict: approval.Allow}); err == nil || !strings.Contains(err.Error(), codes["touch b"]) {
		t.Errorf("an answer with no code gave %v", err)
	}
	ends(t, b.Chat.Say("a", "/ALLOW "+strings.ToUpper(codes["touch c"])), event.Completed, "approved")
	ends(t, b.Chat.Say("a", "/deny "+codes["touch a"]+" not that one"), event.Completed, "denied")
	if err := b.Answer(codes["touch a"], approval.Allow); !errors.Is(err, approval.ErrNotOpen) {
		t.Errorf("a second answer gave %v", err)
	}
	need.Must(t, b.Answer(codes["touch b"], approval.Allow))
	ends(t, r, event.Completed, "refused touch a not that one; ran touch b; ran touch c")
	if n := len(fake.All[event.Settled](r)); n != 3 {
		t.Errorf("%d requests were withdrawn from the chat", n)
	}
	var origins []string
	for _, record := range b.Audit() {
		origins = append(origins, record.Subject+" "+record.Origin.Via)
	}
	if want := []string{"touch c fake", "touch a fake", "touch b menu"}; !slices.Equal(origins, want) {
		t.Errorf("the audit has %q", origins)
	}
}

func TestNothingButAnAnswerApproves(t *testing.T) {
	b := fake.NewBridge(t)
	r := b.Chat.Say("a", "run touch a")
	code := asked(r, 1)["touch a"]
	for _, text := range []string{"/allow", "/allow zzzzz", "/allow " + code + " only if it is safe", "/approve " + code, "/answer " + code + " yes"} {
		ends(t, b.Chat.Say("a", text), event.Failed, code)
	}
	ends(t, b.Chat.Say("another chat", "/allow "+code), event.Failed)
	prose := b.Chat.Say("a", "do not allow "+code)
	if notice := fake.Await[event.Notice](prose, 1)[0]; !strings.Contains(notice.Text, "/allow "+code) {
		t.Errorf("a waiting message is not shown the request: %q", notice.Text)
	}
	if err := b.Hub.Answer(code, approval.Answer{Verdict: "false"}); err == nil {
		t.Error("an unknown verdict was taken")
	}
	b.Chat.Stop(b.Chat.Address("a"), "")
	ends(t, r, event.Cancelled)
	if err := b.Answer(code, approval.Allow); err == nil || len(b.Agent.Ran()) > 0 {
		t.Errorf("a stale answer gave %v, and %q ran", err, b.Agent.Ran())
	}
}

func TestUnansweredRequestIsDeniedAndTold(t *testing.T) {
	b := fake.NewBridge(t, func(b *fake.Bridge) { b.Config.ApprovalTimeout = 200 * time.Millisecond })
	ends(t, b.Chat.Say("a", "run touch a"), event.Completed, "refused touch a", "for want of an answer")
	// That reply may have come after the platform gave up on it.
	ends(t, b.Chat.Say("a", "/status"), event.Completed, "for want of an answer")
	if text := b.Chat.Say("a", "/status").End().Text; strings.Contains(text, "for want") {
		t.Errorf("told again: %q", text)
	}
}

func TestApprovalForAChatCoversOnlyThatCommandThere(t *testing.T) {
	b := fake.NewBridge(t)
	r := b.Chat.Say("a", "run make")
	b.Chat.Say("a", "/allow "+asked(r, 1)["make"]+" chat")
	r.End()
	ends(t, b.Chat.Say("a", "run make"), event.Completed, "ran make")
	asked(b.Chat.Say("a", "run make clean"), 1)
	asked(b.Chat.Say("b", "run make"), 1)
}

func TestYoloFromAChatNeedsTheComputer(t *testing.T) {
	b := fake.NewBridge(t)
	b.Chat.Say("a", "/approve yolo").End()
	ends(t, b.Chat.Say("a", "/approve yolo"), event.Completed, "still manual")
	requests := b.Hub.Snapshot().Requests
	if len(requests) != 1 {
		t.Fatalf("requests: %+v", requests)
	}
	b.Chat.Say("a", "/approve status").End()
	ends(t, b.Chat.Say("a", "/allow "+requests[0].ID), event.Failed, "Only the computer")
	need.Must(t, b.Answer(requests[0].ID, approval.Allow))
	need.Until(t, "the desk is told", func() bool { return len(b.Alerts()) == 1 })
	ends(t, b.Chat.Say("a", "run rm -rf build"), event.Completed, "ran rm -rf build")

	// An agent that is running without checks cannot be left running under manual.
	running := hold(b, "a")
	need.Must(t, b.Hub.SetModeByID(b.Alerts()[0].Chat, approval.Manual, fake.Desk))
	ends(t, running, event.Cancelled, "stricter")
	asked(b.Chat.Say("a", "run touch a"), 1)

	need.Must(t, b.Hub.SetYoloFromChat(true))
	ends(t, b.Chat.Say("b", "/approve yolo"), event.Completed, "is yolo")
	if alerts := b.Alerts(); len(alerts) != 2 || !alerts[1].BackToManual {
		t.Errorf("alerts: %+v", alerts)
	}
}

func TestAutoConfirmsWhatIsOpenButNotACallToUs(t *testing.T) {
	b := fake.NewBridge(t)
	r := b.Chat.Say("a", "run touch a; linco-tray mode yolo")
	asked(r, 2)
	b.Chat.Say("a", "/approve auto").End()
	if open := b.Hub.Snapshot().Requests; len(open) != 1 || open[0].Command != "linco-tray mode yolo" || len(b.Alerts()) != 1 {
		t.Errorf("open: %+v, alerts: %+v", open, b.Alerts())
	}
	need.Has(t, b.Alerts()[0].Text, "inside the project are now approved without asking.\nChat: ")
}

func TestOnlyTheComputerApprovesACallToUs(t *testing.T) {
	b := fake.NewBridge(t)
	for _, command := range []string{"linco-tray trust .", "cat ~/.linco/config.json"} {
		r := b.Chat.Say("a", "run "+command)
		code := asked(r, 1)[command]
		ends(t, b.Chat.Say("a", "/allow "+code), event.Failed, "Only the computer")
		need.Must(t, b.Answer(code, approval.Allow))
		ends(t, r, event.Completed, "ran "+command)
	}
}

func TestARequestThatQuotesASecretFileStaysAtTheComputer(t *testing.T) {
	for _, c := range []struct {
		file      string
		request   approval.Request
		localOnly bool
	}{
		{"shop/.env", approval.Request{Diff: "-KEY=cassowary\n"}, false},
		{"shop/.env", approval.Request{Detail: ".env: cassowary => emu"}, false},
		{".linco/trust.json", approval.Request{Diff: "-KEY=cassowary\n"}, true},
		{"", approval.Request{Command: "echo KEY=cassowary >>.env"}, true},
		{"", approval.Request{Detail: `{"path":".env","content":"KEY=cassowary"}`}, true},
		{"", approval.Request{Detail: "files_write\n" + `{"path":".env","content":"KEY=cassowary"}`}, true},
		{"", approval.Request{Detail: "{\n" + `"path":".env","content":"KEY=cassowary"}` + "\n\nA rule asks about this tool."}, true},
	} {
		c.request.Kind, c.request.Tool = approval.Permission, "Tool"
		b := fake.NewBridge(t, script(func(ctx context.Context, s *fake.Session) error {
			s.Ask(ctx, c.request)
			return nil
		}))
		if c.file != "" {
			c.request.Paths = []string{b.Write(c.file, "KEY=cassowary\n")}
		}
		r := b.Chat.Say("a", "script")
		code := asked(r, 1)[""]
		if here := b.Hub.Snapshot().Requests[0]; !strings.Contains(here.Body(), "cassowary") || here.LocalOnly != c.localOnly {
			t.Errorf("the computer has %+v", here)
		}
		for _, text := range []string{"/status", "/show " + code} {
			ends(t, b.Chat.Say("a", text), event.Completed, "Read it at the computer")
		}
		b.Chat.Say("a", "/deny "+code).End()
		r.End()
		for _, reply := range b.Chat.Replies() {
			if sent := fmt.Sprint(fake.All[event.Event](reply)); strings.Contains(sent, "cassowary") {
				t.Errorf("the chat was sent %s", sent)
			}
		}
	}
}

func TestAnExpiredRequestDoesNotQuoteASecretFile(t *testing.T) {
	b := fake.NewBridge(t, func(b *fake.Bridge) { b.Config.ApprovalTimeout = 50 * time.Millisecond }, script(func(ctx context.Context, s *fake.Session) error {
		s.Ask(ctx, approval.Request{Kind: approval.Permission, Tool: "Bash", Command: "echo KEY=cassowary >>.env"})
		return nil
	}))
	ends(t, b.Chat.Say("a", "script"), event.Completed, "for want of an answer")
	b.Chat.Say("a", "/status").End()
	for _, reply := range b.Chat.Replies() {
		if sent := fmt.Sprint(fake.All[event.Event](reply)); strings.Contains(sent, "cassowary") {
			t.Errorf("the chat was sent %s", sent)
		}
	}
}

func TestTheTraySetsSavedChatsToo(t *testing.T) {
	b := fake.NewBridge(t)
	need.Must(t, b.Hub.SetChatMode(b.Chat.Address("a"), approval.Yolo, fake.Desk))
	b.Restart()
	if mode := fake.ModeOf(b.Hub, b.Chat.Address("a")); mode != approval.Yolo {
		t.Fatalf("after a restart the mode is %s", mode)
	}
	need.Must(t, b.Hub.SetMode(approval.Manual, fake.Desk))
	b.Restart()
	asked(b.Chat.Say("a", "run touch a"), 1)
}

func TestQuestionsReachAPersonInYolo(t *testing.T) {
	b := fake.NewBridge(t, script(func(ctx context.Context, s *fake.Session) error {
		answer := s.Ask(ctx, approval.Request{Kind: approval.Questions, Questions: []approval.Question{
			{Text: "Which?", Options: []approval.Option{{Label: "pg"}, {Label: "lite"}}},
		}})
		s.Emit(event.Text{Delta: answer.Choices[0][0]})
		return nil
	}))
	need.Must(t, b.Hub.SetMode(approval.Yolo, fake.Desk))
	r := b.Chat.Say("a", "script")
	code := asked(r, 1)[""]
	ends(t, b.Chat.Say("a", "/allow "+code), event.Failed, "/answer")
	b.Chat.Say("a", "/answer "+code+" 2")
	ends(t, r, event.Completed, "lite")
}

func TestLongRequestLeadsToTheWhole(t *testing.T) {
	b := fake.NewBridge(t)
	command := "echo " + strings.Repeat("x", 3000) + " ``` \u202e end"
	code := asked(b.Chat.Say("a", "run "+command), 1)[command]
	ends(t, b.Chat.Say("a", "/status"), event.Completed, "/show "+code)
	ends(t, b.Chat.Say("a", "/show "+code), event.Completed, "````\necho x", "``` <U+202E> end\n````")
}

func TestRequestFromElsewhereReachesAChatButNotItsMode(t *testing.T) {
	b := fake.NewBridge(t, func(b *fake.Bridge) { b.Chat.Traits.Push, b.Chat.Traits.Buttons = true, true })
	need.Must(t, b.Hub.SetMode(approval.Yolo, fake.Desk))
	answered := make(chan approval.Answer)
	go func() {
		to := channel.Turn{Chat: b.Chat.Address("a"), Route: []byte(`7`)}
		answered <- b.Hub.AskIn(t.Context(), b.Chat.Traits.ID, to, approval.Request{Kind: approval.Permission, Command: "make"})
	}()
	need.Until(t, "the chat is shown the request", func() bool { return len(b.Chat.Replies()) == 1 })
	r := b.Chat.Replies()[0]
	b.Chat.Say("a", "/deny "+asked(r, 1)["make"])
	if answer := <-answered; answer.Allowed() || string(r.Turn.Route) != "7" {
		t.Errorf("the answer is %+v, by the route %s", answer, r.Turn.Route)
	}
	ends(t, r, event.Completed, "denied")
}

func TestRequestBetweenMessagesIsToldWhereButtonsCannotBePushed(t *testing.T) {
	b := fake.NewBridge(t, func(b *fake.Bridge) { b.Chat.Traits.Buttons = true })
	b.Chat.Say("a", "hi").End()
	ask := func() {
		b.Agent.Sessions()[0].Ask(t.Context(), approval.Request{Kind: approval.Permission, Command: "make"})
	}
	go ask()
	need.Until(t, "the request is open", func() bool { return len(b.Hub.Snapshot().Requests) == 1 })
	code := b.Hub.Snapshot().Requests[0].ID
	ends(t, b.Chat.Say("a", "next"), event.Completed, "/allow "+code)
	if text := b.Chat.Say("a", "/status").End().Text; strings.Count(text, "/allow "+code) != 1 {
		t.Errorf("the status is %q", text)
	}

	b.Config.ApprovalTimeout = time.Millisecond
	b.Hub.Configure(b.Config)
	ask()
	ends(t, b.Chat.Say("a", "then"), event.Completed, "for want of an answer")
}
