package messenger

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

var (
	narrow    = Traits{Text: render.Limit{Size: 2000}, ButtonRows: 5, ButtonsPerRow: 5, Prefix: '!'}
	reactions = Traits{Text: render.Limit{Size: 4000}}
)

func TestMessagesKeepWithinANarrowServicesLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stars := strings.Repeat("2 * 3 ", 1500)
		question := approval.Question{Text: stars}
		for i := range 40 {
			question.Options = append(question.Options, approval.Option{Label: fmt.Sprint("option ", i)})
		}
		r := newRig(t, narrow, func(ctx context.Context, s *fake.Session, _ agent.Prompt) {
			s.Emit(event.Text{Delta: stars})
			answer := s.Ask(ctx, approval.Request{Kind: approval.Questions, Questions: []approval.Question{question}})
			s.Emit(event.Text{Delta: "chose " + answer.Choices[0][0]})
		})
		r.say(ann, "go")
		card := r.see("The file above has all of it")
		buttons := slices.Concat(card.Buttons...)
		need.Equal(t, buttons[len(buttons)-1].Label, "Deny")
		r.in.Press(Press{Place: ann, ID: r.id(), Message: card.id, Data: buttons[19].Data})
		r.see("chose option 19")
	})
}

func TestCommandsTakeTheServicesPrefix(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, narrow, nil)
		r.say(ann, "!help")
		r.see("!status")
		r.say(ann, "!!! GET /status fails")
		r.see("echo: !!! GET /status fails")
		r.say(ann, "!start")
		r.see("!use another agent, and !help lists")
	})
}

func TestReactionsStandInForButtons(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, reactions, nil)
		r.say(ann, "run make")
		card := r.see("👍 Approve")
		need.Has(t, card.Text.Plain, "Reply /allow ")
		r.react(Place{Chat: ann.Chat, User: "@ann:example.org another key"}, card, "👍")
		r.react(ann, card, "🎉")
		need.Equal(t, len(r.Hub.Snapshot().Requests), 1)
		r.react(ann, card, "👍🏽")
		r.see("ran make")
		need.Equal(t, strings.Contains(r.see("Approved.").Text.Plain, "👍"), false)
	})
}

func TestAReplyThatIsOnlyAnEmojiOfTheLegendIsThatReaction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, reactions, nil)
		r.say(ann, "run make")
		r.in.ReceiveOrReact(Incoming{Place: ann, ID: r.id(), ReplyTo: r.see("👍 Approve").id, Text: "👍 but not yet"})
		r.see("Denied")
		r.say(ann, "run lint")
		r.in.ReceiveOrReact(Incoming{Place: ann, ID: r.id(), ReplyTo: r.see("👍 Approve").id, Text: "👍🏽 "})
		r.see("ran lint")
	})
}

func TestAGroupThatOthersReadNeedsTheOwnersLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, narrow, nil)
		r.say(Place{Chat: "other", User: ann.User}, "one")
		r.see("Nothing was done for your message in a group. Others can read it.")
		r.say(Place{Chat: allowed.Chat, User: "stranger"}, "two")
		r.say(allowed, "three")
		r.see("echo: three")
		need.Equal(t, r.Agent.Prompts(), []string{"three"})
	})
}

func TestRoutesWithNumericIDsStillOpen(t *testing.T) {
	want := route{Place: Place{Chat: "-1001234567890123", Thread: "5", User: "4201"}, Message: "7", Command: "model", Progress: "8"}
	need.Equal(t, decodeRoute([]byte(`{"chat":-1001234567890123,"topic":5,"user":4201,"message":7,"command":"model","progress":8}`)), want)
	need.Equal(t, decodeRoute(want.encode()), want)
}
