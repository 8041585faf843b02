package telegram

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	tg "linco-tray/app/dev/testkit/telegram"
)

func TestAReplyBringsWhatItRefersTo(t *testing.T) {
	r := newRig(t)
	r.ann.Say("tea\ncoffee")
	first := r.ann.See("echo: tea")
	r.ann.Reply(first, "go on")
	r.ann.See("echo: go on")
	r.ann.Reply(first, "back to this")
	r.ann.See("back to this")
	r.ann.Send(map[string]any{"text": "do this one", "reply_to_message": map[string]any{"message_id": first.ID, "text": first.Text}, "quote": map[string]any{"text": "coffee"}})
	r.ann.See("do this one")
	r.ann.Reply(first, "/pwd")
	r.ann.See("scratch folder")
	same(t, "prompts", r.Agent.Prompts()[1:], []string{"go on", "> echo: tea\n> coffee\n\nback to this", "> coffee\n\ndo this one"})
}

const formattedPaste = `{"blocks": [
	{"type": "heading", "size": 1, "text": "Bug"},
	{"type": "paragraph", "text": ["Run ", {"type": "bold", "text": {"type": "code", "text": "make"}}, ", see ", {"type": "url", "text": "docs", "url": "https://a.example"}]},
	{"type": "pre", "language": "go", "text": "x := 1\ny := 2"},
	{"type": "list", "items": [{"label": "1.", "blocks": [{"type": "paragraph", "text": "one"}]}, {"label": "2.", "has_checkbox": true, "blocks": [{"type": "paragraph", "text": "two"}]}]},
	{"type": "table", "cells": [[{"text": "a", "is_header": true}, {"text": "b"}], [{"text": "1"}, {}]]},
	{"type": "blockquote", "blocks": [{"type": "paragraph", "text": "quoted"}], "credit": "Ann"},
	{"type": "not_invented_yet", "text": ["still ", 5, "read"], "label": 5}
]}`

func TestAFormattedPasteArrivesAsMarkdown(t *testing.T) {
	r := newRig(t)
	r.ann.Send(map[string]any{"rich_message": json.RawMessage(formattedPaste)})
	r.ann.See("still read")
	same(t, "the prompt", r.Agent.Prompts(), []string{
		"# Bug\n\nRun `make`, see [docs](https://a.example)\n\n```go\nx := 1\ny := 2\n```\n\n1. one\n2. [ ] two\n\n| a | b |\n| 1 |  |\n\n> quoted\n> Ann\n\nstill read",
	})
}

func FuzzRich(f *testing.F) {
	f.Add([]byte(formattedPaste))
	f.Fuzz(func(t *testing.T, data []byte) {
		var m incoming
		_ = json.Unmarshal(data, &m.Rich)
		if text, _ := contentOf(&m); len(text) > (len(data)+8)*(len(data)+8) {
			t.Errorf("%d bytes became %d", len(data), len(text))
		}
	})
}

func TestAPasteThatWasSplitAtAnyBreakIsOneTurn(t *testing.T) {
	r := prepare(t)
	parts := []string{strings.Repeat("a", 3905), "/usr/lib" + strings.Repeat("b", 2100), "the end"}
	for _, part := range append(parts, strings.Repeat("c", 4000), "/pwd") {
		r.ann.Send(map[string]any{"text": part, "date": time.Now().Unix()})
	}
	r.attach().ann.See("scratch folder")
	r.ann.See("ccc")
	same(t, "prompts", r.Agent.Prompts(), []string{strings.Join(parts, "\n"), strings.Repeat("c", 4000)})
}

func TestAGroupThatBecomesASupergroupKeepsItsProjectAndItsRequest(t *testing.T) {
	for name, silent := range map[string]bool{"announced": false, "found by an error": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			group := r.server.Group(tg.Ann)
			group.Say("/cd " + r.Project("shop"))
			group.See("The project folder is")
			group.Say("run make")
			group.SeeButton("make", "Approve")
			upgraded := group.Upgrade(silent)
			if silent {
				need.Must(t, r.Answer(r.request().ID, "allow"))
			} else {
				upgraded.Press(upgraded.SeeButton("make", "Approve"), "Approve")
			}
			upgraded.See("ran make")
			r.restart()
			upgraded.Say("/pwd")
			upgraded.See(r.Project("shop"))
			same(t, "chats", len(r.Hub.Snapshot().Chats), 1)
		})
	}
}

func sayLongAgo(in tg.Chat, texts ...string) {
	for _, text := range texts {
		in.Send(map[string]any{"text": text, "date": time.Now().Add(-23 * time.Hour).Unix()})
	}
}

func TestOldMessagesWaitBehindOneQuestion(t *testing.T) {
	r := prepare(t)
	for i := range 299 {
		sayLongAgo(r.ann, fmt.Sprint("run rm -rf data", i))
	}
	sayLongAgo(r.ann, "the last")
	sayLongAgo(r.server.Chat(tg.Stranger), "hello")
	r.attach().server.Sync()
	r.restart()
	r.ann.Say("/pwd")
	r.ann.See("scratch folder")
	question := r.ann.SeeButton("300 messages waited", "Run only the last")
	need.Has(t, question.Text, "rm -rf data298")
	same(t, "prompts", r.Agent.Prompts(), []string{})
	r.ann.Press(question, "Run only the last")
	r.ann.See("echo: the last")
	bare(r.ann, question)
	r.ann.Say("/backlog run")
	r.ann.See("No old message is waiting")
	same(t, "prompts", r.Agent.Prompts(), []string{"the last"})
	same(t, "messages to the stranger", len(r.server.Chat(tg.Stranger).Messages()), 0)
}

func TestOldMessagesRunOneByOneUntilAStop(t *testing.T) {
	r := prepare(t)
	var want []string
	for i := range 15 { // more than a queue holds
		want = append(want, fmt.Sprint("old ", i))
	}
	want = append(want, "hold")
	sayLongAgo(r.ann, append(want, "never")...)
	r.attach().ann.Press(r.ann.SeeButton("17 messages waited", "Run all"), "Run all")
	r.ann.Press(r.ann.SeeButton("holding", "Stop"), "Stop")
	r.ann.Press(r.ann.SeeButton("never", "Drop it"), "Drop it")
	r.ann.See("Dropped.")
	same(t, "prompts", r.Agent.Prompts(), want)
}

func TestAMessagesAgeIsByTelegramsClock(t *testing.T) {
	r, telegramsNow := prepare(t), time.Now().Add(-3*time.Hour)
	behind := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Date", telegramsNow.UTC().Format(http.TimeFormat))
		r.server.ServeHTTP(w, req)
	}))
	t.Cleanup(behind.Close)
	t.Cleanup(r.Hub.Close)
	r.cfg.Login["apiUrl"] = behind.URL
	r.ann.Send(map[string]any{"text": "fresh", "date": telegramsNow.Unix()})
	r.attach().ann.See("echo: fresh")
}
