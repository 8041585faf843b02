package slack

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// element is a block or any part of one.
type element struct {
	Type, URL string
	BlockID   string `json:"block_id"`
	ActionID  string `json:"action_id"`
	Text      any    // a string, or a button's object
	Style     any    // an object, or a button's string
	Elements  []element
}

// fill takes a message's content from a call, and returns what Slack would object to.
func (m *Message) fill(p url.Values) (problem string) {
	var blocks []element
	m.raw, m.blocks = p.Get("text"), json.RawMessage(p.Get("blocks"))
	switch {
	case m.raw == "":
		return "no_text: a notification would be empty"
	case utf8.RuneCountInString(m.raw) > 4000:
		return "msg_too_long"
	case json.Unmarshal(m.blocks, &blocks) != nil:
		return "invalid_blocks_format"
	case len(blocks) > 50:
		return "invalid_blocks: more than 50"
	}
	m.Pings = strings.Contains(m.raw, "<@") || strings.Contains(m.raw, "<!") || p.Get("parse") == "full" || p.Get("link_names") == "true"
	m.Marked = map[string][]string{}
	for _, block := range blocks {
		switch {
		case len(block.Elements) == 0 || len(block.BlockID) > 255:
			problem = "invalid_blocks: an empty block, or a long id"
		case block.Type == "actions":
			problem = m.addButtons(block.Elements)
		case block.Type == "rich_text":
			_, m.ReplyTo, _ = strings.Cut(block.BlockID, "re ")
			problem = m.addParagraphs(block.Elements)
		default:
			problem = "invalid_blocks: this server does not know " + block.Type
		}
		if problem != "" {
			return problem
		}
	}
	if utf8.RuneCountInString(m.Text) > 13_000 {
		return "msg_blocks_too_long"
	}
	return ""
}

func (m *Message) addButtons(row []element) (problem string) {
	for i, e := range row {
		text, _ := e.Text.(object)
		label, _ := text["text"].(string)
		switch {
		case i == 25:
			return "invalid_blocks: more than 25 buttons in a row"
		case e.Type != "button" || text["type"] != "plain_text" || label == "" || utf8.RuneCountInString(label) > 75:
			return "invalid_blocks: a button's label"
		case len(e.ActionID) > 255 || slices.ContainsFunc(row[:i], func(other element) bool { return other.ActionID == e.ActionID }):
			return "invalid_blocks: a button's action_id"
		case e.Style != nil && e.Style != "primary" && e.Style != "danger":
			return "invalid_blocks: a button's style"
		}
		m.Buttons = append(m.Buttons, Button{label, e.ActionID})
	}
	return ""
}

// addParagraphs shows each from a new line.
func (m *Message) addParagraphs(paragraphs []element) (problem string) {
	for _, paragraph := range paragraphs {
		kind := strings.TrimPrefix(paragraph.Type, "rich_text_")
		if !slices.Contains([]string{"section", "quote", "preformatted"}, kind) || len(paragraph.Elements) == 0 {
			return "invalid_blocks: an empty or unknown " + paragraph.Type
		}
		if m.Text != "" && !strings.HasSuffix(m.Text, "\n") {
			m.Text += "\n"
		}
		whole := ""
		for _, e := range paragraph.Elements {
			text, _ := e.Text.(string)
			switch {
			case e.Type == "link":
				m.Links = append(m.Links, e.URL)
			case e.Type != "text":
				m.Pings = true
			case text == "":
				return "invalid_blocks: an empty text"
			}
			styles, _ := e.Style.(object)
			for style := range styles {
				m.Marked[style] = append(m.Marked[style], text)
			}
			whole += text
		}
		m.Text, m.Marked[kind] = m.Text+whole, append(m.Marked[kind], whole)
	}
	return ""
}
