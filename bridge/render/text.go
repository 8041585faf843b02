package render

import (
	"slices"
	"strings"
)

// Text is formatted text. The formatting travels beside the characters, so nothing in them is ever parsed.
type Text struct {
	Plain string // valid UTF-8
	// Spans are in order, an outer one before those inside it. They nest as the strictest chat app demands: code holds
	// and lies in nothing, and a quote or a link holds only bold, italic and struck text.
	Spans []Span
}

// Span formats Plain[Start:End].
type Span struct {
	Style      Style
	Start, End int
	URL        string // of a Link: on the web
	Language   string // of a Block, as the agent wrote it
}

// Style is a kind of formatting.
type Style int

// The styles.
const (
	Bold Style = iota + 1
	Italic
	Struck
	Code
	Block // of code
	Link
	Quote
)

func (s Span) code() bool { return s.Style == Code || s.Style == Block }

// Literal is text without formatting.
func Literal(text string) Text { return Text{Plain: strings.ToValidUTF8(text, "\uFFFD")} }

// slice returns a stretch without the line feeds at its ends. A span that it cuts is kept in part.
func (t Text) slice(from, to int) Text {
	for from < to && t.Plain[from] == '\n' {
		from++
	}
	for from < to && t.Plain[to-1] == '\n' {
		to--
	}
	part := Text{Plain: t.Plain[from:to]}
	for _, s := range t.Spans {
		if s.Start, s.End = max(s.Start, from)-from, min(s.End, to)-from; s.Start < s.End {
			part.Spans = append(part.Spans, s)
		}
	}
	return part
}

// Builder puts a Text together. The zero value is empty.
type Builder struct {
	plain []byte
	spans []Span

	styles []Style // in force
	run    []int   // the spans that more text in these styles extends
	inside bool    // code, a quote or a link
}

// Text returns what has been written, without the line feeds at its ends.
func (b *Builder) Text() Text { return Text{string(b.plain), b.spans}.slice(0, len(b.plain)) }

// Write adds characters in the styles that are in force.
func (b *Builder) Write(text string) {
	if text == "" {
		return
	}
	if b.run == nil {
		for _, style := range b.styles {
			b.run = append(b.run, len(b.spans))
			b.spans = append(b.spans, Span{Style: style, Start: len(b.plain)})
		}
	}
	b.plain = append(b.plain, Literal(text).Plain...)
	for _, i := range b.run {
		b.spans[i].End = len(b.plain)
	}
}

// Styled makes what fill writes Bold, Italic or Struck.
func (b *Builder) Styled(style Style, fill func()) {
	if slices.Contains(b.styles, style) {
		fill()
		return
	}
	b.styles, b.run = append(b.styles, style), nil
	fill()
	b.styles, b.run = b.styles[:len(b.styles)-1], nil
}

// enclose makes a span of what fill adds. Where none may nest, it adds the characters alone.
func (b *Builder) enclose(s Span, fill func()) {
	if b.inside {
		fill()
		return
	}
	styles := b.styles
	if s.code() {
		b.styles = nil
	}
	at := len(b.spans)
	s.Start, b.inside, b.run = len(b.plain), true, nil
	fill()
	b.styles, b.inside, b.run = styles, false, nil
	if s.End = len(b.plain); s.End > s.Start {
		b.spans = slices.Insert(b.spans, at, s)
	}
}

// Block adds a block of code.
func (b *Builder) Block(text, language string) {
	b.enclose(Span{Style: Block, Language: language}, func() { b.Write(strings.TrimRight(text, "\n")) })
}

// Gap ends the text with at least n line feeds, unless there is no text yet.
func (b *Builder) Gap(n int) {
	for i := len(b.plain) - 1; i >= 0 && b.plain[i] == '\n'; i-- {
		n--
	}
	if len(b.plain) > 0 && n > 0 {
		b.plain = append(b.plain, strings.Repeat("\n", n)...)
		b.run = nil
	}
}

// Add appends a text with its formatting.
func (b *Builder) Add(t Text) {
	for _, s := range t.Spans {
		s.Start, s.End = s.Start+len(b.plain), s.End+len(b.plain)
		b.spans = append(b.spans, s)
	}
	b.plain, b.run = append(b.plain, t.Plain...), nil
}

// Join puts texts one below the other, each after gap line feeds.
func Join(gap int, texts ...Text) Text {
	var b Builder
	for _, t := range texts {
		b.Gap(gap)
		b.Add(t)
	}
	return b.Text()
}
