package approval

import (
	"fmt"
	"strings"
	"unicode"
)

// Visible makes outside text safe to read: valid UTF-8, with control, direction and zero-width characters spelled
// out, so that nothing in it can hide or reorder the rest. Line feeds and tabs stay, and so do the two joiners
// that emoji and several scripts are written with.
func Visible(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, c := range text {
		if !strings.ContainsRune("\n\t\u200c\u200d", c) && unicode.In(c, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&b, "<U+%04X>", c)
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

// Fence returns a run of at least so many backticks, and of more than any in the text, to keep it inside Markdown code.
func Fence(text string, least int) string {
	run := 0
	for _, c := range []byte(text) {
		if run++; c != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
