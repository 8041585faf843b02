package render

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Limit is what one message of a chat app holds.
type Limit struct {
	Size  int
	Spans int // 0 is no limit
	// Measure is for an app that counts its markup too. It never gives less than Units, which stands in if it is nil.
	Measure func(Text) int
}

// Units counts UTF-16 units, as most chat apps do. They are never fewer than the characters.
func Units(text string) (units int) {
	for _, c := range text {
		units += utf16.RuneLen(c)
	}
	return units
}

func (l Limit) measure(t Text) int {
	if l.Measure == nil {
		return Units(t.Plain)
	}
	return l.Measure(t)
}

func (l Limit) fits(t Text) bool {
	return (l.Spans == 0 || len(t.Spans) <= l.Spans) && l.measure(t) <= l.Size
}

// Beside returns the room that some texts leave in a message, with the gaps between them.
func (l Limit) Beside(texts ...Text) Limit {
	const gap = 16 // two line feeds, in the wordiest markup
	for _, t := range texts {
		if l.Size -= l.measure(t) + gap; l.Spans > 0 {
			l.Spans = max(1, l.Spans-len(t.Spans))
		}
	}
	return l
}

// longest returns the greatest length up to most at which a part fits, or 0. A longer part is never a smaller one.
func (l Limit) longest(most int, part func(length int) Text) int {
	most = min(most, 3*max(l.Size, 0)) // a unit is at most three bytes
	if l.fits(part(most)) {
		return most
	}
	fitting := 0
	for most-fitting > 1 {
		if middle := (fitting + most) / 2; l.fits(part(middle)) {
			fitting = middle
		} else {
			most = middle
		}
	}
	return fitting
}

// cut returns where a message that starts at from should end: within the limit, and at the best break in its second half.
func (l Limit) cut(t Text, from int) int {
	rest := t.Plain[from:]
	end := from + len(Head(rest, l.longest(len(rest), func(n int) Text { return t.slice(from, from+len(Head(rest, n))) })))
	if end == len(t.Plain) {
		return end
	} else if end == from {
		_, size := utf8.DecodeRuneInString(rest)
		return from + size
	}
	half := from + (end-from)/2
	for _, s := range t.Spans { // code moves to the next message whole, if that wastes little
		if s.code() && s.Start > half && s.Start < end && s.End > end {
			return s.Start
		}
	}
	for _, gap := range []string{"\n\n", "\n", " "} {
		if i := strings.LastIndex(t.Plain[half:end], gap); i >= 0 {
			return half + i + len(gap)
		}
	}
	return end
}

// Split makes messages of a text. None is blank, since chat apps refuse that.
func (l Limit) Split(t Text) (parts []Text) {
	for from := 0; from < len(t.Plain); {
		to := l.cut(t, from)
		if part := t.slice(from, to); strings.TrimSpace(part.Plain) != "" {
			parts = append(parts, part)
		}
		from = to
	}
	return parts
}

// Start returns as much of a text's start as fits.
func (l Limit) Start(t Text) (_ Text, whole bool) {
	end := l.cut(t, 0)
	return t.slice(0, end), end == len(t.Plain)
}

// End returns as much of a text's end as fits, and marks a cut.
func (l Limit) End(t Text) Text {
	if l.fits(t) {
		return t
	}
	mark, size := Literal("…"), len(t.Plain)
	kept := Tail(t.Plain, l.Beside(mark).longest(size, func(n int) Text { return t.slice(size-len(Tail(t.Plain, n)), size) }))
	if i := strings.IndexByte(kept[:len(kept)/4], '\n'); i >= 0 {
		kept = kept[i:]
	}
	return Join(1, mark, t.slice(size-len(kept), size))
}
