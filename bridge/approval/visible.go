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
