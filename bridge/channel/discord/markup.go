package discord

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"linco-tray/bridge/render"
)

var marks = map[render.Style]string{render.Bold: "**", render.Italic: "*", render.Struck: "~~", render.Code: "`"}

var (
	// special finds an address, a character that is markup anywhere, or one that is at the start of a line.
	special = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?m)https?://[^\\s<>`*|\\\\]*[\\w/=]|[\\\\*_~|`\\[<]|^[ \\t]*(?:[-#>]|\\d+\\.)|:[\\w+-]+:")
	})
	language = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w+.-]{1,20}$`) })
)

// escape keeps each character from being taken for markup, a mention or an emoji's name.
func escape(text string) string {
	return special().ReplaceAllStringFunc(text, func(found string) string {
		switch last := len(found) - 1; found[0] {
		case 'h': // a backslash would become part of the address, and the brackets stop its preview
			return "<" + found + ">"
		case ':':
			return `\:` + strings.ReplaceAll(found[1:last], "_", `\_`) + `\:`
		default:
			return found[:last] + `\` + found[last:]
		}
	})
}

// markup writes Discord's Markdown. Formatting may be lost, but no character.
func markup(t render.Text) string {
	t.Spans = writable(t)
	return t.Markup(func(text string, code bool) string {
		if code {
			return text
		}
		return escape(text)
	}, func(s render.Span, inside string) string {
		switch s.Style {
		case render.Block:
			if !language().MatchString(s.Language) || strings.EqualFold(s.Language, "ansi") { // whose colours could hide text
				s.Language = ""
			}
			return "```" + s.Language + "\n" + inside + "\n```"
		case render.Quote:
			return "> " + strings.ReplaceAll(inside, "\n", "\n> ")
		case render.Link: // Discord refuses many texts as a link's label, and shows the markup then
			if t.Plain[s.Start:s.End] == s.URL {
				return inside
			}
			return inside + " (" + escape(s.URL) + ")"
		}
		return marks[s.Style] + inside + marks[s.Style]
	})
}

// writable returns the spans that Discord is sure to read as they are meant. Nothing escapes a backtick in code, and
// marks that meet, or have a space inside, can be read in more than one way.
func writable(t render.Text) (spans []render.Span) {
	var last render.Span // of those with marks
	for _, s := range t.Spans {
		text, mark := t.Plain[s.Start:s.End], marks[s.Style]
		if s.Style == render.Code && strings.Contains(text, "`") || s.Style == render.Block && strings.Contains(text, "```") {
			continue
		}
		if s.Style == render.Quote && s.Start > 0 && t.Plain[s.Start-1] != '\n' { // as in a list
			continue
		}
		if mark != "" {
			if s.Style != render.Code {
				s.Start += len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
				s.End = s.Start + len(strings.TrimSpace(text))
			}
			if s.Start == s.End || s.Start < last.End || last.End > 0 && s.Start == last.End && marks[last.Style][0] == mark[0] {
				continue
			}
			last = s
		}
		spans = append(spans, s)
	}
	return spans
}
