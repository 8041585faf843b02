package chat

import (
	"fmt"
	"slices"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

// maxListed bounds the requests that a reply lists; /status and the computer show the rest as these are answered.
const maxListed = 20

func list(requests []approval.Request) string {
	var items []string
	for _, r := range requests[:min(len(requests), maxListed)] {
		items = append(items, render.Request(r.ForRemote(), 2000))
	}
	if more := len(requests) - maxListed; more > 0 {
		items = append(items, fmt.Sprintf("%d more are open behind these.", more))
	}
	return paragraphs(items...)
}

// verdict words how a settled request ended.
func verdict(ticket *approval.Ticket) string {
	r := ticket.Request.ForRemote()
	a, _ := ticket.Settled()
	return fmt.Sprintf("Request %s (%s) was %s.", r.ID, render.InlineCode(render.Shorten(r.Title()+": "+r.Subject(), 100)), render.Verdict(r, a))
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(s string) bool { return s == "" }), "\n\n")
}

// listActions words an outcome's buttons for a channel that has none.
func listActions(actions []event.Choice) string {
	var items []string
	for _, a := range actions {
		items = append(items, a.Label+": "+render.InlineCode(a.Command))
	}
	return strings.Join(items, " · ")
}
