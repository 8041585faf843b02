package linco

import (
	"strings"
	"time"
)

const (
	// Text is flushed ten times a second. When many chats stream at once they share 200 frames a second, but get two each.
	flushEvery   = 100 * time.Millisecond
	flushPerChat = 5 * time.Millisecond
	slowestFlush = 500 * time.Millisecond
	// A snapshot repeats all the text so far, which mends what the platform's Markdown repair does to deltas.
	// A stream may spend freeSnapshots bytes on them, and snapshotShare more for each byte of its text.
	freeSnapshots = 16 << 10
	snapshotShare = 4
	maxStream     = 1 << 20 // longer running text starts afresh; the answer itself is not affected
)

// stream is running text between two tool steps: the reply's progress, or its thinking.
type stream struct {
	reply    *reply
	thinking bool
	text     strings.Builder

	sent    int   // bytes of text that the server has been given
	spent   int   // bytes spent on snapshots
	link    *link // the one that they were given on
	begun   bool  // visible text has been queued, so more can wait for the flush
	stale   bool  // the next frame must be a snapshot
	exact   bool  // the latest frame was one
	dirty   bool  // in account.dirty
	queued  bool  // an item for it waits in the outbox
	closed  bool
	refused bool // by the server
}

// add takes more text. The first that can be seen leaves at once.
func (s *stream) add(delta string) {
	s.text.WriteString(delta)
	if s.begun {
		s.later()
	} else if strings.TrimSpace(delta) != "" {
		s.begun = true
		s.now()
	}
}

func (s *stream) now() {
	if !s.queued && !s.refused {
		s.queued = true
		s.reply.push(&item{reply: s.reply, body: s, droppable: true})
	}
}

// later leaves the stream to the account's next flush. Its timer runs only while there is text to flush.
func (s *stream) later() {
	a := s.reply.account
	if s.dirty || s.queued {
		return
	}
	s.dirty = true
	if a.dirty = append(a.dirty, s); len(a.dirty) > 1 {
		return
	}
	wait := min(max(flushEvery, time.Duration(len(a.open))*flushPerChat), slowestFlush)
	if a.flush == nil {
		a.flush = time.AfterFunc(wait, a.flushStreams)
	} else {
		a.flush.Reset(wait)
	}
}

func (a *account) flushStreams() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.dirty {
		if s.dirty = false; !s.closed {
			s.now()
		}
	}
	a.dirty = nil
}

// close sends what is left. Thinking ends on a snapshot, because the platform stores it and trims each delta.
func (s *stream) close() {
	if s == nil {
		return
	}
	s.closed = true
	if s.thinking && !s.exact {
		s.stale = true
	}
	if s.begun && (s.stale || s.sent < s.text.Len()) {
		s.now()
	}
	// From here on only the outbox holds the text.
	out := &s.reply.out
	for _, items := range [][]*item{out.waiting, out.sent} {
		for i := len(items) - 1; i >= 0 && (s.queued || s.link != nil); i-- {
			if items[i].body == any(s) {
				out.resize(items[i], s.text.Len())
				return
			}
		}
	}
}

// take returns the frame that brings the server up to date, or nil if there is nothing to show.
func (s *stream) take(l *link) frame {
	s.queued = false
	text, header := s.text.String(), ""
	if !s.thinking {
		header = s.reply.header()
	}
	delta := text[s.sent:]
	must := s.stale || s.link != l
	if s.refused || !must && delta == "" || strings.TrimSpace(header) == "" && strings.TrimSpace(text) == "" {
		return nil
	}
	f := frame{"type": "stream_chunk", "mode": "chunk", "phase": "progress", "ephemeral": true, "replacePrevious": false}
	if s.thinking {
		f = thinkingFrame("summary")
	}
	f["delta"], f["done"] = delta, false

	size := len(header) + len(text)
	if s.exact = must || s.spent+size <= freeSnapshots+snapshotShare*len(text); s.exact {
		s.spent += size
		f["fullText"] = header + text
		if s.thinking {
			f["text"] = delta // never without fullText: the platform would take it for the whole
		}
	}
	s.sent, s.link, s.stale = len(text), l, false
	return f
}
