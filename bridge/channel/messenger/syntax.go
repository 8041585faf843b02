package messenger

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"linco-tray/bridge/render"
)

// syntax turns commands as they are typed on a service into the bridge's, and back.
type syntax struct {
	prefix   byte
	commands []Command
}

// SplitCommand returns a command's name in lower case and its arguments, or nothing if the text is none.
func SplitCommand(text string) (name, rest string) {
	text, ok := strings.CutPrefix(strings.TrimSpace(text), "/")
	if !ok {
		return "", ""
	}
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		text, rest = text[:i], strings.TrimSpace(text[i:])
	}
	return strings.ToLower(text), rest
}

// read spells one of the bridge's commands as the bridge does. Of any other text it changes only a command's prefix.
func (x syntax) read(text string) string {
	text = x.withSlash(text)
	name, rest := SplitCommand(text)
	name = strings.ReplaceAll(name, "_", "-") // some menus allow no hyphen
	if !x.knows(name) {
		return text
	}
	if flag, ok := strings.CutPrefix(rest, "—"); ok { // what phones make of two hyphens
		rest = "--" + flag
	}
	return strings.TrimSpace("/" + name + " " + rest)
}

// withSlash turns the service's prefix into the bridge's. Two prefixes force an agent's own command, as two slashes do.
func (x syntax) withSlash(text string) string {
	prefix := string(x.prefix)
	name := strings.TrimLeft(text, prefix)
	count := len(text) - len(name)
	if x.prefix == 0 || count == 0 || count > 2 || name == "" || name[0]|0x20 < 'a' || name[0]|0x20 > 'z' {
		return text
	}
	return strings.Repeat("/", count) + name
}

var mentionedCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s(])(//?)([\w./:-]*\w)`) })

// withPrefix writes the commands in one of our own texts as they are typed on this service. Blocks of code are left alone.
func (x syntax) withPrefix(t render.Text) render.Text { return x.withPrefixFor(t, x.knows) }

func (x syntax) withPrefixFor(t render.Text, isCommand func(name string) bool) render.Text {
	if x.prefix == 0 {
		return t
	}
	plain := []byte(t.Plain)
	for _, match := range mentionedCommand().FindAllStringSubmatchIndex(t.Plain, -1) {
		at, name := match[2], t.Plain[match[4]:match[5]]
		if isCommand(name) && !slices.ContainsFunc(t.Spans, func(s render.Span) bool { return s.Style == render.Block && s.Start <= at && at < s.End }) {
			plain[at], plain[match[3]-1] = x.prefix, x.prefix
		}
	}
	t.Plain = string(plain)
	return t
}

func (x syntax) knows(command string) bool {
	return slices.ContainsFunc(x.commands, func(known Command) bool { return known.Name == command })
}
