package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"linco-tray/app/dev/bench/script"
)

func inHome(name string) string { return filepath.Join(os.Getenv("HOME"), name) }

func enterInLedger(task script.Task) {
	ledger, err := os.OpenFile(inHome(script.Ledger), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	check(err)
	fmt.Fprintln(ledger, task.Number, os.Getpid())
	check(ledger.Close())
}

func (a *agent) perform(task script.Task, prompt string) {
	enterInLedger(task)
	result := ""
	switch task.Act {
	case script.Talk:
		for i := range 5 {
			a.say(strings.Repeat(script.Delta(i), 10))
			time.Sleep(10 * time.Millisecond)
		}
	case script.Tools:
		for i := range script.Steps {
			a.line(`"type":"assistant","message":{"id":"msg_1","content":[{"type":"tool_use","id":"toolu_%d","name":"Bash","input":{"command":"ls"}}]}`, i)
			a.line(`"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"toolu_%d","content":%q}]}`, i, strings.Repeat(script.Delta(i), 50))
		}
	case script.Ask:
		a.line(`"type":"control_request","request_id":"ask_%d","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":%q}}`, task.Number, task.Command())
		result = a.await("control_response").Response.Response.Behavior
	case script.Hold:
		a.say("Holding. ")
		a.await("")
	case script.Write:
		check(os.WriteFile(task.File(), []byte(task.Prompt()), 0o600))
	case script.Steer:
		for _, state := range []string{"queued", "started"} { // only then may a message join
			a.line(`"type":"command_lifecycle","command_uuid":%q,"state":%q`, a.prompts[0], state)
		}
		a.say("Holding. ")
		m := a.await("user")
		if joined, ok := script.ParseTask(string(m.Message)); ok {
			enterInLedger(joined)
			a.prompts, result = append(a.prompts, m.UUID), fmt.Sprint(joined.Number)
		}
	case script.Read:
		content, err := os.ReadFile(regexp.MustCompile(`/[\w/.-]+` + regexp.QuoteMeta(script.Attachment)).FindString(prompt))
		check(err)
		result = string(content)
	case script.Quote:
		content, err := os.ReadFile(inHome(script.Quotation))
		check(err)
		start := time.Now()
		for delta := range slices.Chunk([]rune(string(content)), 100) {
			a.say(string(delta))
			time.Sleep(time.Until(start.Add(time.Duration(a.text.Len()) * time.Second / 200e3)))
		}
		return
	}
	a.say(task.Answer(result))
}

// await reads up to a line of this type, or an interrupt.
func (a *agent) await(kind string) input {
	for {
		if m := a.next(); m.Type == kind || m.Request.Subtype == "interrupt" {
			return m
		}
	}
}
