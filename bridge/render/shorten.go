package render

import (
	"unicode/utf8"

	"linco-tray/bridge/approval"
)

// Shorten keeps a text's first n characters, and adds "…" if there were more.
func Shorten(text string, n int) string { return approval.Shorten(text, n) }

// Head returns at most a text's first n bytes, in whole characters. It is for limits on memory and on the wire.
func Head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for back := 1; back < utf8.UTFMax && n > 0 && !utf8.RuneStart(text[n]); back++ {
		n--
	}
	return text[:n]
}

// Tail is Head for a text's end.
func Tail(text string, n int) string {
	from := max(0, len(text)-n)
	for skipped := 1; skipped < utf8.UTFMax && from > 0 && from < len(text) && !utf8.RuneStart(text[from]); skipped++ {
		from++
	}
	return text[from:]
}
