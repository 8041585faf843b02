package telegram

import (
	"context"
	"slices"
	"sync"
	"time"
	"unicode/utf16"
)

// intake passes updates on, each chat's in their order, and works out which may be confirmed. An offset confirms all
// that lies before it, so the updates behind one that has to wait come again with it, and must not be taken again.
type intake struct {
	c        *Channel
	taken    map[int64]chan struct{} // by update; closed once the host has it
	gathered map[int64]int           // how many parts an unfinished message had, by its first update
	groups   sync.WaitGroup
}

// pass takes the new ones of all unconfirmed updates, and returns the next offset. It waits a second at most.
func (in *intake) pass(ctx context.Context, updates []update, offset int64) int64 {
	taken, gathered := map[int64]chan struct{}{}, map[int64]int{}
	for _, u := range updates {
		taken[u.ID] = in.taken[u.ID]
	}
	latest, unfinished := map[int64]chan struct{}{}, map[int64]bool{} // by chat
	for i, u := range updates {
		chat := u.chat()
		if taken[u.ID] == nil && !unfinished[chat] {
			own := slices.DeleteFunc(slices.Clone(updates[i:]), func(other update) bool { return other.chat() != chat })
			n := together(own)
			// The rest of an album may be on its way. Its start stays unconfirmed, and comes again with it.
			if n == len(own) && n > in.gathered[u.ID] && in.c.mayContinue(own[n-1].Message) {
				gathered[u.ID], unfinished[chat] = n, true
				continue
			}
			done := in.start(ctx, own[:n], latest[chat])
			for _, part := range own[:n] {
				taken[part.ID] = done
			}
		}
		latest[chat] = taken[u.ID]
	}
	in.taken, in.gathered = taken, gathered

	patience := time.After(in.c.cfg.Second)
	for _, u := range updates {
		select {
		case <-taken[u.ID]:
			offset = u.ID + 1
		case <-patience:
			return offset
		case <-ctx.Done():
			return offset
		}
	}
	return offset
}

// start takes one message or press, after the chat's previous one if there is one. What it returns stays open if ctx
// ends first.
func (in *intake) start(ctx context.Context, parts []update, previous chan struct{}) chan struct{} {
	done := make(chan struct{})
	take := func() {
		if previous != nil {
			select {
			case <-previous:
			case <-ctx.Done():
				return
			}
		}
		if in.c.take(ctx, parts); ctx.Err() == nil {
			close(done)
		}
	}
	if (route{Chat: parts[0].chat()}).group() { // Telegram must first say who can read it
		in.groups.Go(take)
	} else {
		take()
	}
	return done
}

// together counts the updates at the start that make one message: an album, or a text that the sender's app has split.
func together(updates []update) int {
	n := 1
	for ; n < len(updates); n++ {
		last, next := updates[n-1].Message, updates[n].Message
		if last == nil || next == nil || last.From == nil || next.From == nil || routeOf(last).key() != routeOf(next).key() || last.From.ID != next.From.ID {
			break
		}
		album := last.Album != "" && last.Album == next.Album
		// A command is never taken for the rest of a text: it may be a /stop.
		if split := full(last) && next.Text != "" && next.Text[0] != '/' && next.Date-last.Date <= 1; !album && !split {
			break
		}
	}
	return n
}

func full(m *incoming) bool { return len(utf16.Encode([]rune(m.Text))) >= maxText-96 }

func (c *Channel) mayContinue(m *incoming) bool {
	return m != nil && c.heard(m) && (m.Album != "" || full(m))
}

func (c *Channel) take(ctx context.Context, updates []update) {
	first := updates[0]
	switch {
	case first.Press != nil:
		c.press(ctx, first.Press)
	case first.Message == nil:
	case c.heard(first.Message):
		var parts []*incoming
		for _, u := range updates {
			parts = append(parts, u.Message)
		}
		c.receive(ctx, parts)
	default:
		c.claim(first.Message)
	}
}
