package approval

import (
	"fmt"
	"strings"
	"unicode"
)

// Shorten keeps a text's first n characters, and adds "…" if there were more. Packages above this one call render.Shorten.
func Shorten(text string, n int) string {
	for i := range text {
		if n--; n < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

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
