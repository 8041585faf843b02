package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/app/dev/testkit/platform"
)

// These scenarios run the real Claude Code, with a scripted model.
func init() {
	register(scenario{name: "agents-idle", title: "150 s after ten chats with Claude Code have finished", order: 15,
		metrics: []metric{{"memory of all processes", "MiB", 106, 4}}, run: finishedChats})
	register(scenario{name: "first-word", title: "a new chat's first word from Claude Code, typed 3 s after /cd, median of 5 chats", order: 31,
		metrics: []metric{{"time", "ms", 42, 3}}, run: firstWord})
}

// startWithClaude starts the subject with the real Claude Code in place of the stand-in.
func (r *run) startWithClaude() *model.Server {
	program, err := pinned.Claude()
	r.check(err)
	scripted := model.Start(r)
	r.claude, r.variables = program, append(pinned.ClaudeEnv(program, r.home, scripted.URL), r.variables...)
	r.start()
	return scripted
}

func finishedChats(r *run) []float64 {
	scripted := r.startWithClaude()
	for i := range 10 {
		r.expect(r.server.Say(fmt.Sprint("chat", i), scripted.Script(model.Say("Done."))), "Done.")
	}
	time.Sleep(150 * time.Second)
	return []float64{r.must(r.gauge().TreeMiB())}
}

func firstWord(r *run) []float64 {
	scripted := r.startWithClaude()
	var delays []float64
	for i := range 5 {
		chat := fmt.Sprint("chat", i)
		move := r.server.Say(chat, "/cd "+r.project)
		if move.End(); !strings.Contains(fmt.Sprint(move.Frames()), r.project) {
			r.Fatalf("the chat did not move: %.900q", fmt.Sprint(move.Frames()))
		}
		time.Sleep(3 * time.Second)
		prompt, sent := scripted.Script(model.Say("Ready.")), time.Now()
		turn := r.server.Say(chat, prompt)
		turn.End()
		chunks := turn.Frames("stream_chunk")
		first := slices.IndexFunc(chunks, func(f platform.Frame) bool { return strings.Contains(f.Str("delta"), "Ready") })
		if first < 0 {
			r.Fatalf("the word never came: %.300q", turn.Wait().Text)
		}
		delays = append(delays, ms(chunks[first].At.Sub(sent)))
	}
	return []float64{median(delays)}
}
