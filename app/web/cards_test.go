package web

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

func bash(command string) approval.Request {
	return approval.Request{Kind: approval.Permission, Tool: "Bash", Command: command}
}

func detailsByKeyboard(t *testing.T, b *browser.Browser) {
	r := newRig(t, nil)
	long := strings.Repeat("echo padding\n", 2000)
	r.ask(bash(long + "echo the end"))
	id, answer := r.ask(bash("sudo rm -rf /srv/\u202egnp.exe\r\x1b[2K"))
	r.ask(bash("true"))

	tab := b.Open(r.server.URL("request=" + id))
	same(t, "the focused command", tab.See(".card:focus .command", ""), "sudo rm -rf /srv/<U+202E>gnp.exe<U+000D><U+001B>[2K")
	tab.See(".card:focus .warning", "Careful")
	tab.See(".card [aria-disabled=false]", "Deny")
	tab.Press("Enter Space Tab Tab Enter Tab Enter") // only the last, on Deny, does anything
	same(t, "the verdict", (<-answer).Verdict, approval.Deny)
	same(t, "requests left", len(r.Snapshot().Requests), 2)
	same(t, "the long command", tab.See(".card:focus .command", "padding"), long+"echo the end")

	b.Open(r.server.URL("request="+id)).See("#banner", "That request is over")
}

func questionsAndTrust(t *testing.T, b *browser.Browser) {
	r := newRig(t, nil)
	options := []approval.Option{{Label: "Red", Description: "warm"}, {Label: "Blue", Preview: "+-------+\n| Blue  |\n+-------+"}, {Label: "Green\u200e"}}
	id, answer := r.ask(approval.Request{Kind: approval.Questions, Questions: []approval.Question{
		{Text: "One?", Options: options}, {Text: "Several?", Options: options, Multi: true}, {Text: "Other?", Options: options},
	}})
	tab := b.Open(r.server.URL("request=" + id))
	question := func(n int) string { return fmt.Sprintf(".card fieldset:nth-of-type(%d) ", n) }
	tab.See(question(1)+".preview", "| Blue  |")
	tab.Survey("questions", nil)
	tab.Type(question(1)+"[type=text]", "Teal")
	tab.Click(question(1)+"label", "Blue")
	tab.Click(".card .allow", "Answer")
	tab.See(".problem", "Answer every question")
	tab.Click(question(2)+"label", "Red")
	tab.Type(question(2)+"[type=text]", "Pink")
	tab.Click(question(2)+"label", "Green")
	tab.Click(question(3)+"label", "Red")
	tab.Type(question(3)+"[type=text]", "Mauve")
	same(t, "a text that was not chosen", tab.Eval(`() => document.querySelector(".own [type=text]").value`), "Teal")
	tab.Click(".card .allow", "Answer")
	same(t, "the choices", (<-answer).Choices, [][]string{{"Blue"}, {"Red", "Green\u200e", "Pink"}, {"Mauve"}})

	_, answer = r.ask(approval.Request{Kind: approval.Trust, LocalOnly: true, Paths: []string{"/src/shop", "/src/cloned"}})
	tab.See(".card .deny", "Not now")
	tab.Click(".card label", "/src/cloned")
	tab.Click(".card label", "/src/shop")
	tab.Click(".card .allow", "Trust")
	tab.See(".problem", "at least one folder")
	tab.Click(".card label", "/src/shop")
	tab.Click(".card .allow", "Trust")
	same(t, "the trusted folders", (<-answer).Choices, [][]string{{"/src/shop"}})
}

func doubleClick(t *testing.T, b *browser.Browser) {
	r := newRig(t, nil)
	for _, word := range []string{"one", "two"} {
		r.ask(bash("echo " + word))
	}
	_, last := r.ask(bash("echo three"))
	tab := b.Open(r.server.URL(""))
	tab.See(".command", "echo one")
	// Further clicks come the moment that a card has gone.
	tab.Eval(`() => new MutationObserver(() => cards.querySelectorAll(".card:not([hidden]) :is(.deny, .allow)").forEach(b => b.click())).observe(cards, { childList: true })`)
	tab.Click(".card .allow", "")
	tab.See(".command", "echo two")
	tab.Click(".card .deny", "")
	tab.See(".command", "echo three")
	tab.See(".card [aria-disabled=false]", "Deny")
	tab.ClickAgain() // however late
	tab.Click(".card .allow", "")
	same(t, "the last verdict", (<-last).Verdict, approval.Allow)
}

func cardsInView(t *testing.T, b *browser.Browser) {
	r := newRig(t, nil)
	var folders []string
	for i := range 30 {
		folders = append(folders, fmt.Sprint("/src/project-", i))
	}
	r.ask(approval.Request{Kind: approval.Trust, Paths: folders})
	tab := b.Open(r.server.URL(""))
	inView := func(selector string) func(string) {
		return func(size string) { same(t, selector+" in view at "+size, tab.InView(selector), true) }
	}
	tab.See(".card", "Trust 30 projects")
	tab.Survey("trust", inView(".card-head, .card-foot"))

	change := " \tfor _, item := range cart.Items {\n-\t\ttotal += item.Price\n+\t\ttotal += item.Price * int64(item.Count) // in cents, before any discount\n \t}\n"
	r.ask(approval.Request{Kind: approval.Permission, Tool: "Edit", Diff: "--- cart.go\n+++ cart.go\n" + strings.Repeat("@@ -1,3 +1,3 @@\n"+change, 20)})
	tab.See(".diff .syntax-keyword", "range")
	r.ask(bash("rm -rf ~\n" + strings.Repeat("echo padding\n", 100)))
	tab.See("#requests-title", "3 requests")
	tab.Survey("diff", inView(".card-head, .card-foot, .more"))
	tab.Click(".more", "")
	tab.Gone("#composer", "")
	tab.Eval(`() => document.querySelector(".card:not([hidden]) .card-body").scrollBy(0, 1e6)`)
	tab.Gone(".more", "")
	tab.Click(".card .allow", "")

	tab.See(".command", "rm -rf")
	same(t, "the next card's scroll position", tab.Eval(`() => document.querySelector(".card:not([hidden]) .card-body").scrollTop`), 0)
	tab.Click("#requests-enlarge", "")
	tab.Eval(`() => document.querySelector(".card:not([hidden]) .card-body").scrollBy(0, 1e6)`)
	tab.Survey("danger", inView(".warning, .card-foot"))
	tab.Click("#request-tabs button", "Trust")
	tab.See(".card", "/src/project-0")
	tab.Click("#requests-enlarge", "")
	tab.Click("#views a", "Audit")
	tab.See(".audit li", "Edit")
}

func planWithFeedback(t *testing.T, b *browser.Browser) {
	r := newRig(t, nil)
	_, answer := r.ask(approval.Request{Kind: approval.Plan, Detail: "# The plan\n\n1. Rewrite **it all**\u202e in `cart.go`\n2. Run the tests"})
	tab := b.Open(r.server.URL(""))
	same(t, "the first step", tab.See(".card li:has(strong)", ""), "Rewrite it all<U+202E> in cart.go")
	tab.Type(".card .refusal input", "but keep the API")
	tab.See(".card .allow:disabled", "Accept plan")
	tab.Survey("plan", nil)
	tab.Click(".card .primary.deny", "Ask for changes")
	same(t, "the answer", <-answer, approval.Answer{Verdict: approval.Deny, Reason: "but keep the API", Origin: here()})
}

func otherApprovals(t *testing.T, b *browser.Browser) {
	r := newRig(t, func(ctx context.Context, host agent.Host, _ agent.Prompt) error {
		for _, command := range []string{"go test ./cart", "go test ./checkout"} {
			host.Emit(event.Text{Delta: fmt.Sprint(host.Ask(ctx, bash(command)).Allowed(), " ")})
		}
		return nil
	})
	tab := b.Open(r.server.URL(""))
	tab.Say("Run the tests")
	tab.See(".card .allow", "go test")
	tab.Survey("command", func(size string) { same(t, "the buttons in view at "+size, tab.InView(".card-foot"), true) })
	tab.Click(".card .allow", "go test")
	tab.See("[data-state=completed]", "true true")
}

func removingEndsYolo(t *testing.T, b *browser.Browser) {
	r := newRig(t, func(context.Context, agent.Host, agent.Prompt) error { return nil })
	tab := b.Open(r.server.URL(""))
	tab.Say("hi")
	tab.See("[data-state=completed]", "")
	chat := r.Snapshot().Chats[0].Address
	need.Must(t, r.SetChatMode(chat, approval.Yolo, here()))
	tab.Click("#chats button", "")
	tab.Click("#confirm-yes", "")
	need.Until(t, "the chat has left yolo", func() bool { return fake.ModeOf(r.Hub, chat) == approval.Manual })
}
