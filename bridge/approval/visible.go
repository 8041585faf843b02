package approval

import (
	"fmt"
	"strings"
	"unicode"
)

// Visible makes outside text safe to read: valid UTF-8, with control and direction characters spelled out, so that
// nothing in it can hide or reorder the rest. Line feeds and tabs stay.
func Visible(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, c := range text {
		if c != '\n' && c != '\t' && unicode.In(c, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&b, "<U+%04X>", c)
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}
