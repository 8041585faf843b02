package telegram

import (
	"cmp"
	"encoding/json"
	"strings"

	"linco-tray/bridge/render"
)

// rich is a part of a formatted message: a string, a list of parts, or a block or a styled text. Kinds that come
// later have their words in the same fields.
type rich struct {
	plain string
	parts []rich
	node  *richNode
}

type richNode struct {
	Type, Language, URL, Label, Expression string
	Alternative                            string `json:"alternative_text"`
	HasCheckbox                            bool   `json:"has_checkbox"`
	Checked                                bool   `json:"is_checked"`

	Text, Summary, Blocks, Items, Cells, Caption, Credit rich

	Photo                             []remoteFile
	Document, Video, Animation, Audio *remoteFile
	Voice                             *remoteFile `json:"voice_note"`
}

// UnmarshalJSON skips what has an unexpected shape, and keeps the rest.
func (r *rich) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		_ = json.Unmarshal(data, &r.plain)
	case '[':
		_ = json.Unmarshal(data, &r.parts)
	case '{':
		_ = json.Unmarshal(data, &r.node)
	}
	return nil
}

// join writes a list's parts with a separator.
func (r rich) join(separator string, files *[]remoteFile) string {
	if r.parts == nil {
		return r.markdown(files)
	}
	var texts []string
	for _, part := range r.parts {
		texts = append(texts, part.markdown(files))
	}
	return strings.Join(texts, separator)
}

// markdown keeps what an agent needs of the formatting, and collects the files.
func (r rich) markdown(files *[]remoteFile) string {
	n := r.node
	if r.parts != nil {
		return r.join("", files)
	} else if n == nil {
		return r.plain
	}
	if file, ok := fileOf(&incoming{Photo: n.Photo, Document: n.Document, Video: cmp.Or(n.Video, n.Animation), Audio: n.Audio, Voice: n.Voice}); ok {
		*files = append(*files, file)
	}
	var rows []string
	for _, row := range n.Cells.parts {
		rows = append(rows, "| "+row.join(" | ", files)+" |")
	}
	text := ""
	for _, piece := range []string{
		n.Summary.markdown(files), n.Text.markdown(files) + n.Expression + n.Alternative, n.Blocks.join("\n\n", files),
		n.Items.join("\n", files), strings.Join(rows, "\n"), n.Caption.markdown(files), n.Credit.markdown(files),
	} {
		if text != "" && piece != "" {
			text += "\n"
		}
		text += piece
	}
	switch {
	case n.Type == "code":
		return "`" + text + "`"
	case n.Type == "pre":
		fence := render.Fence(text, 3)
		return fence + n.Language + "\n" + text + "\n" + fence
	case n.Type == "url" && n.URL != text:
		return "[" + text + "](" + n.URL + ")"
	case n.Type == "strikethrough":
		return "~~" + text + "~~"
	case n.Type == "superscript":
		return "^" + text
	case n.Type == "heading":
		return "# " + text
	case n.Type == "divider":
		return "---"
	case strings.HasSuffix(n.Type, "quote"):
		return "> " + strings.ReplaceAll(text, "\n", "\n> ")
	case n.Checked:
		text = "[x] " + text
	case n.HasCheckbox:
		text = "[ ] " + text
	}
	if n.Label != "" { // an item of a list
		return n.Label + " " + strings.ReplaceAll(text, "\n", "\n  ")
	}
	return text
}
