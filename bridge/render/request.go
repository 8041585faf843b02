package render

import (
	"fmt"
	"strings"

	"linco-tray/bridge/approval"
)

// Request words an open request in Markdown, with at most limit bytes of its body, and how to answer it by typing.
func Request(r approval.Request, limit int) string {
	head := fmt.Sprintf("**Waiting for you: %s**, %s", r.ID, InlineCode(r.Title()))
	if warning := r.Warning(); warning != "" {
		head += "\nWarning: " + InlineCode(warning)
	}
	return head + "\n\n" + CodeBlock(body(r, limit)) + "\n\n" + r.HowToAnswer()
}

// RequestBody is what a person must read, as plain text, for a surface that shows the title and has buttons.
func RequestBody(r approval.Request, limit int) string {
	text := body(r, limit)
	if warning := r.Warning(); warning != "" {
		text = "Warning: " + warning + "\n" + text
	}
	return approval.Visible(text)
}

func body(r approval.Request, limit int) string {
	whole := r.Body()
	text := Head(whole, limit)
	if len(text) < len(whole) {
		text += fmt.Sprintf("\n[Shortened: %d more bytes. Send /show %s to read the whole.]", len(whole)-len(text), r.ID)
	}
	return text
}

// Verdict words how a request ended, for the end of a sentence: "denied", "answered".
func Verdict(r approval.Request, a approval.Answer) string {
	if r.Kind == approval.Questions && a.Allowed() {
		return "answered"
	}
	return a.Verdict.Past()
}

// InlineCode shows outside text as code in a line of Markdown, whatever it holds.
func InlineCode(text string) string {
	text = strings.ReplaceAll(approval.Visible(text), "\n", " ")
	if fence := Fence(text, 1); len(fence) > 1 {
		return fence + " " + text + " " + fence
	}
	return "`" + text + "`"
}

// CodeBlock shows outside text as a block of code in Markdown, whatever it holds.
func CodeBlock(text string) string {
	fence := Fence(text, 3)
	return fence + "\n" + approval.Visible(text) + "\n" + fence
}

// Fence returns a run of at least so many backticks, and of more than any in the text, to keep it inside Markdown code.
func Fence(text string, least int) string {
	run := 0
	for _, c := range []byte(text) {
		if run++; c != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
