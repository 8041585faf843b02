package linco

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

func hasty(c *Config) { c.EarlyReply = time.Millisecond }

func bashRequest(id string) approval.Request {
	return approval.Request{ID: id, Kind: approval.Permission, Tool: "Bash", Command: "touch " + id}
}

func (r *rig) command(text string) (*platform.Turn, channel.Reply) {
	r.t.Helper()
	return r.server.Say("s", text), r.open(true)
}

// timeUp does what the timer does shortly before the platform's limit.
func (r *rig) timeUp(reply channel.Reply) {
	r.account.mu.Lock()
	c := reply.(*typedTurn).carrier
	r.account.mu.Unlock()
	c.endEarly()
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q lacks %q", text, want)
		}
	}
}

func TestAnUnansweredRequestEndsTheReplyAndTheAnswerCarriesTheRest(t *testing.T) {
	r := start(t, hasty)
	first, turn := r.prompt("s")
	turn.Send(event.Text{Delta: "I will run:\n```sh\ntouch"})
	turn.Send(event.Asked{Request: bashRequest("K7")})
	contains(t, first.Wait().Text, "I will run:\n```sh\ntouch\n```\n\n**Waiting for you: K7**", "/allow K7", "will carry the rest")
	r.server.Sync()
	need.Equal(t, len(snapshot(r.host, &r.delivered)), 0, "delivered before its outcome")

	turn.Send(event.Settled{Request: bashRequest("K7"), Answer: approval.Answer{Verdict: approval.Allow}})
	turn.Send(event.ToolCall{ID: "t", Name: "Bash", Input: "touch K7"})
	turn.Send(event.Text{Delta: "Going on. "})
	second, allow := r.command("/allow K7")
	allow.Send(done("Request K7 was approved."))
	turn.Send(event.Text{Delta: "More."})
	need.Equal(t, second.WaitProgress("More."), "Request K7 was approved.\n\nGoing on. More.", "progress")
	turn.Send(done("All done."))
	need.Equal(t, second.Wait().Text, "Request K7 was approved.\n\nAll done.", "the second reply")
	need.Equal(t, len(second.Steps()), 1, "the step that ran between the replies")
	need.Equal(t, len(first.Frames("turn_end")), 1, "ends of the first")
	r.waitDelivered(first)
	r.waitDelivered(second)
}

func TestARequestThatIsStillOpenEndsTheNextReplyToo(t *testing.T) {
	r := start(t)
	first, turn := r.prompt("s")
	turn.Send(event.Asked{Request: bashRequest("K7")})
	r.timeUp(turn)
	first.Wait()
	second, status := r.command("/status")
	status.Send(done("Waiting."))
	contains(t, second.Wait().Text, "Waiting.\n\n**Waiting for you: K7**")
	r.waitDelivered(second)
}

func TestAReplyEndsBeforeThePlatformsLimit(t *testing.T) {
	r := start(t)
	first := r.server.Say("s", "hi")
	m := r.received()
	m.Route = fmt.Appendf(nil, `{"stream":%q,"typed":true,"received":%d}`, first.Stream, time.Now().Add(-replyLife).UnixNano())
	turn := r.account.Open(m.Turn)
	contains(t, first.Wait().Text, "Still working")
	turn.Send(done("First answer."))

	for _, hidden := range []string{"/get a.txt", "/bind --project /p 1"} {
		command := r.server.Command("s", hidden)
		r.open(true).Send(done("hidden"))
		need.Equal(t, command.Wait().Text, "hidden", "a reply that nobody sees")
	}
	other, reply := r.prompt("another chat")
	reply.Send(done("Its own."))
	need.Equal(t, other.Wait().Text, "Its own.", "another chat's reply")

	second, next := r.prompt("s")
	second.WaitProgress("First answer.")
	next.Send(done("Second answer."))
	need.Equal(t, second.Wait().Text, "First answer.\n\nSecond answer.", "the next reply")
}

func TestStopEndsTheTurnThatAReplyCarries(t *testing.T) {
	r := start(t)
	first, turn := r.prompt("s")
	r.timeUp(turn)
	second, _ := r.prompt("s")
	second.Stop()
	r.server.Sync()
	need.Equal(t, snapshot(r.host, &r.stops), []string{"s/" + second.ID, "s/" + first.ID}, "stops")
}

func TestAnOutcomeStillWaitsAfterARestart(t *testing.T) {
	r := start(t)
	first, turn := r.prompt("s")
	r.timeUp(turn)
	saved := snapshot(r.host, &r.rerouted)[0]

	again := prepare(t)
	saved.Late = true
	again.account.Open(saved).Send(event.End{Reason: event.Failed, Text: "Cut short."})
	second, last := again.run().command("/last")
	last.Send(done("Cut short."))
	need.Equal(t, second.Wait().Text, "Cut short.", "the next reply")
	again.waitDelivered(first)
}

func TestEveryOutcomeIsShownOnceWhereverRepliesEnd(t *testing.T) {
	r := start(t)
	random := rand.New(rand.NewPCG(1, 2))
	var sent []*platform.Turn
	var running []channel.Reply
	ended := 0
	end := func(i int) {
		running[i].Send(done(fmt.Sprintf("<%d>", ended)))
		running, ended = slices.Delete(running, i, i+1), ended+1
	}
	for range 60 {
		turn, reply := r.server.Say("s", "hi"), r.open(random.IntN(2) == 0)
		sent, running = append(sent, turn), append(running, reply)
		for len(running) > 0 && random.IntN(2) == 0 {
			end(random.IntN(len(running)))
		}
		r.timeUp(reply)
		turn.Wait()
		if len(running) > 0 && random.IntN(2) == 0 {
			end(random.IntN(len(running)))
		}
	}
	turn, reply := r.prompt("s")
	for sent, running = append(sent, turn), append(running, reply); len(running) > 0; {
		end(0)
	}
	var shown strings.Builder
	for _, turn := range sent {
		shown.WriteString(turn.Wait().Text)
		r.waitDelivered(turn)
		need.Equal(t, len(turn.Frames("turn_end")), 1, "ends")
	}
	for i := range ended {
		need.Equal(t, strings.Count(shown.String(), fmt.Sprintf("<%d>", i)), 1, fmt.Sprint("outcome ", i))
	}
}
