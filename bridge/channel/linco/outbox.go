package linco

import (
	"slices"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

const (
	itemOverhead = 256      // about what an item costs beside its texts
	slimText     = 120      // what a full outbox keeps of a tool's input or output
	clippedText  = 64 << 10 // what is sent of an answer that the server refused for its size
	maxFileSends = 2
)

// item is one thing to say. It becomes frames only when it is written, so that text which waits is merged,
// and so that its address suits that moment.
type item struct {
	reply *reply
	// body is a *stream, narration, frame, event.ToolCall, event.ToolResult, event.File or event.End.
	body      any
	size      int  // bytes held
	droppable bool // a later frame says the same, or nothing depends on it
	slim      bool

	seq   uint64 // its place among all writes
	sends int
	wire  int64 // bytes written for it last time
}

func (it *item) release() {
	if file, ok := it.body.(event.File); ok {
		file.Content.Close()
	}
}

// outbox keeps items, in order, until the server has confirmed them.
type outbox struct {
	sent    []*item // written on this link and not confirmed
	waiting []*item
	seq     uint64 // of the latest write
	bytes   int
	limit   int
	floor   int // what was left after the latest shedding
}

func (o *outbox) push(it *item) {
	it.size += itemOverhead
	o.waiting = append(o.waiting, it)
	o.bytes += it.size
	if o.bytes > max(o.limit, o.floor+o.limit/8) { // the margin keeps an outbox of bare events from being walked on every push
		o.shed()
	}
}

// next takes the item to write now, or returns nil.
func (o *outbox) next() *item {
	if len(o.waiting) == 0 {
		o.waiting = nil
		return nil
	}
	it := o.waiting[0]
	o.waiting[0], o.waiting = nil, o.waiting[1:]
	o.seq++
	it.seq = o.seq
	it.sends++
	o.sent = append(o.sent, it)
	return it
}

// confirm forgets the writes up to seq, and returns the turns that are now delivered.
func (o *outbox) confirm(seq uint64) []channel.Turn {
	n := 0
	for n < len(o.sent) && o.sent[n].seq <= seq {
		n++
	}
	turns := o.forget(o.sent[:n])
	o.sent = slices.Delete(o.sent, 0, n)
	return turns
}

// clear forgets everything, and returns the turns whose end was among it.
func (o *outbox) clear() []channel.Turn {
	turns := o.forget(slices.Concat(o.sent, o.waiting))
	o.sent, o.waiting = nil, nil
	return turns
}

func (o *outbox) forget(items []*item) (turns []channel.Turn) {
	for _, it := range items {
		o.drop(it)
		if _, ok := it.body.(event.End); ok {
			turns = append(turns, it.reply.delivers...)
		}
	}
	o.floor = min(o.floor, o.bytes)
	return turns
}

func (o *outbox) drop(it *item) {
	o.bytes -= it.size
	it.release()
}

// rewind prepares what is unconfirmed for the next link. Nobody knows which deltas arrived,
// so each stream is left with its last item, as a snapshot.
func (o *outbox) rewind() {
	all := slices.Concat(o.sent, o.waiting)
	last := map[*stream]*item{}
	for _, it := range all {
		if s, ok := it.body.(*stream); ok {
			last[s] = it
			s.stale, s.queued = true, true
		}
	}
	o.sent = nil
	o.waiting = slices.DeleteFunc(all, func(it *item) bool {
		gone := false
		switch body := it.body.(type) {
		case *stream:
			gone = last[body] != it
		case event.File:
			if gone = it.sends >= maxFileSends; gone {
				it.reply.lose(body.Name, "the connection broke twice before the server confirmed it")
			}
		}
		if gone {
			o.drop(it)
		}
		return gone
	})
}

// shed makes room, oldest first: it drops what is droppable, then shortens tool steps.
// Tool steps themselves, requests, results, files and ends always stay.
func (o *outbox) shed() {
	target := o.limit / 4 * 3
	dropSpare := func(it *item) bool {
		s, isStream := it.body.(*stream)
		if o.bytes <= target || !it.droppable || isStream && !s.closed {
			return false
		}
		o.drop(it)
		return true
	}
	o.sent = slices.DeleteFunc(o.sent, dropSpare)
	o.waiting = slices.DeleteFunc(o.waiting, dropSpare)
	for _, it := range slices.Concat(o.sent, o.waiting) {
		if o.bytes > target {
			o.shorten(it)
		}
	}
	o.floor = o.bytes
}

func (o *outbox) shorten(it *item) {
	if it.slim {
		return
	}
	it.slim = true
	cut := func(text *string) {
		if short := clip(*text, slimText); len(short) < len(*text) {
			o.resize(it, len(short)-len(*text))
			*text = short
		}
	}
	switch body := it.body.(type) {
	case event.ToolCall:
		cut(&body.Input)
		it.body = body
	case event.ToolResult:
		cut(&body.Output)
		it.body = body
	}
}

func (o *outbox) resize(it *item, by int) {
	it.size += by
	o.bytes += by
}

// refuseLargest gives up the frame that the server cannot take, which would otherwise end every link from now on.
func (o *outbox) refuseLargest() {
	if len(o.sent) == 0 {
		return
	}
	it := slices.MaxFunc(o.sent, func(a, b *item) int { return int(a.wire - b.wire) })
	it.wire = 0
	const why = "it is larger than the server takes"
	switch body := it.body.(type) {
	case event.End:
		before := len(body.Text)
		body.Text, body.References = clip(body.Text, min(clippedText, before/2)), nil
		o.resize(it, len(body.Text)-before)
		it.body = body
		return
	case event.ToolCall, event.ToolResult:
		o.shorten(it)
		return
	case event.File:
		it.reply.lose(body.Name, why)
	case frame:
		if body["type"] == "slash_command_result" {
			it.reply.lose("the result", why)
		}
	case *stream:
		body.refused = true
	}
	o.drop(it)
	o.sent = slices.DeleteFunc(o.sent, func(other *item) bool { return other == it })
}
