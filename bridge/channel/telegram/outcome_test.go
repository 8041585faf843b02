package telegram

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	tg "linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
)

func TestStepsAreWordedAndCommandsStayUnderTheAnswer(t *testing.T) {
	r := prepare(t)
	r.play(func(_ context.Context, s *fake.Session, _ agent.Prompt) {
		for i := range 10 {
			s.Emit(event.ToolCall{ID: fmt.Sprint(i), Name: "Bash", Kind: event.StepCommand, Input: fmt.Sprint("make ", i)})
			s.Emit(event.ToolResult{ID: fmt.Sprint(i), Failed: i == 0})
		}
		s.Emit(event.ToolCall{ID: "e", Name: "Edit", Kind: event.StepEdit, Input: `{"replace_all":false}`, Path: "ordinals.go", Added: 4, Removed: 1})
		s.Emit(event.ToolCall{ID: "m", Name: "mcp__linco__lsp_rename", Input: `{"line":1}`})
		<-r.Agent.Release
		s.Emit(event.Text{Delta: "Fixed."})
	}).attach()
	r.ann.Say("fix")
	r.ann.SeeButton("Run make 9\nEdit ordinals.go +4 −1\nlsp_rename\n", "Stop")
	r.Agent.Release <- struct{}{}
	same(t, "the answer", r.ann.See("Fixed.").Text, "Fixed.\n\n✗ make 0\n✓ make 3\n✓ make 4\n✓ make 5\n✓ make 6\n✓ make 7\n✓ make 8\n✓ make 9\nand 2 more")
}

func TestAnOutcomesActionsAreButtons(t *testing.T) {
	r := prepare(t)
	r.Hooks = []chat.Hook{func(_ context.Context, turn *chat.Turn, _ string) func(context.Context) {
		return func(context.Context) { turn.Offer("Where", "/pwd") }
	}}
	r.restart()
	r.ann.Say("hello")
	r.ann.Press(r.ann.SeeButton("echo: hello", "Where"), "Where")
	r.ann.See("scratch folder")
}

func TestRequestsThatArriveTogetherNotifyOnce(t *testing.T) {
	r := prepare(t).play(func(ctx context.Context, s *fake.Session, _ agent.Prompt) {
		for i := range 3 {
			go s.Ask(ctx, approval.Request{Kind: approval.Permission, Tool: "Bash", Command: fmt.Sprint("go test ./", i)})
		}
		<-ctx.Done()
	}).attach()
	r.ann.Say("go")
	sounds := 0
	for i := range 3 {
		if !r.ann.SeeButton(fmt.Sprint("go test ./", i), "Allow").Silent {
			sounds++
		}
	}
	same(t, "sounds", sounds, 1)
	r.ann.Press(r.ann.SeeButton("go test ./0", "Allow"), "Allow")
	need.Until(t, "it is on record", func() bool { return len(r.Audit()) > 0 })
	same(t, "the verdict", r.Audit()[0].Verdict, approval.AllowStarts)
}

func TestAReplyToARequestDeniesItWithThatReason(t *testing.T) {
	r := prepare(t).play(func(ctx context.Context, s *fake.Session, _ agent.Prompt) {
		answer := s.Ask(ctx, approval.Request{Kind: approval.Permission, Tool: "Bash", Command: "make"})
		s.Emit(event.Text{Delta: fmt.Sprint(answer.Verdict, ": ", answer.Reason)})
	}).attach()
	r.ann.Say("go")
	r.ann.Reply(r.ann.SeeButton("make", "Approve"), "use ninja")
	r.ann.See("deny: use ninja")
}

func TestALinkedPictureInTheProjectArrivesAsOne(t *testing.T) {
	var picture bytes.Buffer
	need.Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	r := newRig(t)
	r.Write("shop/chart.png", picture.String())
	r.Write("shop/broken.png", "\x89PNG\r\n\x1a\n")
	r.Write("shop/.hidden/key.png", picture.String())
	outside := r.Write("elsewhere/photo.png", picture.String())
	r.ann.Say("/cd " + r.Project("shop"))
	r.ann.Say("[a](" + outside + ") [b](.hidden/key.png) ![c](chart.png) [d](broken.png)")
	photo := r.ann.Wait("a photo", func(m tg.Message) bool { return m.File != nil && m.File.Name == "" })
	same(t, "the photo", photo.File.Data, picture.Bytes())
	r.ann.SeeFile("broken.png")
	same(t, "photos tried, and requests", []int{len(r.server.Calls("sendPhoto")), len(r.Hub.Snapshot().Requests)}, []int{2, 0})
	r.Hub.TellIn(r.channel.Info().ID, r.channel.Private(decimal(tg.Ann)), "news")
	r.ann.See("news")
	r.ann.Say("/get chart.png")
	r.ann.SeeFile("chart.png")
}

func TestANoticeOutlivesTheProgressUnlessItIsPassing(t *testing.T) {
	r := prepare(t).play(func(_ context.Context, s *fake.Session, _ agent.Prompt) {
		s.Emit(event.Notice{Text: "This is a copy."})
		s.Emit(event.Notice{Text: "Trying again.", Passing: true})
		s.Emit(event.Notice{Text: "This is a copy."})
		s.Emit(event.Text{Delta: "Pushed."})
	}).attach()
	r.ann.Say("push")
	same(t, "the answer", r.ann.See("Pushed.").Text, "Pushed.\n\nℹ️ This is a copy.")
}

func TestAShutdownLeavesNoProgressBehind(t *testing.T) {
	r := prepare(t).withoutDrafts().attach()
	r.ann.Say("hold")
	r.ann.SeeButton("holding", "Stop")
	r.ann.Say("/pwd") // so that the outcome cannot take the progress's place
	r.ann.See("scratch folder")
	r.Hub.Close()
	for _, m := range r.ann.Messages() {
		same(t, "the buttons of "+m.Text, m.Buttons, []tg.Button{})
	}
}
