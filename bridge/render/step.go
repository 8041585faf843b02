package render

import (
	"cmp"
	"fmt"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// Line makes one line of outside text, in which nothing is hidden, and shortens it.
func Line(text string, n int) string {
	return Shorten(approval.Visible(strings.Join(strings.Fields(Head(text, 16*n)), " ")), n)
}

// Step words a tool step for a person, in one line of plain text: "Edit ordinals.go +4 −1".
func Step(call event.ToolCall) string {
	const length = 80
	verb, object, after := call.Name, cmp.Or(call.Subject, call.Path), ""
	switch call.Kind {
	case event.StepCommand:
		verb, object = "Run", call.Input
	case event.StepRead:
		verb = "Read"
	case event.StepEdit:
		if verb = "Edit"; call.MoreFiles > 0 {
			after = fmt.Sprintf(" and %d more", call.MoreFiles)
		}
		if call.Added+call.Removed > 0 {
			after += fmt.Sprintf(" +%d −%d", call.Added, call.Removed)
		}
	case event.StepSearch:
		if verb = "Search"; call.Subject != "" && call.Path != "" {
			object += " in " + call.Path
		}
	case event.StepFetch:
		verb = "Fetch"
	case event.StepSubAgent:
		verb = "Delegate"
	default:
		// An MCP tool goes by its own name, and arguments in JSON are for programs.
		if _, tool, ok := strings.Cut(strings.TrimPrefix(verb, "mcp__"), "__"); ok {
			verb = tool
		}
		if object == "" && !strings.HasPrefix(call.Input, "{") {
			object = call.Input
		}
	}
	if long := len(object) - length/2; object == call.Path && long > 0 { // a path's end says most
		object = "…" + Tail(object, length/2)
	}
	return Line(verb+" "+object, length) + after
}
