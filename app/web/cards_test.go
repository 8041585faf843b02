package web

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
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
	same(t, "the long command", tab.See(".command", "padding"), long+"echo the end")
	tab.Press("Enter Space Tab Tab Enter") // only the last, on Deny, does anything
	same(t, "the verdict", (<-answer).Verdict, approval.Deny)
	same(t, "requests left", len(r.Snapshot().Requests), 2)

	b.Open(r.server.URL("request="+id)).See("#banner", "That request is over")
}

func questionsAndTrust(t *testing.T, b *browser.Browser) {
	r := newRig(t, nil)
	options := []approval.Option{{Label: "Red", Description: "warm"}, {Label: "Blue"}, {Label: "Green\u200e"}}
	id, answer := r.ask(approval.Request{Kind: approval.Questions, Questions: []approval.Question{
		{Text: "One?", Options: options}, {Text: "Several?", Options: options, Multi: true}, {Text: "Other?", Options: options},
	}})
	tab := b.Open(r.server.URL("request=" + id))
	question := func(n int) string { return fmt.Sprintf(".card fieldset:nth-of-type(%d) ", n) }
	tab.Click(question(1)+"label", "Red")
	tab.Click(question(1)+"label", "Blue")
	tab.Click(".card .allow", "Answer")
	tab.See(".problem", "Answer every question")
	tab.Click(question(2)+"label", "Red")
	tab.Click(question(2)+"label", "Green")
	tab.Click(question(3)+"label", "Red")
	tab.Type(question(3)+"[type=text]", "Mauve")
	tab.Click(".card .allow", "Answer")
	same(t, "the choices", (<-answer).Choices, [][]string{{"Blue"}, {"Red", "Green\u200e"}, {"Mauve"}})

	_, answer = r.ask(approval.Request{Kind: approval.Plan, Detail: "1. Rewrite it all"})
	tab.See(".detail", "1. Rewrite it all")
	tab.Type(".card .actions input", "too much")
	tab.Click(".card .deny", "Reject")
	same(t, "the answer", <-answer, approval.Answer{Verdict: approval.Deny, Reason: "too much", Origin: here()})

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
	r.ask(bash("echo one"))
	id, answer := r.ask(bash("echo two"))
	tab := b.Open(r.server.URL(""))
	tab.See(".command", "echo two")
	// The second click comes the moment that the first card has gone.
	tab.Eval(`() => new MutationObserver(() => document.querySelector(".allow")?.click()).observe(cards, { childList: true })`)
	tab.Click(".card:first-child .allow", "")
	tab.Gone(".command", "echo one")
	tab.Click("#request-"+id+" .deny", "")
	same(t, "the second verdict", (<-answer).Verdict, approval.Deny)
}

func TestRemovingAChatEndsItsYolo(t *testing.T) {
	b := browser.Start(t)
	r := newRig(t, func(context.Context, agent.Host, agent.Prompt) error { return nil })
	tab := b.Open(r.server.URL(""))
	tab.Say("hi")
	tab.See("[data-state=completed]", "")
	chat := r.Snapshot().Chats[0].Address
	need.Must(t, r.SetChatMode(chat, approval.Yolo, here()))
	tab.Click("#chats button", "")
	tab.Click("#confirm-yes", "")
	need.Until(t, "the chat has left yolo", func() bool { return r.ChatMode(chat) == approval.Manual })
}
