package discord

import (
	"regexp"
	"strings"
)

// rules are the Markdown of Discord's apps, in the order in which they are tried at each place. A rule's group is what
// stays of it. Discord documents no grammar, so they err towards taking a character for markup.
var rules = []struct {
	pattern           *regexp.Regexp
	lineStart, nested bool
}{
	{regexp.MustCompile("^```(?:[\\w+.#-]+\n)?\n*((?s:.+?))\n*```"), false, false},
	{regexp.MustCompile(`^> ()`), true, false},
	{regexp.MustCompile(`^ *(?:#{1,3}|-#|[-*]|\d+\.|>>>) +()`), true, false},
	{regexp.MustCompile(`^\\([^0-9A-Za-z\s])`), false, false},
	{regexp.MustCompile(`^<(https?://[^\s>]+)>`), false, false},
	{regexp.MustCompile(`^(https?://[^\s<]+[^<.,:;"')\]\s])`), false, false},
	{regexp.MustCompile(`^<(?:@[!&]?|#|t:|a?:\w+:)\d+>()`), false, false},
	{regexp.MustCompile(`^:[\w+-]+:()`), false, false},
	{regexp.MustCompile("^`([^`]+)`"), false, false},
	{regexp.MustCompile(`^\[((?:\\.|[^\]\\])+)\]\([^)]*\)`), false, true},
	{regexp.MustCompile(`(?s)^\*\*((?:\\.|[^\\])+?)\*\*`), false, true},
	{regexp.MustCompile(`(?s)^\*((?:\\.|[^\\*\s])(?:\\.|[^\\*])*)\*`), false, true},
	{regexp.MustCompile(`(?s)^_((?:\\.|[^\\_])+)_`), false, true},
	{regexp.MustCompile(`(?s)^~~((?:\\.|[^\\])+?)~~`), false, true},
	{regexp.MustCompile(`(?s)^\|\|(.+?)\|\|`), false, true},
}

// Shown returns the characters that a person sees of a message's content.
func Shown(content string) string { return shown(content, true) }

func shown(content string, lineStart bool) string {
	var out strings.Builder
next:
	for content != "" {
		for _, rule := range rules {
			if rule.lineStart && !lineStart || !rule.lineStart && !strings.ContainsRune("`\\<h:[*_~|", rune(content[0])) {
				continue
			}
			if match := rule.pattern.FindStringSubmatch(content); match != nil {
				if rule.nested {
					match[1] = shown(match[1], false)
				}
				out.WriteString(match[1])
				content, lineStart = content[len(match[0]):], rule.lineStart
				continue next
			}
		}
		out.WriteByte(content[0])
		content, lineStart = content[1:], content[0] == '\n'
	}
	return out.String()
}
