package messenger

import (
	"fmt"
	"slices"
	"strings"

	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

// maxRan is how many of a turn's commands are listed under its answer.
const maxRan = 8

// ran keeps a turn's commands, so that they stay readable once the answer has replaced the progress.
type ran struct {
	commands             []ranCommand
	others, othersFailed int // that are not listed
}

type ranCommand struct{ id, mark, line string }

const (
	unfinished = "…"
	worked     = "✓"
	failed     = "✗"
)

func (r *ran) take(e event.Event) {
	switch e := e.(type) {
	case event.ToolCall:
		if e.Kind != event.StepCommand {
			return
		}
		if len(r.commands) == maxRan { // those that failed stay longest
			i := max(0, slices.IndexFunc(r.commands[:maxRan-2], func(c ranCommand) bool { return c.mark == worked }))
			if r.others++; r.commands[i].mark == failed {
				r.othersFailed++
			}
			r.commands = slices.Delete(r.commands, i, i+1)
		}
		r.commands = append(r.commands, ranCommand{e.ID, unfinished, render.Line(e.Input, 80)})
	case event.ToolResult:
		if i := slices.IndexFunc(r.commands, func(c ranCommand) bool { return c.id == e.ID && c.mark == unfinished }); i >= 0 {
			if r.commands[i].mark = worked; e.Failed {
				r.commands[i].mark = failed
			}
		}
	}
}

func (r *ran) text() string {
	var lines []string
	for _, c := range r.commands {
		lines = append(lines, c.mark+" "+c.line)
	}
	if r.othersFailed > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, of which %d failed", r.others, r.othersFailed))
	} else if r.others > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", r.others))
	}
	return strings.Join(lines, "\n")
}
