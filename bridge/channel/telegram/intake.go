package telegram

import (
	"context"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// pollSeconds and messenger.CallPatience together are how long a dead link can go unnoticed.
const pollSeconds = 30

// Listen reads updates, and confirms each only once it is on disk.
func (b *bot) Listen(ctx context.Context, in messenger.Inbox) (err error) {
	defer b.Close()
	if b.name == "" {
		if b.name, err = b.username(ctx); err != nil {
			return err
		}
	}
	// A first call that does not wait proves the link at once.
	for wait := 0; ; wait = pollSeconds {
		began := time.Now()
		updates, err := b.updates(ctx, b.offset, wait)
		if err != nil {
			return err
		}
		if wait == 0 {
			in.Connected()
		}
		if len(updates) == 0 {
			// All is confirmed. After a quiet week the next id is random, and an old offset could discard it.
			b.offset = 0
			if wait > 0 { // a server that does not hold the call must not be hammered
				messenger.Sleep(ctx, b.second-time.Since(began))
			}
		}
		b.pass(in, updates)
		b.confirm(ctx, updates)
	}
}

// pass hands over the new ones of all unconfirmed updates. An offset confirms all that lies before it, so the updates
// behind one that has to wait come again with it, and must not be taken again.
func (b *bot) pass(in messenger.Inbox, updates []update) {
	taken, gathered := map[int64]<-chan struct{}{}, map[int64]int{}
	for _, u := range updates {
		taken[u.ID] = b.taken[u.ID]
	}
	unfinished := map[int64]bool{} // by chat
	for i, u := range updates {
		chat := u.chat()
		if taken[u.ID] != nil || unfinished[chat] {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(updates[i:]), func(other update) bool { return other.chat() != chat })
		n := together(own)
		// The rest of an album may be on its way. Its start stays unconfirmed, and comes again with it.
		if last := own[n-1].Message; n == len(own) && n > b.gathered[u.ID] && mayContinue(last) && in.Paired(placeOf(last).User) {
			gathered[u.ID], unfinished[chat] = n, true
			continue
		}
		done := b.take(in, own[:n])
		for _, part := range own[:n] {
			taken[part.ID] = done
		}
	}
	b.taken, b.gathered = taken, gathered
}

// confirm moves the offset past the updates that are on disk. It waits a second at most.
func (b *bot) confirm(ctx context.Context, updates []update) {
	patience := time.After(b.second)
	for _, u := range updates {
		select {
		case <-b.taken[u.ID]:
			b.offset = u.ID + 1
		case <-patience:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (b *bot) take(in messenger.Inbox, parts []update) <-chan struct{} {
	if q := parts[0].Press; q != nil {
		return in.Press(b.press(q))
	}
	if stop := parts[0].Stop; stop != nil {
		draft, _ := stop.Draft.Int64()
		return in.StopDraft(messenger.Private(decimal(stop.Chat.ID)), draft)
	}
	if m := parts[0].Message; m != nil && m.MovedTo != 0 {
		in.Moved(decimal(m.Chat.ID), decimal(m.MovedTo))
	} else if m != nil && m.MovedFrom != 0 {
		in.Moved(decimal(m.MovedFrom), decimal(m.Chat.ID))
	}
	if m, ours := b.read(parts); ours {
		return in.Receive(m)
	}
	skipped := make(chan struct{})
	close(skipped)
	return skipped
}

// together counts the updates at the start that make one message: an album, or a text that the sender's app has split.
func together(updates []update) int {
	n := 1
	for ; n < len(updates); n++ {
		last, next := updates[n-1].Message, updates[n].Message
		if last == nil || next == nil || placeOf(last) != placeOf(next) {
			break
		}
		album := last.Album != "" && last.Album == next.Album
		// A command is never taken for the rest of a text: it may be a /stop.
		name, _ := messenger.SplitCommand(next.Text)
		command := name != "" && !strings.ContainsAny(name, "/.*")
		if split := full(last) && next.Text != "" && !command && next.Date-last.Date <= 2; !album && !split {
			break
		}
	}
	return n
}

// full reports whether a text may have been cut. Apps look for a good break as far back as the middle.
func full(m *incoming) bool { return render.Units(m.Text) >= maxText/2-2 }

func mayContinue(m *incoming) bool { return m != nil && (m.Album != "" || full(m)) }
