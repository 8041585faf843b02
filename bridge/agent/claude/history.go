package claude

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"linco-tray/bridge/event"
	"linco-tray/bridge/render"

	"github.com/tidwall/gjson"
)

// The limits of one History. The newest rounds use up the shared ones first.
const (
	maxText        = 256 << 10 // for one side of a round, or one thought
	maxAllText     = 4 << 20
	maxAllThinking = 1 << 20
	maxInline      = 4 << 20 // for one file, as base64
	maxAllInline   = 8 << 20
	// countBytes is how much more is read, at most, only to number the rounds.
	countBytes = 2 << 20
)

func (c *claude) History(ctx context.Context, dir, id string, limit int, thinking bool) (event.History, error) {
	t, err := c.openTranscript(dir, id)
	if err != nil {
		return event.History{}, err
	}
	defer t.close()
	h, err := t.history(ctx, limit, thinking)
	h.Dir = cmp.Or(t.start().Dir, dir)
	return h, err
}

func (t *transcript) history(ctx context.Context, limit int, thinking bool) (event.History, error) {
	h := event.History{SourceBytes: t.size}
	b := roundBuilder{thinking: thinking, textRoom: maxAllText, thinkingRoom: maxAllThinking, inlineRoom: maxAllInline}
	total, counted := 0, true
	for r := range t.backward(0) {
		if err := cmp.Or(r.err, ctx.Err()); err != nil {
			return event.History{}, fmt.Errorf("The conversation cannot be read: %w. Try again.", err)
		}
		h.ScannedBytes = t.size - r.offset
		if round, ok := b.take(r); ok {
			if total++; total <= limit {
				h.Rounds = append(h.Rounds, round)
			}
		}
		if total >= limit {
			if counted = r.offset <= countBytes; !counted {
				break
			}
			b.counting = true
		}
	}
	if counted {
		for i := range h.Rounds {
			h.Rounds[i].Ordinal = total - i
		}
	}
	slices.Reverse(h.Rounds)
	return h, nil
}

// roundBuilder puts rounds together from records that come last first.
type roundBuilder struct {
	thinking, counting                 bool
	textRoom, thinkingRoom, inlineRoom int

	round     event.Round
	responded bool   // the model did anything at all
	answered  bool   // the last text of this stretch of work has been seen
	answerID  string // the response that it is in, while that may have earlier text blocks
}

// take returns a round when the record is its start.
func (b *roundBuilder) take(r record) (event.Round, bool) {
	switch {
	case r.kind == response:
		b.responded = true
		if !b.counting && (b.thinking || !b.answered || b.answerID != "") {
			b.respond(r)
		}
	case r.kind == wakeUp:
		b.answered = false
	case r.kind == prompt, r.kind == command && b.responded:
		round := b.round
		b.round, b.responded, b.answered, b.answerID = event.Round{}, false, false, ""
		if !b.counting {
			round.Offset = r.offset
			round.User = event.Utterance{Text: spend(r.text, &b.textRoom), Time: r.time(), Files: b.files(r.content)}
			round.Assistant.Text = spend(round.Assistant.Text, &b.textRoom)
			slices.Reverse(round.Thinking)
		}
		return round, true
	}
	return event.Round{}, false
}

func (b *roundBuilder) respond(r record) {
	if id := r.line.Get("message.id").Str; !b.answered || id != b.answerID {
		if b.answerID = ""; !b.answered {
			b.answerID = id
		}
	}
	answer := &b.round.Assistant
	inAnswer := !b.answered || b.answerID != ""
	for _, block := range slices.Backward(r.content.Array()) {
		text, thought := cmp.Or(block.Str, block.Get("text").Str), block.Get("thinking").Str
		switch {
		case strings.TrimSpace(text) != "" && inAnswer:
			if answer.Text == "" {
				answer.Text, answer.Time = text, r.time()
			} else if len(answer.Text) <= maxText {
				answer.Text = text + "\n\n" + answer.Text
			}
			b.answered = true
		case b.thinking && b.thinkingRoom > 0 && strings.TrimSpace(text+thought) != "":
			b.round.Thinking = append(b.round.Thinking, event.Thought{Text: spend(text+thought, &b.thinkingRoom), Time: r.time(), Progress: text != ""})
		}
	}
	if inAnswer {
		answer.Files = append(b.files(r.content), answer.Files...)
	}
}

// files returns the inline files that still fit.
func (b *roundBuilder) files(content gjson.Result) []event.Inline {
	var files []event.Inline
	for _, block := range content.Array() {
		source := block.Get("source")
		data := source.Get("data").Str
		if source.Get("type").Str != "base64" || data == "" || len(data) > min(maxInline, b.inlineRoom) {
			continue
		}
		b.inlineRoom -= len(data)
		mime := clip(source.Get("media_type").Str, maxTitle)
		_, extension, _ := strings.Cut(mime, "/")
		name := cmp.Or(block.Get("title").Str, fmt.Sprintf("%s-%d.%s", block.Get("type").Str, len(files)+1, cmp.Or(extension, "bin")))
		files = append(files, event.Inline{Name: clip(name, maxTitle), MIME: mime, Base64: strings.Clone(data)})
	}
	return files
}

// spend takes a text out of a shared allowance. When that is used up, a text still keeps its beginning.
func spend(text string, room *int) string {
	text = clip(text, max(maxTitle, min(maxText, *room)))
	*room -= len(text)
	return text
}

// clip returns a copy of at most size bytes, and an ellipsis if there was more.
func clip(text string, size int) string {
	if len(text) > size {
		return strings.ToValidUTF8(render.Head(text, size), "\uFFFD") + "…"
	}
	return strings.Clone(strings.ToValidUTF8(text, "\uFFFD"))
}
