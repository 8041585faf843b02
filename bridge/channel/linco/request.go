package linco

import (
	"cmp"
	"fmt"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/render"
)

// How much of a request is shown, in bytes.
const (
	requestInText  = 8 << 10
	requestInFrame = 64 << 10
)

// requestFrame returns the frame that gives a request buttons, and the size of its text. There is none where
// a yes from the chat is no answer: for questions, and for what only the computer may approve.
func requestFrame(r approval.Request) (frame, int) {
	text := render.RequestBody(r, requestInFrame)
	switch {
	case r.LocalOnly:
		return nil, 0
	case r.Kind == approval.Permission || r.Kind == approval.Plan:
		tool := cmp.Or(r.Tool, r.Title())
		return frame{"type": "permission_request", "requestId": r.ID, "toolName": approval.Visible(tool), "input": text}, len(text)
	case r.Kind == approval.Danger:
		return frame{"type": "danger_warning", "requestId": r.ID, "text": approval.Visible(r.Title()) + "\n" + text}, len(text)
	default:
		return nil, 0
	}
}

// requestText shows a request in the progress text, because the open-source platform drops its frame.
func requestText(r approval.Request) string {
	lines := strings.Split(render.Request(r, requestInText), "\n")
	for i, line := range lines {
		// On its filtered endpoint the platform removes lines such as ::git-push{…}, unless they are indented.
		if strings.HasPrefix(strings.TrimLeft(line, " \t"), "::") {
			lines[i] = "    " + line
		}
	}
	return strings.Join(lines, "\n")
}

func settledText(r approval.Request, a approval.Answer) string {
	return fmt.Sprintf("Request %s was %s.", r.ID, render.Verdict(r, a))
}

// clip shortens s to about n bytes, and says so.
func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return render.Head(s, n) + "\n[shortened]"
}
