package render

import "strings"

// Markup writes a text in a chat app's own markup. It calls escape for each stretch of characters, and says whether that
// is code. It calls wrap for each span, with what it has made of the span's inside.
func (t Text) Markup(escape func(text string, code bool) string, wrap func(s Span, inside string) string) string {
	spans := t.Spans
	var stretch func(from, to int, code bool) string
	stretch = func(from, to int, code bool) string {
		var out strings.Builder
		for from < to {
			if len(spans) > 0 && spans[0].Start <= from {
				s := spans[0]
				spans = spans[1:]
				out.WriteString(wrap(s, stretch(s.Start, s.End, s.code())))
				from = s.End
				continue
			}
			end := to
			if len(spans) > 0 {
				end = min(to, spans[0].Start)
			}
			out.WriteString(escape(t.Plain[from:end], code))
			from = end
		}
		return out.String()
	}
	return stretch(0, len(t.Plain), false)
}
