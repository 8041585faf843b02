package slack

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// Send implements messenger.Service. Slack has no silent messages.
func (a *api) Send(ctx context.Context, to messenger.Place, m messenger.Message) (id string, err error) {
	if m.Again {
		if id, err = a.find(ctx, to, m); id != "" || messenger.UnlessRefused(err) != nil {
			return id, err
		}
	}
	with := content(m, true)
	// For a preview Slack would fetch any address that an agent writes, with whatever it has put into it.
	with["thread_ts"], with["unfurl_links"], with["unfurl_media"] = to.Thread, "false", "false"
	return a.change(ctx, "chat.postMessage", to, "", with)
}

// find looks for an earlier attempt among a chat's latest messages, since Slack cannot tell a repeat by itself.
func (a *api) find(ctx context.Context, in messenger.Place, m messenger.Message) (id string, err error) {
	channel, err := a.channelOf(ctx, in)
	if err != nil {
		return "", err
	}
	method, enough := "conversations.history", func([]gjson.Result) bool { return true } // the newest come first
	if in.Thread != "" {
		method, enough = "conversations.replies", nil
	}
	found, err := a.list(ctx, method, "messages", args{"channel": channel, "ts": in.Thread, "oldest": m.ReplyTo}, enough)
	for _, old := range found {
		if old.Get("bot_id").Str != "" && old.Get("blocks.0.block_id").Str == blockID(m) {
			return old.Get("ts").Str, nil
		}
	}
	return "", err
}

// blockID holds a message's key, and what it answers, for which Slack has no place besides threads.
func blockID(m messenger.Message) string { return strings.TrimSpace(m.Key + " re " + m.ReplyTo) }

// Edit implements messenger.Service. Slack documents no way to keep an edit's links from being fetched for a preview,
// so they stay text.
func (a *api) Edit(ctx context.Context, in messenger.Place, id string, m messenger.Message) error {
	_, err := a.change(ctx, "chat.update", in, id, content(m, false))
	return err
}

func (a *api) Delete(ctx context.Context, in messenger.Place, id string) error {
	_, err := a.change(ctx, "chat.delete", in, id, args{})
	return err
}

// change makes a call about a message, and returns its id.
func (a *api) change(ctx context.Context, method string, in messenger.Place, id string, with args) (_ string, err error) {
	if with["channel"], err = a.channelOf(ctx, in); err != nil {
		return "", err
	}
	with["ts"] = id
	answer, err := a.call(ctx, method, with)
	return answer.Get("ts").Str, err
}

// maxNotice is how much of a message its notification gets. Even escaped, it stays below the 4,000 characters of an edit.
const maxNotice = 600

var buttonStyles = [...]slack.Style{messenger.Approving: slack.StylePrimary, messenger.Refusing: slack.StyleDanger}

// content sends rich text, in which Slack parses nothing. Its own markup has no way to write a plain * or _.
func content(m messenger.Message, links bool) args {
	blocks := []slack.Block{slack.NewRichTextBlock(blockID(m), paragraphs(m.Text, links)...)}
	for _, row := range m.Buttons {
		var buttons []slack.BlockElement
		for _, b := range row {
			label := &slack.TextBlockObject{Type: slack.PlainTextType, Text: b.Label, Emoji: new(false)}
			buttons = append(buttons, slack.NewButtonBlockElement(b.Data, "", label).WithStyle(buttonStyles[b.Style]))
		}
		blocks = append(blocks, slack.NewActionBlock("", buttons...))
	}
	encoded, _ := json.Marshal(blocks) // of our own plain values
	notice := slackutilsx.EscapeMessage(render.Shorten(m.Text.Plain, maxNotice))
	return args{"blocks": string(encoded), "text": notice, "mrkdwn": "false", "parse": "none", "link_names": "false"}
}

// paragraphs divides a text into quotes, blocks of code, and the sections between them.
func paragraphs(t render.Text, links bool) (list []slack.RichTextElement) {
	at := 0
	section := func(end int) {
		if at > 0 && strings.HasPrefix(t.Plain[at:end], "\n") { // a quote or a block ends its line by itself
			at++
		}
		if at < end {
			list = append(list, slack.NewRichTextSection(runs(t, at, end, links)...))
		}
	}
	for _, s := range t.Spans {
		if s.Style != render.Block && s.Style != render.Quote {
			continue
		}
		section(s.Start)
		if s.Style == render.Quote {
			list = append(list, &slack.RichTextQuote{Type: slack.RTEQuote, Elements: runs(t, s.Start, s.End, links)})
		} else {
			list = append(list, &slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: runs(render.Text{Plain: t.Plain}, s.Start, s.End, false)})
		}
		at = s.End
	}
	section(len(t.Plain))
	return list
}

// runs cuts a stretch wherever its formatting changes.
func runs(t render.Text, from, to int, links bool) (list []slack.RichTextSectionElement) {
	cuts := []int{from, to}
	for _, s := range t.Spans {
		cuts = append(cuts, min(max(s.Start, from), to), min(max(s.End, from), to))
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	for i, end := range cuts[1:] {
		var link render.Span
		text, has := t.Plain[cuts[i]:end], map[render.Style]bool{}
		for _, s := range t.Spans {
			if s.Start <= cuts[i] && end <= s.End {
				if has[s.Style] = true; s.Style == render.Link {
					link = s
				}
			}
		}
		style := &slack.RichTextSectionTextStyle{Bold: has[render.Bold], Italic: has[render.Italic], Strike: has[render.Struck], Code: has[render.Code]}
		if *style == (slack.RichTextSectionTextStyle{}) {
			style = nil
		}
		if links && link.URL != "" {
			list = append(list, slack.NewRichTextSectionLinkElement(link.URL, text, style))
			continue
		} else if link.End == end && t.Plain[link.Start:end] != link.URL {
			text += " (" + link.URL + ")"
		}
		list = append(list, slack.NewRichTextSectionTextElement(text, style))
	}
	return list
}
