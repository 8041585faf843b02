package matrix

import (
	"encoding/json"
	"html"
	"strings"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// maxText is in bytes of JSON. An event holds 65,536, of which base64 takes a quarter; the rest is for a legend in the
// widest characters, an edit's outer text, and the envelope.
const maxText = 32_000

func measure(t render.Text) int {
	both, _ := json.Marshal([]string{t.Plain, markup(t)})
	return len(both)
}

// textContent names nobody, so that neither a name nor "@room" in it notifies, and declares that it has no link previews.
func textContent(m messenger.Message) object {
	kind := "m.text"
	if m.Quiet {
		kind = "m.notice"
	}
	return object{
		"msgtype": kind, "body": m.Text.Plain, "format": "org.matrix.custom.html", "formatted_body": markup(m.Text),
		"m.mentions": object{}, "com.beeper.linkpreviews": []object{},
	}
}

func markup(t render.Text) string {
	return t.Markup(func(text string, code bool) string {
		if text = html.EscapeString(text); code {
			return text
		}
		// HTML would fold line feeds and indentation away.
		return strings.NewReplacer("\n ", "<br>\u00a0", "\n", "<br>", "  ", " \u00a0").Replace(text)
	}, func(s render.Span, inside string) string {
		switch s.Style {
		case render.Link:
			return `<a href="` + html.EscapeString(s.URL) + `">` + inside + "</a>"
		case render.Block:
			if s.Language == "" {
				return "<pre><code>" + inside + "</code></pre>"
			}
			return `<pre><code class="language-` + html.EscapeString(s.Language) + `">` + inside + "</code></pre>"
		}
		tag := [...]string{render.Bold: "strong", render.Italic: "em", render.Struck: "del", render.Code: "code", render.Quote: "blockquote"}[s.Style]
		return "<" + tag + ">" + inside + "</" + tag + ">"
	})
}
