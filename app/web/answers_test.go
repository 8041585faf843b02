package web

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
)

// saying is an agent that gives one answer to everything.
func saying(answer string) script {
	return func(_ context.Context, host agent.Host, _ agent.Prompt) error {
		host.Emit(event.Text{Delta: answer})
		return nil
	}
}

func copyFromALongList(t *testing.T, b *browser.Browser) {
	code := func(item, lines int) (text string) {
		for line := range lines {
			text += fmt.Sprintf("  item %d, line %d, # which is *not* Markdown\n", item, line)
		}
		return text
	}
	sizes, answer := []int{45, 45, 45, 45, 45, 45, 45, 45, 500, 45}, ""
	for item, lines := range sizes {
		answer += "1. Step:\n\n   " + strings.ReplaceAll("```\n"+code(item, lines)+"```", "\n", "\n   ") + "\n\n"
	}
	tab := b.Open(newRig(t, saying(answer)).server.URL(""))
	tab.Say("go")
	tab.See("[data-state=completed]", "")
	same(t, "numbers", tab.Eval(`() => [...document.querySelectorAll(".markdown li:not(.continues)")].map(li => li.parentNode.start + [...li.parentNode.children].indexOf(li)).join()`), "1,2,3,4,5,6,7,8,9,10")
	for _, item := range []int{9, 8, 7, 6} { // the windows end among these
		tab.Click(".copy", "") // the last that is left
		tab.See(".copy", "Copied")
		same(t, fmt.Sprint("block ", item), tab.Clipboard()+"\n", code(item, sizes[item]))
		tab.Eval(`() => [...document.querySelectorAll(".copy")].at(-1).remove()`)
	}
}

func copyWhileStreaming(t *testing.T, b *browser.Browser) {
	more := make(chan string)
	r := newRig(t, func(ctx context.Context, host agent.Host, _ agent.Prompt) error {
		host.Emit(event.Text{Delta: strings.Repeat("Before.\n\n", 40) + "- Run:\n  ```go\n  one := 1\n"})
		for {
			select {
			case line := <-more:
				host.Emit(event.Text{Delta: line})
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	tab := b.Open(r.server.URL(""))
	tab.Say("go")
	tab.ClickSlowly(".copy", "", func() {
		more <- "  two := 2\n\n\n\n  three := 3\n"
		tab.See(".code", "three")
	})
	tab.See(".copy", "Copied")
	same(t, "the copy", tab.Clipboard(), "one := 1\ntwo := 2\n\n\n\nthree := 3")
}

func fileLinks(t *testing.T, b *browser.Browser) {
	r := newRig(t, saying("[here](notes.txt) and [missing](other/notes.txt)\n\n"+strings.Repeat("More.\n\n", 80)))
	tab := b.Open(r.server.URL(""))
	tab.Say("go")
	tab.See("[data-state=completed]", "")
	need.Must(t, os.WriteFile(filepath.Join(r.files("workspace")[0], "notes.txt"), []byte("the root's"), 0o600))
	tab.Click(".link", "missing")
	tab.See("#banner", "There is no file other/notes.txt")
	tab.Click(".link", "here")
	same(t, "the download", string(b.Downloaded("notes.txt")), "the root's")
	tab.See(".file", "notes.txt")
	same(t, "the link is still in view", tab.InView(".link"), true)

	// After a move, a link still leads to the file that the answer meant.
	shop, blog := r.project("shop"), r.project("blog")
	for _, dir := range []string{shop, blog} {
		need.Must(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte(dir), 0o600))
	}
	for _, text := range []string{"/cd " + shop, "again", "/cd " + blog} {
		tab.Say(text)
		tab.See("[data-state=completed] .prompt", text)
	}
	tab.Click(".link", "here")
	need.Has(t, tab.See(".card", "outside this chat's folders"), filepath.Join(shop, "notes.txt"))
	tab.Click(".card .allow", "")
	same(t, "the download after a move", string(b.Downloaded("notes.txt")), shop)
}

func codeAndTables(t *testing.T, b *browser.Browser) {
	prose := "Runs the handler again, with a pause that doubles each time."
	answer := "Use `retry`:\n\n```go\n// retry gives up after three tries.\nfunc retry(try func() error) (err error) {\n\tfor i := range 3 {\n" +
		"\t\tif err = try(); err == nil || errors.Is(err, context.Canceled) {\n\t\t\treturn fmt.Errorf(\"try %d: %w\", i, err)\n\t\t}\n\t}\n}\n```\n\n" +
		"|Name|Type|Default|Since|Meaning|\n|-|-|-|-|-|\n|`retry.maximumAttempts`|`time.Duration`|`1500ms`|1.2.37|" + prose + "|"
	tab := b.Open(newRig(t, saying(answer)).server.URL(""))
	tab.Say("How do I retry?")
	tab.See("[data-state=completed] .code .syntax-keyword", "range")
	tab.Survey("answer", nil)
	tab.Look(390, 800, "light")
	same(t, "lines of code", tab.Eval(`() => { const pre = document.querySelector(".code pre"); return [pre.scrollWidth > pre.clientWidth, pre.clientHeight < 9.5 * 20.15] }`), "[true true]")
	same(t, "the prose has room", tab.Eval(`() => document.querySelector("td:last-child").clientWidth >= 200`), true)
}

func messageDuringATurn(t *testing.T, b *browser.Browser) {
	proceed := make(chan struct{})
	r := newRig(t, func(ctx context.Context, host agent.Host, _ agent.Prompt) error {
		host.Emit(event.ToolCall{ID: "1", Kind: event.StepRead, Path: "cart.go"})
		host.Emit(event.ToolResult{ID: "1"})
		select {
		case <-proceed:
		case <-ctx.Done():
		}
		host.Emit(event.ToolCall{ID: "2", Kind: event.StepEdit, Path: "cart.go", Added: 4, Removed: 1})
		host.Emit(event.ToolResult{ID: "2"})
		host.Emit(event.Text{Delta: "Done, in cents."})
		return nil
	})
	tab := b.Open(r.server.URL(""))
	tab.Say("Fix the total")
	tab.See(".tool", "cart.go")
	tab.Say("Use cents")
	tab.See("[data-state=completed]", "Use cents")
	close(proceed)
	for range 2 {
		text := tab.See("#turns > [data-state=completed]", "Done, in cents.")
		if !regexp.MustCompile(`Readcart.go.*Use cents.*Editcart.go \+4 −1.*Done`).MatchString(text) {
			t.Errorf("the turn reads %q", text)
		}
		tab.Survey("steering", nil)
		tab.Reload()
	}
}

func lingeringState(t *testing.T, b *browser.Browser) {
	proceed := make(chan struct{})
	r := newRig(t, func(ctx context.Context, host agent.Host, p agent.Prompt) error {
		if strings.Contains(p.Text, "first") {
			<-ctx.Done()
		} else if strings.Contains(p.Text, "third") {
			select {
			case <-proceed:
			case <-ctx.Done():
			}
		}
		host.Emit(event.Text{Delta: "Done."})
		return ctx.Err()
	})
	project := r.project("shop")
	tab := b.Open(r.server.URL(""))
	tab.Say("/cd " + project)
	tab.Say("first")
	tab.See("[data-state=working]", "first")
	tab.Say("/queue second")
	tab.See("[data-state=waiting] .outcome", "Waiting in line")
	tab.Click("#stop", "")
	tab.See("[data-state=cancelled]", "second")
	same(t, "how often each turn says so", strings.Count(tab.See("#turns", ""), "Stopped"), 2)
	tab.Gone(".turn", "Waiting in line")
	tab.Say("third")
	tab.See("[data-state=working]", "third")
	tab.Say("/queue fourth")
	tab.See("[data-state=waiting] .outcome", "Waiting in line")
	close(proceed)
	need.Has(t, tab.See("[data-state=completed]", "fourth"), "Done.")
	tab.Gone(".turn", "Waiting in line")

	r.stop()
	tab.See("#offline", "")
	tab.Click("#views a", "Audit")
	tab.See("#view", "did not answer")
	tab.Click("#all-modes .manual", "")
	tab.See("#banner", "did not answer")
	r.open()
	r.server.Resume("127.0.0.1", 0)
	tab.See("#view", "Nothing has been decided")
	tab.Gone("#banner", "")
	tab.Click("#chats a", "first")
	tab.See("#subtitle", "Script · shop")

	tab.Go("about:blank")
	need.Until(t, "the tab is forgotten", func() bool { _, err := os.Stat(r.server.tabs.file); return err != nil })
	r.stop()
	r.open()
	r.server.Resume("127.0.0.1", 0)
	same(t, "serving with no tab open", r.server.Serving(), false)
}
