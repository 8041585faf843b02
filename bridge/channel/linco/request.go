package linco

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"linco-tray/bridge/approval"
)

// How much of a request is shown, in bytes.
const (
	requestInText  = 8 << 10
	requestInFrame = 64 << 10
)

// requestFrame returns the frame that gives a request buttons, and the size of its text. There is none where
// a yes from the chat is no answer: for questions, and for what only the computer may approve.
func requestFrame(r approval.Request) (frame, int) {
	text := describe(r, requestInFrame)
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
	body := approval.Visible(r.Title()) + "\n" + describe(r, requestInText)
	return fmt.Sprintf("**Waiting for you: %s**\n\n%s\n\n%s", r.ID, fenced(body), r.HowToAnswer())
}

func settledText(r approval.Request, a approval.Answer) string {
	outcome := a.Verdict.Past()
	if a.Allowed() && r.Kind == approval.Questions {
		outcome = "answered"
	}
	return fmt.Sprintf("Request %s was %s.", r.ID, outcome)
}

func describe(r approval.Request, limit int) string {
	whole := r.Body()
	shown := head(whole, limit)
	text := approval.Visible(shown)
	if len(shown) < len(whole) {
		text += fmt.Sprintf("\n[Shortened: %d more bytes. Send /show %s to read the whole.]", len(whole)-len(shown), r.ID)
	}
	if warning := r.Warning(); warning != "" {
		text = "Warning: " + approval.Visible(warning) + "\n" + text
	}
	return text
}

// fenced makes a Markdown code block that the text cannot leave.
func fenced(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		// On its filtered endpoint the platform removes lines such as ::git-push{…}, unless they are indented.
		if strings.HasPrefix(strings.TrimLeft(line, " \t"), "::") {
			lines[i] = "    " + line
		}
	}
	fence := approval.Fence(text, 3)
	return fence + "\n" + strings.Join(lines, "\n") + "\n" + fence
}

// head returns at most n bytes of s, in whole characters.
func head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// clip shortens s to about n bytes, and says so.
func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return head(s, n) + "\n[shortened]"
}
