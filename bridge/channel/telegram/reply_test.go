package telegram

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	tg "linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/event"
)

func TestAReplyStreamsByEditingWithinTheLimits(t *testing.T) {
	for name, group := range map[string]bool{"private": false, "group": true} {
		t.Run(name, func(t *testing.T) {
			enough := make(chan struct{})
			r := prepare(t).play(func(ctx context.Context, s *fake.Session, _ agent.Prompt) {
				s.Emit(event.ToolCall{ID: "1", Name: "Bash", Input: "go test\n./..."})
				for i := 0; messenger.Sleep(ctx, time.Millisecond); i++ {
					select {
					case <-enough:
						s.Emit(event.ToolResult{ID: "1"})
						s.Emit(event.Text{Delta: "**Done**: see https://a.example"})
						return
					default:
						s.Emit(event.Text{Delta: fmt.Sprintf("`word` %d 😀\n", i)})
					}
				}
			}).attach()
			in := r.ann
			if group {
				in = r.server.Group(tg.Ann)
			}
			in.Say("go")
			live := in.Wait("many edits", func(m tg.Message) bool { return m.Edits > 22 })
			need.Has(t, live.Text, "Bash go test ./...")
			close(enough)
			final := in.See("Done: see")
			need.Until(t, "the progress is gone", func() bool { return len(in.Messages()) == 1 })
			same(t, "bold", final.Marked("bold"), []string{"Done"})
			same(t, "silent progress, a sounding answer, a preview", []bool{live.Silent, final.Silent, final.Preview || live.Preview}, []bool{true, false, false})
		})
	}
}

func TestRetryAfterHoldsUpTheWholeChat(t *testing.T) {
	r := newRig(t)
	const after = 10
	var refusedAt atomic.Pointer[time.Time]
	r.server.Before(func(c tg.Call) *tg.Fault {
		if c.Method == "sendMessage" && refusedAt.CompareAndSwap(nil, &c.At) {
			return &tg.Fault{Code: 429, Description: "Too Many Requests: retry after 10", RetryAfter: after}
		}
		return nil
	})
	r.ann.Say("/pwd")
	need.Until(t, "the channel has heard", func() bool { return strings.Contains(r.log.String(), "retry after") })
	r.ann.Say("run make")
	r.ann.SeeButton("make", "Approve")
	r.ann.See("scratch folder")
	for _, c := range r.server.Calls("sendMessage")[1:] {
		if waited := c.At.Sub(*refusedAt.Load()); waited < after*second {
			t.Errorf("%q was sent after only %v", c.Params["text"], waited)
		}
	}
}

func TestLongAnswersAreSplitOrSentAsAFile(t *testing.T) {
	var lines []string
	for i := range 700 {
		lines = append(lines, fmt.Sprintf("\tx[%d] = \"<😀>\"", i))
	}
	code, huge := strings.Join(lines, "\n"), strings.Repeat("A line of prose.\n", 100_000)
	r := prepare(t).play(func(_ context.Context, s *fake.Session, p agent.Prompt) {
		s.Emit(event.Text{Delta: map[string]string{"code": "Here:\n```go\n" + code + "\n```\nThe end.", "huge": huge, "blank": "```\n```"}[p.Text]})
	}).attach()
	r.ann.Say("code")
	r.ann.See("The end.")
	var got []string
	for _, m := range r.ann.Messages() {
		if len(m.Buttons) == 0 {
			got = append(got, m.Marked("pre")...)
		}
	}
	same(t, "pages", len(got), 3)
	same(t, "the code", strings.Join(got, "\n"), code)

	r.ann.Say("huge")
	same(t, "the file is whole", string(r.ann.SeeFile("answer.md")) == huge, true)
	r.ann.Say("blank")
	r.ann.See("```")
}

func TestAnAnswerSurvivesADeletedMessageAndRefusedFormatting(t *testing.T) {
	r := newRig(t)
	r.ann.Say("run make")
	card := r.ann.SeeButton("make", "Approve")
	r.ann.Delete(card)
	r.server.Before(func(c tg.Call) *tg.Fault {
		if strings.Contains(c.Params["entities"], "text_link") {
			return &tg.Fault{Code: 400, Description: "Bad Request: ENTITIES_TOO_LONG"}
		}
		return nil
	})
	r.ann.Press(card, "Deny")
	r.ann.See("Denied.")
	r.ann.Say("[docs](https://a.example)")
	r.ann.See("echo: docs")
}

func TestOutcomesKeepTheirOrder(t *testing.T) {
	r := newRig(t)
	var want, got []string
	for i := range 10 {
		r.ann.Say(fmt.Sprint(i))
		want = append(want, fmt.Sprint("echo: ", i))
	}
	need.Until(t, "only outcomes are left", func() bool {
		got = nil
		for _, m := range r.ann.Messages() {
			got = append(got, m.Text)
		}
		return len(got) == len(want) && !slices.ContainsFunc(r.ann.Messages(), func(m tg.Message) bool { return len(m.Buttons) > 0 })
	})
	same(t, "outcomes", got, want)
}

func TestTheStopButtonStopsItsOwnTurn(t *testing.T) {
	r := prepare(t).withoutDrafts().attach()
	r.ann.Say("hold")
	live := r.ann.SeeButton("holding", "Stop")
	r.ann.Press(live, "Stop")
	r.ann.See("Stopped.")
	r.ann.Say("run make")
	r.ann.SeeButton("make", "Approve")
	need.Has(t, r.server.Toast(r.ann.Press(live, "Stop")), "out of date")
	same(t, "the later turn's request", r.request().Command, "make")
}

func TestARequestUpdatesWhereverItIsSettled(t *testing.T) {
	r := newRig(t)
	for i, c := range []struct {
		settle func(tg.Message)
		shows  string
	}{
		{func(m tg.Message) { r.ann.Press(m, "Approve") }, "Approved."},
		{func(m tg.Message) { r.ann.Press(m, "Deny") }, "Denied."},
		{func(m tg.Message) { r.ann.Press(m, "Approve for") }, "Approved for this chat."},
		{func(tg.Message) { _ = r.Answer(r.request().ID, approval.Deny) }, "Denied at the computer."},
		{func(tg.Message) { r.ann.Say("/allow " + r.request().ID) }, "Approved."},
		{func(m tg.Message) { r.ann.Reply(m, "yes, approve") }, "Denied."},
		{func(tg.Message) { r.ann.Say("/stop") }, "Withdrawn."},
	} {
		command := fmt.Sprint("make <b>", i)
		r.ann.Say("run " + command)
		card := r.ann.SeeButton(command, "Approve")
		same(t, "the command", card.Marked("pre"), []string{command})
		c.settle(card)
		need.Has(t, bare(r.ann, card).Text, c.shows)
		need.Has(t, r.server.Toast(r.ann.Press(card, "Approve")), "nothing was done")
	}
	same(t, "ran", r.Agent.Ran(), []string{"make <b>0", "make <b>2", "make <b>4"})
	same(t, "the origin", r.Audit()[0].Origin, approval.Origin{Via: "telegram"})
}

func TestOnlyTheComputerApprovesWhatIsLocal(t *testing.T) {
	r := newRig(t)
	r.ann.Say("/get " + r.Write(".linco/config.json", "{}"))
	card := r.ann.SeeButton("Only the computer", "Deny")
	same(t, "buttons", len(card.Buttons), 1)
	card.Buttons = []tg.Button{{Text: "Made up", Data: "v:" + r.request().ID + ":allow"}}
	need.Has(t, r.server.Toast(r.ann.Press(card, "Made up")), "still open")
	if err := r.Answer(r.request().ID, approval.Allow); err != nil {
		t.Fatal(err)
	}
	need.Has(t, bare(r.ann, card).Text, "Approved at the computer.")
}

func TestALongRequestCanBeReadWhole(t *testing.T) {
	r := newRig(t)
	request := approval.Request{
		Kind: approval.Permission, Tool: strings.Repeat("😀", 500), Dangers: []string{strings.Repeat("😀", 500)},
		Diff: strings.Repeat("+😀 line\n", 5000) + "+the \u202elast",
	}
	answered := make(chan approval.Answer)
	go func() {
		answered <- r.Hub.AskIn(t.Context(), r.channel.Info().ID, r.channel.Private(decimal(tg.Ann)), request)
	}()
	card := r.ann.SeeButton("The file above has all of it", "Approve")
	if !strings.HasSuffix(string(r.ann.SeeFile("request-")), strings.Repeat("+😀 line\n", 5000)+"+the <U+202E>last") {
		t.Error("the file is not the whole diff")
	}
	r.ann.Press(card, "Approve")
	same(t, "the verdict", (<-answered).Verdict, approval.Allow)
	bare(r.ann, card)
	r.Hub.TellIn(r.channel.Info().ID, r.channel.Private(decimal(tg.Ann)), "news")
	r.ann.See("news")
	same(t, "messages", len(r.ann.Messages()), 3)
}

func TestQuestionsAreAnsweredByButtonsAndReplies(t *testing.T) {
	options := []approval.Option{{Label: "Red"}, {Label: "Green"}, {Label: "Blue"}}
	r := prepare(t).play(func(ctx context.Context, s *fake.Session, _ agent.Prompt) {
		answer := s.Ask(ctx, approval.Request{Kind: approval.Questions, Questions: []approval.Question{
			{Text: "Walls?", Options: options}, {Text: "Doors?", Options: options, Multi: true}, {Text: "Name?"},
		}})
		s.Emit(event.Text{Delta: fmt.Sprint("got ", answer.Choices)})
	}).attach()
	r.ann.Say("paint")
	first := r.ann.SeeButton("1 of 3", "Green")
	r.ann.Press(first, "Green")
	need.Has(t, r.server.Toast(r.ann.Press(first, "Green")), "already answered")
	next := r.ann.SeeButton("2 of 3", "Done")
	need.Has(t, r.server.Toast(r.ann.Press(next, "Done")), "at least one")
	for _, label := range []string{"Red", "Green", "Green", "Blue"} {
		r.ann.Press(next, label)
	}
	r.ann.Press(r.ann.SeeButton("2 of 3", "✓ Blue"), "Done")
	r.ann.Reply(r.ann.SeeButton("3 of 3", "Deny"), "A | B")
	r.ann.See("got [[Green] [Red Blue] [A | B]]")
	need.Has(t, bare(r.ann, first).Text, "Answered. Green, Red, Blue, A | B")

	r.ann.Reply(first, "too late")
	r.ann.See("no longer open")
	same(t, "prompts", r.Agent.Prompts(), []string{"paint"})
}

type modelled struct{ *fake.Agent }

func (modelled) Models(context.Context, string) (agent.Models, error) {
	var models agent.Models
	for i := range 40 {
		models.Models = append(models.Models, agent.Choice{ID: fmt.Sprint(strings.Repeat("long-", 15), i), Label: fmt.Sprint("Model ", i, strings.Repeat("模", 60))})
	}
	return models, nil
}

func TestAPickerClosesHoweverTheChoiceIsMade(t *testing.T) {
	r := prepare(t)
	r.Use(modelled{r.Agent})
	r.Hub.Configure(r.Config)
	r.attach().ann.Say("/model")
	picker := r.ann.SeeButton("", "Model 3")
	r.ann.Press(picker, "Model 3")
	bare(r.ann, picker)
	r.ann.Say("hello")
	r.ann.See("echo: hello")
	same(t, "the model", r.Agent.Sessions()[0].Settings().Model, strings.Repeat("long-", 15)+"3")

	r.ann.Say("/model")
	picker = r.ann.SeeButton("", "✓ Model 3")
	r.ann.Say("/model clear")
	bare(r.ann, picker)

	r.ann.Say("/model")
	picker = r.ann.SeeButton("", "Model 3")
	r.restart()
	need.Has(t, r.server.Toast(r.ann.Press(picker, "Model 4")), "out of date")
	bare(r.ann, picker)
}

func TestASentMessageIsNotRepeatedOverAnOddAnswer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"ok": true, "result": {"date": "today", "link_preview_options": "odd", "message_id": 7}}`)
	}))
	defer server.Close()
	var sent incoming
	err := newAPI(server.URL, tg.Token, second).call(t.Context(), "sendMessage", params{}, &sent)
	same(t, "the error and the id", []any{err, sent.ID}, []any{nil, 7})
}

func TestARequestThatOutlivesItsTurnStillUpdates(t *testing.T) {
	r := prepare(t)
	r.play(func(ctx context.Context, s *fake.Session, _ agent.Prompt) {
		go s.Ask(t.Context(), approval.Request{Kind: approval.Permission, Tool: "Bash", Command: "in the background"})
		<-r.Agent.Release
		s.Emit(event.Text{Delta: "over"})
	}).attach()
	r.ann.Say("go")
	card := r.ann.SeeButton("in the background", "Approve")
	r.Agent.Release <- struct{}{}
	r.ann.See("over")
	if err := r.Answer(r.request().ID, approval.Deny); err != nil {
		t.Fatal(err)
	}
	need.Has(t, bare(r.ann, card).Text, "Denied at the computer.")
}

func TestAKilledTurnsProgressGoesWithItsOutcome(t *testing.T) {
	for name, left := range map[string][]string{"deleted": nil, "too old to delete": {"This turn is over."}} {
		t.Run(name, func(t *testing.T) {
			r := prepare(t).withoutDrafts().play(func(ctx context.Context, _ *fake.Session, _ agent.Prompt) { <-ctx.Done() }).attach()
			r.server.Before(func(c tg.Call) *tg.Fault {
				if c.Method == "deleteMessage" && left != nil {
					return &tg.Fault{Code: 400, Description: "Bad Request: message can't be deleted"}
				}
				return nil
			})
			r.ann.Say("work")
			r.ann.SeeButton("Working…", "Stop")
			need.Until(t, "the progress is on record", func() bool { return strings.Contains(r.journal(), `"progress"`) })
			r.kill()
			r.restart()
			outcome := r.ann.See("stopped before it had finished")
			need.Until(t, "no Stop button is left", func() bool {
				return !slices.ContainsFunc(r.ann.Messages(), func(m tg.Message) bool { return len(m.Buttons) > 0 })
			})
			var texts []string
			for _, m := range r.ann.Messages() {
				texts = append(texts, m.Text)
			}
			same(t, "the chat", texts, append(left, outcome.Text))
		})
	}
}
