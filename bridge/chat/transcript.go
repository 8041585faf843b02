package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

const (
	// maxAnswer is many times what a model can write in one turn.
	maxAnswer = 8 << 20
	// maxToolText bounds a tool step's input and output as a chat shows them. The agent itself sees them whole.
	maxToolText = 16 << 10
)

// transcript follows one turn's events, to work out its answer and to keep what is passed on within bounds.
type transcript struct {
	all      []byte
	from     int // where the text after the latest tool step starts
	thinking int
	cut      bool
	open     []event.ToolCall
}

// take returns the event to pass on, if any.
func (s *transcript) take(e event.Event) (event.Event, bool) {
	switch e := e.(type) {
	case event.Text:
		if s.cut || e.Delta == "" {
			return nil, false
		}
		if room := maxAnswer - len(s.all); len(e.Delta) > room {
			e.Delta, s.cut = render.Head(e.Delta, max(room, 0)), true
		}
		if s.from == len(s.all) && s.from > 0 {
			s.all = append(s.all, "\n\n"...)
		}
		s.all = append(s.all, e.Delta...)
		return e, true
	case event.Thinking:
		s.thinking += len(e.Delta)
		return e, e.Delta != "" && s.thinking <= maxAnswer
	case event.ToolCall:
		e.Input, e.Started = excerpt(e.Input), time.Now()
		s.open, s.from = append(s.open, event.ToolCall{ID: e.ID, Name: e.Name, Started: e.Started}), len(s.all)
		return e, true
	case event.ToolResult:
		e.Output, e.Ended = excerpt(e.Output), time.Now()
		e.Started = e.Ended
		if i := slices.IndexFunc(s.open, func(c event.ToolCall) bool { return c.ID == e.ID }); i >= 0 {
			e.Name, e.Started = cmp.Or(e.Name, s.open[i].Name), s.open[i].Started
			s.open = slices.Delete(s.open, i, i+1)
		}
		s.from = len(s.all)
		return e, true
	default:
		return e, true
	}
}

// text is what the agent said after its last tool step or, if that is nothing, all that it said.
func (s *transcript) text() string {
	text := string(s.all[s.from:])
	if strings.TrimSpace(text) == "" {
		text = string(s.all)
	}
	if strings.TrimSpace(text) == "" {
		return ""
	}
	text = strings.TrimLeft(text, "\r\n")
	if s.cut {
		text += fmt.Sprintf("\n\n[The answer is cut here, at %d MiB. Ask the agent to write it to a file.]", maxAnswer>>20)
	}
	return text
}

// unfinished ends the tool steps that are still open, or a chat would show them as running for ever.
func (s *transcript) unfinished(reason event.Reason) []event.ToolResult {
	var results []event.ToolResult
	for _, c := range s.open {
		results = append(results, event.ToolResult{
			ID: c.ID, Name: c.Name, Started: c.Started, Ended: time.Now(),
			Output: "The turn ended before this step reported a result.", Failed: reason != event.Completed,
		})
	}
	return results
}

// excerpt keeps the start and the end of a long text, and says how much is left out.
func excerpt(s string) string {
	if len(s) <= maxToolText {
		return s
	}
	const half = maxToolText / 2
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s",
		render.Head(s, half), len(s)-2*half, render.Tail(s, half))
}
