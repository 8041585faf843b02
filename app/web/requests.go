package web

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel/page"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/render/highlight"
	"linco-tray/bridge/status"
)

// requestView is a request as its card shows it: whole, and with hidden characters spelled out.
type requestView struct {
	ID        string           `json:"id"`
	Kind      approval.Kind    `json:"kind"`
	Created   time.Time        `json:"created"`
	Expires   time.Time        `json:"expires,omitzero"`
	Title     string           `json:"title"`
	Agent     string           `json:"agent,omitempty"`
	Project   string           `json:"project,omitempty"`
	Channel   string           `json:"channel,omitempty"`
	ChatTitle string           `json:"chatTitle,omitempty"`
	ChatKey   string           `json:"chatKey,omitempty"` // if the chat is one of the page's
	Warning   string           `json:"warning,omitempty"`
	Command   []highlight.Span `json:"command,omitempty"`
	Host      string           `json:"host,omitempty"`
	Diff      []highlight.Line `json:"diff,omitempty"`
	Plan      []block          `json:"plan,omitempty"`
	Detail    string           `json:"detail,omitempty"`
	Paths     []offer          `json:"paths,omitempty"`
	Questions []questionView   `json:"questions,omitempty"`
	Approvals []approval.Offer `json:"approvals"`
}

type questionView struct {
	Text    string  `json:"text"`
	Multi   bool    `json:"multi,omitempty"`
	Options []offer `json:"options,omitempty"`
}

// offer is something to tick. The answer carries Value, which is never shown.
type offer struct {
	Value       string `json:"value"`
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
	Preview     string `json:"preview,omitempty"`
}

func describe(r approval.Request, chats []status.Chat) requestView {
	ctx, cancel := context.WithTimeout(context.Background(), colourTime)
	defer cancel()
	show := approval.Visible
	view := requestView{
		ID: r.ID, Kind: r.Kind, Created: r.Created, Expires: r.Expires, Approvals: r.Approvals(),
		Title: show(r.Title()), Agent: show(r.Agent), Project: show(approval.FromHome(r.Project)), Warning: show(r.Warning()),
		Command: spelledOut(highlight.Code(ctx, "bash", r.Command)), Host: show(r.Host), Diff: highlight.Diff(ctx, r.Diff), Detail: show(r.Detail),
	}
	for _, line := range view.Diff {
		if text := line.Spans[0].Text; r.Project != "" && (strings.HasPrefix(text, "--- ") || strings.HasPrefix(text, "+++ ")) {
			line.Spans[0].Text = text[:4] + strings.TrimPrefix(text[4:], r.Project+string(filepath.Separator)) // only a heading has this in its first span
		}
		spelledOut(line.Spans)
	}
	for i := range view.Approvals {
		view.Approvals[i].Label = show(view.Approvals[i].Label)
	}
	switch r.Kind {
	case approval.Plan:
		view.Plan, view.Detail = new(markdown).advance(view.Detail).Blocks, ""
		view.Approvals[0].Label = "Accept plan"
	case approval.Questions:
		view.Approvals[0].Label = "Answer"
	case approval.Trust:
		view.Approvals[0].Label = "Trust"
	}
	for _, path := range r.Paths {
		label := path
		if rel, inside := paths.Relative(path, r.Project); inside && r.Kind == approval.Permission && !r.Outside {
			label = rel
		}
		view.Paths = append(view.Paths, offer{Value: path, Label: show(label)})
	}
	if len(view.Paths) == 1 {
		view.Diff = withoutHeading(view.Diff, view.Paths[0].Label)
	}
	for _, q := range r.Questions {
		question := questionView{Text: show(q.Text), Multi: q.Multi}
		for _, o := range q.Options {
			question.Options = append(question.Options, offer{o.Label, show(o.Label), show(o.Description), show(o.Preview)})
		}
		view.Questions = append(view.Questions, question)
	}
	if i := slices.IndexFunc(chats, func(c status.Chat) bool { return c.ID == r.Chat }); i >= 0 {
		view.Channel, view.ChatTitle = chats[i].Address.Channel, show(chats[i].Title)
		if r.Project == chats[i].Project && projectOf(chats[i]) == "" {
			view.Project = ""
		}
		if view.Channel == page.Name {
			view.ChatKey = chats[i].Address.Key
		}
	}
	return view
}

// withoutHeading drops a diff's first two lines if they only repeat a file's name. On a phone they push the change out of view.
func withoutHeading(diff []highlight.Line, name string) []highlight.Line {
	if len(diff) > 2 && diff[0].Spans[0].Text == "--- "+name+"\n" && diff[1].Spans[0].Text == "+++ "+name+"\n" {
		return diff[2:]
	}
	return diff
}

// spelledOut spells out the hidden characters of spans, in place.
func spelledOut(spans []highlight.Span) []highlight.Span {
	for i := range spans {
		spans[i].Text = approval.Visible(spans[i].Text)
	}
	return spans
}
