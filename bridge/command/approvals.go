package command

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

func describeMode(c *chat.Chat) string {
	switch why := c.NoSandbox(); c.Mode() {
	case approval.Auto:
		if why != "" {
			return "The approval mode is auto, no sandbox: requests are approved at once, unless they look dangerous or name a path outside the project. " + why
		}
		return "The approval mode is auto: commands run in a sandbox without asking, and what would leave it waits for you."
	case approval.Yolo:
		return "The approval mode is yolo: the agent does anything without asking."
	default:
		return "The approval mode is manual: every request waits for you."
	}
}

// recapMode adds what the mode does not cover, and the requests and answers that bear on it.
func recapMode(t *chat.Turn) {
	if c := t.Chat(); c.Mode() != approval.Yolo {
		t.Note(c.Caveat())
	}
	t.Recap()
}

func planApprove(call Call) Plan {
	if call.Text == "" || strings.EqualFold(call.Text, "status") {
		return Plan{Lane: chat.Inline, Run: func(_ context.Context, t *chat.Turn) (string, error) {
			recapMode(t)
			var modes []event.Choice
			for _, mode := range []approval.Mode{approval.Manual, approval.Auto, approval.Yolo} {
				modes = append(modes, event.Choice{Label: string(mode), Value: string(mode), Command: "/approve " + string(mode), Current: mode == call.Chat.Mode()})
			}
			t.Send(event.Choices{Of: "mode", Items: modes})
			return describeMode(call.Chat) + " Change it with `/approve manual`, `auto` or `yolo`.", nil
		}}
	}
	mode, err := approval.ParseMode(render.Shorten(call.Text, 40))
	if err != nil {
		return Fail(fmt.Errorf("%w To approve a request, use `/allow CODE`.", err))
	}
	return Plan{Lane: chat.Inline, Run: func(_ context.Context, t *chat.Turn) (string, error) {
		request, err := t.SetMode(mode)
		recapMode(t)
		if request != nil {
			next := "`/status` will show the answer"
			if t.Channel().Push {
				next = "This chat will be told the answer"
			}
			return fmt.Sprintf("Yolo mode needs consent at the computer, so the mode is still %s. %s. Until then you can go on, or take the request back with `/deny %s`.",
				call.Chat.Mode(), next, request.ID), nil
		}
		return describeMode(call.Chat), err
	}}
}

func planPlan(call Call) Plan {
	plan := planPrompt(chat.Queued)(call)
	if plan.Prompt != nil {
		plan.Prompt.Plan = true
	}
	return plan
}

// withRequest plans a command whose first word is a request's code. It skips the queue, which that request may block.
func withRequest(call Call, run func(t *chat.Turn, r approval.Request, rest string) (string, error)) Plan {
	code, rest := cutWord(call.Text)
	return Plan{Lane: chat.Inline, Run: func(_ context.Context, t *chat.Turn) (string, error) {
		r, err := t.Request(code)
		if err != nil {
			return "", err
		}
		return run(t, r, rest)
	}}
}

func settle(t *chat.Turn, r approval.Request, a approval.Answer, done string) (string, error) {
	if err := t.Answer(r, a); err != nil {
		return "", err
	}
	return fmt.Sprintf("Request %s was %s.", r.ID, done), nil
}

func planAllow(call Call) Plan {
	return withRequest(call, func(t *chat.Turn, r approval.Request, rest string) (string, error) {
		offers := r.Approvals()
		i := slices.IndexFunc(offers, func(o approval.Offer) bool { return strings.EqualFold(o.Word, rest) })
		verdict := offers[max(i, 0)].Verdict
		if i < 0 && !strings.EqualFold(rest, "chat") {
			// "/allow CODE only if the tests pass" is no plain yes.
			return "", fmt.Errorf("Nothing was approved, because an approval takes no conditions. %s", r.HowToAnswer())
		}
		return settle(t, r, approval.Answer{Verdict: verdict}, verdict.Past())
	})
}

func planDeny(call Call) Plan {
	return withRequest(call, func(t *chat.Turn, r approval.Request, reason string) (string, error) {
		done := "denied"
		if reason != "" {
			done = "denied, with your words as the reason"
		}
		return settle(t, r, approval.Answer{Verdict: approval.Deny, Reason: reason}, done)
	})
}

func planAnswer(call Call) Plan {
	return withRequest(call, func(t *chat.Turn, r approval.Request, text string) (string, error) {
		choices, err := approval.ParseChoices(r, text)
		if err != nil {
			return "", err
		}
		return settle(t, r, approval.Answer{Verdict: approval.Allow, Choices: choices}, "answered")
	})
}

func planShow(call Call) Plan {
	return withRequest(call, func(_ *chat.Turn, r approval.Request, _ string) (string, error) {
		return render.Request(r, math.MaxInt), nil
	})
}
