package chat

import (
	"fmt"
	"slices"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// maxListed bounds the requests that a reply lists; /status and the computer show the rest as these are answered.
const maxListed = 20

func list(requests []approval.Request) string {
	var items []string
	for _, r := range requests[:min(len(requests), maxListed)] {
		r = r.ForRemote()
		items = append(items, Show(r, fmt.Sprintf("%.1500s", r.Body())))
	}
	if more := len(requests) - maxListed; more > 0 {
		items = append(items, fmt.Sprintf("%d more are open behind these.", more))
	}
	return paragraphs(items...)
}

// Show words an open request in Markdown. If body is only the start of its Body, it says how to get the rest.
func Show(r approval.Request, body string) string {
	head, more := fmt.Sprintf("Open request **%s**: %s", r.ID, Code(r.Title())), ""
	if warning := r.Warning(); warning != "" {
		head += "\nWarning: " + Code(warning)
	}
	if body != r.Body() {
		more = fmt.Sprintf("This is shortened: `/show %s` gives all of it.\n", r.ID)
	}
	return head + "\n" + Block(body) + "\n" + more + r.HowToAnswer()
}

// verdict words how a settled request ended.
func verdict(ticket *approval.Ticket) string {
	r := ticket.Request.ForRemote()
	a, _ := ticket.Settled()
	return fmt.Sprintf("Request %s (%s) was %s.", r.ID, Code(fmt.Sprintf("%.100s", r.Title()+": "+r.Subject())), a.Verdict.Past())
}

// Code shows outside text as inline code in Markdown, whatever it holds.
func Code(text string) string {
	text = strings.Join(strings.Split(approval.Visible(text), "\n"), " ")
	if fence := approval.Fence(text, 1); len(fence) > 1 {
		return fence + " " + text + " " + fence
	}
	return "`" + text + "`"
}

// Block shows outside text as a block of code in Markdown, whatever it holds.
func Block(text string) string {
	fence := approval.Fence(text, 3)
	return fence + "\n" + approval.Visible(text) + "\n" + fence
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(s string) bool { return s == "" }), "\n\n")
}

// listActions words an outcome's buttons for a channel that has none.
func listActions(actions []event.Choice) string {
	var items []string
	for _, a := range actions {
		items = append(items, a.Label+": "+Code(a.Command))
	}
	return strings.Join(items, " · ")
}
