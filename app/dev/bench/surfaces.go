package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"linco-tray/app/dev/bench/script"
	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/platform"
)

// These scenarios go through the menu, the page and the command line.
func init() {
	registerSizes(scenario{name: "approvals", title: "%d open requests, answered one by one from the menu", order: 230, metrics: []metric{
		inAll("CLI approvals", "ms"), inAll("click to turn's end", "ms"), each("CPU an answer", "ms"),
	}}, 5, approvals)

	registerSizes(scenario{name: "page", title: "%d KB of Markdown into Chromium at 200 KB/s, beside 2,000 transcripts", order: 240, metrics: []metric{
		each("CPU a 100 KB", "ms"), inAll("longest freeze", "ms"), inAll("reload", "ms"), inAll("/project", "ms"), inAll("peak memory", "MiB"),
	}}, 100, page)
}

func approvals(r *run, n int) []float64 {
	if r.subject.desktop == nil {
		r.Fatalf("this needs the tray")
	}
	r.variables = []string{"LINCO_IM_EARLY_REPLY_MS=110000"} // each reply must stay open until its click
	r.start()
	var turns []*platform.Turn
	for i := range n {
		turns = append(turns, r.server.Say(fmt.Sprint("chat", i), script.Task{Number: i, Act: script.Ask}.Prompt()))
		turns[i].WaitFrame("permission_request")
	}
	r.rest()
	out, listing := r.cli("approvals")
	if got := strings.Count(out, "touch n"); got < n {
		r.Fatalf("only %d requests are listed", got)
	}
	var delays []float64
	var cpu float64
	for i, turn := range turns {
		task := script.Task{Number: i}
		approve, err := r.subject.desktop.WaitItem(task.Command(), "Approve")
		r.check(err)
		before := r.cpu() // after our own search of the menu, which a person's click does not cause
		delays = append(delays, timed(func() {
			r.check(r.subject.desktop.ClickID(approve.ID))
			r.expect(turn, task.Answer("allow"))
		}))
		time.Sleep(300 * time.Millisecond) // faster than a person reads, but the menu is drawn anew for each
		cpu += r.cpu() - before
	}
	return []float64{listing, median(delays), cpu / float64(n)}
}

const lastWords = "That is all."

// writeQuotation gives the agent an answer of mixed blocks and scripts.
func writeQuotation(r *run, kb int) {
	dice := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("the a **cache** of `load()` _never_ [docs](https://example.com/a) 配置 größer returns when ~~old~~ handler 🙂 and")
	phrase := func() (text string) {
		for range 3 + dice.IntN(12) {
			text += words[dice.IntN(len(words))] + " "
		}
		return text
	}
	blocks := []struct{ open, line, close string }{
		{"", "%s\n", ""}, {"## Part\n", "- %s\n", ""}, {"", "> %s\n", ""}, {"```go\n", "\t// %s\n", "```\n"}, {"| a | b |\n|---|---|\n", "| x | %s |\n", ""},
	}
	var text []byte
	for len(text) < kb*1000 {
		block := blocks[dice.IntN(len(blocks))]
		text = append(text, block.open...)
		for range 1 + dice.IntN(12) {
			text = fmt.Appendf(text, block.line, phrase())
		}
		text = append(text, block.close+"\n"...)
	}
	r.write(filepath.Join(r.home, script.Quotation), append(text, lastWords...))
}

func page(r *run, kb int) []float64 {
	writeQuotation(r, kb)
	writeLibrary(r, 2000)
	r.start()
	link, _ := r.cli("page", "--no-open")
	tab := browser.Start(r).Open(strings.TrimSpace(link))
	tab.Click("#agents label", "Claude Code")
	// The page keeps the times itself, since asking it is slower than much of what is measured.
	tab.Eval(`() => {
		addEventListener("keydown", () => (window.sent = performance.now()), true);
		new MutationObserver(() => (window.listed ??= document.querySelector(".choices .chip") ? performance.now() - sent : null))
			.observe(document.body, { childList: true, subtree: true });
	}`)
	number := func(function string) (value float64) {
		_, err := fmt.Sscan(tab.Eval(function), &value)
		r.check(err)
		return value
	}
	tab.Say("/project")
	tab.See(".choices .chip", "shop")
	projects := number(`() => String(listed)`)

	tab.Eval(`() => {
		window.freeze = 0;
		let last = performance.now(); // the browser's own list of long tasks leaves out those under 50 ms
		setInterval(() => { const now = performance.now(); freeze = Math.max(freeze, now - last); last = now; }, 4);
	}`)
	const whole = `words => [...document.querySelectorAll("[data-state=completed] .markdown > :last-child")].some(e => e.textContent.endsWith(words))`
	before := r.cpu()
	tab.Say(script.Task{Act: script.Quote}.Prompt())
	tab.Until("the answer is whole", whole, lastWords)
	cpu, freeze := r.cpu()-before, number(`() => String(freeze)`)
	reload := timed(func() {
		tab.Reload()
		tab.Until("the answer is back", whole, lastWords)
	})
	return []float64{cpu * 100 / float64(kb), freeze, reload, projects, r.peakMemory()}
}
