package messenger

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"linco-tray/bridge/render"
)

// withSlash turns the service's prefix into the bridge's. Two prefixes force an agent's own command, as two slashes do.
func (c *Channel) withSlash(text string) string {
	prefix := string(c.traits.Prefix)
	name := strings.TrimLeft(text, prefix)
	count := len(text) - len(name)
	if c.traits.Prefix == 0 || count == 0 || count > 2 || name == "" || name[0]|0x20 < 'a' || name[0]|0x20 > 'z' {
		return text
	}
	return strings.Repeat("/", count) + name
}

var mentionedCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s(])(//?)([\w./:-]*\w)`) })

// withPrefix writes the commands in one of our own texts as they are typed on this service. Blocks of code are left alone.
func (c *Channel) withPrefix(t render.Text) render.Text { return c.withPrefixFor(t, c.knows) }

func (c *Channel) withPrefixFor(t render.Text, isCommand func(name string) bool) render.Text {
	if c.traits.Prefix == 0 {
		return t
	}
	plain := []byte(t.Plain)
	for _, match := range mentionedCommand().FindAllStringSubmatchIndex(t.Plain, -1) {
		at, name := match[2], t.Plain[match[4]:match[5]]
		if isCommand(name) && !slices.ContainsFunc(t.Spans, func(s render.Span) bool { return s.Style == render.Block && s.Start <= at && at < s.End }) {
			plain[at], plain[match[3]-1] = c.traits.Prefix, c.traits.Prefix
		}
	}
	t.Plain = string(plain)
	return t
}

func (c *Channel) knows(command string) bool {
	return slices.ContainsFunc(slices.Concat(c.cfg.Commands, ownCommands), func(known Command) bool { return known.Name == command })
}
