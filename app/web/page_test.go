package web

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

func TestInChromium(t *testing.T) {
	chromium := browser.Start(t)
	for _, story := range []struct {
		name string
		run  func(*testing.T, *browser.Browser)
	}{
		{"approving writes the file and denying does not", approveAndDeny},
		{"a reload, a second tab and a restart lose nothing", loseNothing},
		{"hostile text stays text", hostileText},
		{"files go in and come out", filesBothWays},
		{"a spent link explains itself", spentLink},
		{"modes, stop and chats on a phone", controlsOnAPhone},
		{"a view has its own API", addedView},
		{"a megabyte arrives whole", longAnswer},
		{"details shows the whole request, by keyboard", detailsByKeyboard},
		{"questions, plans and trust", questionsAndTrust},
		{"an agent that does not ask, and no agent, are named", caveats},
		{"a double click answers one request", doubleClick},
		{"a card's warning and buttons stay in view", cardsInView},
		{"a plan is drawn, and words beside it are not dropped", planWithFeedback},
		{"a request's other ways to approve are buttons", otherApprovals},
		{"a folder can be trusted after not now", trustAfterNotNow},
		{"removing a chat ends its yolo", removingEndsYolo},
		{"code in a long list is copied whole", copyFromALongList},
		{"code is copied while it streams", copyWhileStreaming},
		{"a file link fetches that file and stays in view", fileLinks},
		{"code is coloured, and wide things scroll", codeAndTables},
		{"each chat keeps its draft and its files", draftsAndAttachments},
		{"commands and projects are offered", commandsAndProjects},
		{"what is over goes away, and a tab outlives a restart", lingeringState},
		{"the overview and the audit", overview},
		{"a turn is begun, approved, stopped and looked up by keyboard", byKeyboard},
		{"the overview reaches the oldest chat", olderChats},
		{"a message during a turn stands where it came", messageDuringATurn},
	} {
		t.Run(story.name, func(t *testing.T) { story.run(t, chromium.Fresh(t)) })
	}
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s = %.300q, want %.300q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func approveAndDeny(t *testing.T, b *browser.Browser) {
	r := newRig(t, nil)
	tab := b.Open(r.server.URL(""))
	tab.Say("the first note")
	tab.See(".diff .added", "+the first note")
	tab.Click(".card .deny", "")
	tab.See("[data-state=completed]", "I wrote nothing")
	same(t, "notes", len(r.files("workspace/note*")), 0)

	tab.Say("the second\nnote")
	tab.Click(".card .primary", "Approve")
	tab.See("[data-state=completed] .request", "approved")
	tab.Click(".markdown .link", "note-1.md")
	same(t, "the note", string(b.Downloaded("note-1.md")), "# Note from the demo\n\nthe second\nnote\n")
	same(t, "the address", tab.Eval(`() => location.search + document.cookie`), "")
}

func loseNothing(t *testing.T, b *browser.Browser) {
	proceed := make(chan struct{})
	r := newRig(t, func(ctx context.Context, host agent.Host, _ agent.Prompt) error {
		host.Emit(event.Thinking{Delta: "Let me see."})
		host.Emit(event.ToolCall{ID: "1", Name: "Bash", Kind: event.StepCommand, Input: "ls"})
		host.Emit(event.ToolResult{ID: "1", Output: "go.mod"})
		host.Emit(event.Text{Delta: "First **ha"})
		select {
		case <-proceed:
		case <-ctx.Done():
		}
		host.Emit(event.Text{Delta: "lf**, second half."})
		return nil
	})
	first := b.Open(r.server.URL(""))
	first.Say("go")
	first.See(".open .markdown", "First **ha")
	first.Type("#text", "/pw")
	first.Reload()
	first.See(".open .markdown", "First **ha")
	same(t, "the draft", first.Eval(`() => document.getElementById("text").value`), "/pw")
	second := b.Open(r.server.Address())
	second.See(".open .markdown", "First **ha")
	close(proceed)
	const whole = "YougoReplyThinkingLet me see.Runlslsgo.modFirst half, second half."
	same(t, "the first tab", first.See("[data-state=completed]", ""), whole)
	same(t, "the second tab", second.See("[data-state=completed]", ""), whole)

	port := r.port()
	r.stop()
	second.See("#offline", "Not connected")
	second.Type("#text", "d") // the tabs share the draft
	second.Press("Enter")
	second.See("#banner", "did not answer")
	r.start(port)
	second.Gone("#offline", "")
	second.Press("Enter")
	second.See("[data-state=completed]", "/pwd")
	first.Reload()
	same(t, "after a restart", first.See("[data-state=completed]", "half"), whole)
}

func hostileText(t *testing.T, b *browser.Browser) {
	var hits atomic.Int32
	trap := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) }))
	defer trap.Close()
	html := `<img src="` + trap.URL + `" onerror="window.ran=1"><script>window.ran=1</script>`
	r := newRig(t, func(ctx context.Context, host agent.Host, _ agent.Prompt) error {
		host.Emit(event.Thinking{Delta: html})
		host.Emit(event.ToolCall{ID: "1", Name: html, Input: html})
		host.Emit(event.ToolResult{ID: "1", Output: html})
		host.Emit(event.Notice{Text: html})
		host.Emit(event.Text{Delta: html + "\n\ninline " + html + "\n\n![picture](" + trap.URL + ") [a](javascript:window.ran=1) " +
			"[b](JaVa&#9;Script:window.ran=1) [c](data:text/html,x) [d](//127.0.0.1/x) <javascript:window.ran=1>\n\n```" + html + "\n```"})
		host.Ask(ctx, approval.Request{Kind: approval.Permission, Tool: html, Command: html, Detail: html, Diff: "+" + html, Paths: []string{html}, Dangers: []string{html}})
		return nil
	})
	tab := b.Open(r.server.URL(""))
	tab.Say(html)
	same(t, "the command", tab.See(".command", ""), html)
	same(t, "the paragraph", tab.See(".markdown p", "inline"), "inline "+html)
	same(t, "foreign elements", tab.Eval(`() => document.querySelectorAll(":is(#turns, #cards, #chats, header) :is(img, script, iframe)").length`), 0)
	same(t, "links", tab.Eval(`() => [...document.querySelectorAll(".markdown a")].map(a => a.href).filter(to => !to.startsWith("http://127.0.0.1:")).join()`), "")
	tab.Click(".card .deny", "")
	tab.See("[data-state=completed]", "Image: picture")
	same(t, "a script ran", tab.Eval(`() => "ran" in window`), false)
	same(t, "requests to the trap", hits.Load(), 0)
}

func filesBothWays(t *testing.T, b *browser.Browser) {
	r := newRig(t, func(_ context.Context, host agent.Host, _ agent.Prompt) error {
		host.Emit(event.Text{Delta: "Got them."})
		return nil
	})
	content := append([]byte("<script>window.ran=1</script>\r\n\xff"), make([]byte, 3<<20)...)
	picked := filepath.Join(t.TempDir(), "報告 1.html")
	need.Must(t, os.WriteFile(picked, content, 0o600))
	tab := b.Open(r.server.URL(""))
	tab.See("#agents", "Script")
	tab.Choose("#picker", picked)
	tab.Eval(`() => {
		const holding = (name, size) => { const data = new DataTransfer(); data.items.add(new File([new Uint8Array(size)], name)); return data };
		document.getElementById("text").dispatchEvent(new ClipboardEvent("paste", { clipboardData: holding("pasted.txt", 1) }));
		for (const [name, size] of [["dropped.txt", 2], ["huge.txt", 51 << 20]]) document.dispatchEvent(new DragEvent("drop", { dataTransfer: holding(name, size) }));
	}`)
	tab.See("#banner", "huge.txt is over the limit of 50 MiB")
	tab.Say("three files")
	tab.See("[data-state=completed]", "Got them.")
	same(t, "attachments", len(r.files("attachments/*")), 3)

	saved := r.files("attachments/*.html")[0]
	tab.Say("/get " + saved)
	if !bytes.Equal(b.Downloaded(filepath.Base(saved)), content) {
		t.Error("the download differs from the upload")
	}
	tab.Click(".file button", "") // no longer held, so it is asked for again
	same(t, "the second download", len(b.Downloaded(filepath.Base(saved))), len(content))
	same(t, "a script ran", tab.Eval(`() => "ran" in window`), false)
}

func spentLink(t *testing.T, b *browser.Browser) {
	r := newRig(t, nil)
	link := r.server.URL("")
	tab := b.Open(r.server.Address())
	tab.See("#locked", "Open this page from linco-tray")
	tab.Go(strings.Replace(link, "?", "", 1))
	tab.See("#connection", "Connected")
	b.Open(link).See("#connection", "Connected")
	b.Fresh(t).Open(link).See("#locked", "already used")
	tab.Eval(`() => localStorage.clear()`)
	tab.Reload()
	tab.See("#locked", "Open test page")
}

func controlsOnAPhone(t *testing.T, b *browser.Browser) {
	r := newRig(t, func(ctx context.Context, host agent.Host, _ agent.Prompt) error {
		host.Emit(event.Text{Delta: strings.Repeat("wide", 100) + "\n\n" + strings.Repeat("|column", 20) + "\n" + strings.Repeat("|-", 20)})
		<-ctx.Done()
		return ctx.Err()
	})
	tab := b.Open(r.server.URL(""))
	tab.Look(360, 640, "dark")
	tab.Say("work for ever")
	tab.See("table", "column")
	same(t, "sideways scrolling", tab.Eval(`() => [document.documentElement, scroller].some(e => e.scrollWidth > e.clientWidth)`), false)
	tab.Click("#stop", "")
	tab.See("[data-state=cancelled]", "Stopped")
	tab.Gone("#stop", "")

	tab.Click("#chat-modes .yolo", "")
	tab.Click("#confirm-no", "")
	same(t, "the mode after cancelling", r.Snapshot().Chats[0].Mode, approval.Manual)
	tab.Click("#chat-modes .yolo", "")
	tab.Click("#confirm-yes", "")
	tab.See("#chat-modes [aria-pressed=true]", "Yolo")
	same(t, "the mode of new chats", r.Snapshot().Mode, approval.Manual)
	tab.Click("#side-open", "")
	tab.Click("#all-modes .auto", "")
	tab.See("#chat-modes [aria-pressed=true]", "Auto")

	tab.Click("#new-chat", "")
	tab.Click("#agents label", "Demo")
	tab.Say("/approve")
	tab.See("#subtitle", "Demo")
	tab.Gone(".prompt", "work for ever")
	tab.Click("#side-open", "")
	tab.Click("#chats [aria-current=true] + button", "")
	tab.Click("#confirm-yes", "")
	tab.Gone("#chats a", "/approve")
	tab.Click("#chats a", "work for ever")
	tab.See("[data-state=cancelled]", "Stopped")
}

func addedView(t *testing.T, b *browser.Browser) {
	r := newRig(t, nil, View{
		Name: "greet", Label: "Greet…",
		Module: []byte(`import { call } from "/static/api.js"; export default async (into) => into.append(await call("/api/views/greet/say", { to: "you" }));`),
		API: JSON(func(r *http.Request, in struct{ To string }) (any, error) {
			return r.URL.Path + " hello to " + in.To, nil
		}),
	})
	b.Open(r.server.URL("view=greet")).See("#view", "/say hello to you")
	status, _, _ := r.send("POST", "/api/views/greet/say", "{}")
	same(t, "the status for a stranger", status, http.StatusUnauthorized)
}

func longAnswer(t *testing.T, b *browser.Browser) {
	const pieces = 5000
	words := strings.Repeat("word ", 40)
	r := newRig(t, func(_ context.Context, host agent.Host, _ agent.Prompt) error {
		for i := range pieces {
			if i == pieces/2 {
				host.Emit(event.Text{Delta: "```\n"})
			}
			host.Emit(event.Text{Delta: fmt.Sprintf("%s**%d**\n\n", words, i)})
		}
		return nil
	})
	tab := b.Open(r.server.URL(""))
	tab.Say("go on")
	tab.Until("the turn ends", `() => !!document.querySelector("[data-state=completed]")`)
	same(t, "words", tab.Eval(`() => document.querySelector(".markdown").textContent.split("word").length - 1`), pieces*40)
	same(t, "bold numbers", tab.Eval(`() => document.querySelectorAll(".markdown strong").length`), pieces/2)
	tab.Until("the end is in view", `() => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 30`)
}

type unasking struct{ script }

func (unasking) Info() agent.Info {
	return agent.Info{Name: "script", Label: "Script", Unasked: "edits files"}
}

func caveats(t *testing.T, b *browser.Browser) {
	r := newRig(t, nil)
	b.Open(r.server.URL("")).See("#no-agent", "Install one")

	r.stop()
	r.agents = []agent.Agent{&unasking{func(context.Context, agent.Host, agent.Prompt) error { return nil }}}
	r.start(0)
	tab := b.Open(r.server.URL(""))
	tab.See("#agents", "Script")
	tab.Gone("#no-agent", "")
	tab.Say("hello")
	tab.See("#unasked", "Script edits files without asking")
	tab.See(".turn:not(.open)", "without saying anything")
	need.Equal(t, strings.Count(tab.See("#main", ""), "without asking"), 1)
	tab.Say("/approve auto")
	tab.See("#unasked", "Auto, no sandbox. Script runs its commands where")
}
