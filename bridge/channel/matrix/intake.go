package matrix

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// keySeconds is how long a message waits for its keys, which travel apart from it. Its room's later messages wait too.
const keySeconds = 20

// What a person is told when nothing was done.
const (
	notEncrypted = "That message was not encrypted, so nothing was done. Turn on encryption in this room's settings, and send it again."
	bareReaction = "Your app does not encrypt reactions, so a homeserver could forge one, and nothing was done. Reply to the message with the emoji instead."
	unreadable   = "A message could not be decrypted, so nothing was done. Send /discardsession, and then the message again."
	unverified   = "That came from a device that the paired identity has not signed, so nothing was done. Verify this device in your Matrix app. If you have reset your identity, pair again."
)

// waiting is an event as it came, still encrypted.
type waiting struct {
	Room  string
	Event event
	Sent  time.Time

	since time.Time // when this run first tried it
}

// handed is an event that the inbox has.
type handed struct {
	opened e2ee.Opened
	saved  <-chan struct{}
}

var errEarly = errors.New("the event's keys may still come")

// pass hands the waiting events to the inbox, in order, and forgets those that are dealt with.
func (b *bot) pass(ctx context.Context, in messenger.Inbox) error {
	// Only Listen changes the list, and the others only read it, to save it.
	list := look(b, func(s *state) []waiting { return slices.Clone(s.Waiting) })
	for i := range list {
		// The time runs for all at once, so that a hundred messages without a key wait no longer than one.
		list[i].since = cmp.Or(list[i].since, time.Now())
	}
	held, over, directories := map[string]bool{}, map[string]bool{}, map[string]e2ee.Directory{}
	for i := range list {
		w := &list[i]
		if _, taken := b.taken[w.Event.ID]; taken || held[w.Room] || over[w.Event.ID] {
			continue
		}
		h, err := b.hand(ctx, in, w, directories)
		switch {
		case errors.Is(err, errEarly):
			held[w.Room] = true
		case err != nil && !refused(err):
			return err
		case h.saved == nil:
			over[w.Event.ID] = true
		default:
			b.taken[w.Event.ID] = h
		}
	}
	if len(list) == 0 {
		return nil
	}
	moment, cancel := context.WithTimeout(ctx, b.cfg.Second)
	defer cancel()
	for _, h := range b.taken {
		select {
		case <-h.saved:
		case <-moment.Done():
		}
	}
	return b.change(func(s *state) error {
		for id, h := range b.taken {
			select {
			case <-h.saved:
				h.opened.Finished()
				over[id] = true
				delete(b.taken, id)
			default:
			}
		}
		s.Waiting = slices.DeleteFunc(list, func(w waiting) bool { return over[w.Event.ID] })
		return nil
	})
}

// hand gives the inbox an event whose sender is proved. It returns nothing for one that is dropped.
func (b *bot) hand(ctx context.Context, in messenger.Inbox, w *waiting, directories map[string]e2ee.Directory) (h handed, err error) {
	e := w.Event
	var sealed e2ee.Sealed
	switch {
	case e.Type == reaction && b.recall(gjson.GetBytes(e.Content, `m\.relates_to.event_id`).Str).asks:
		return h, b.warn(ctx, w, bareReaction)
	case e.Type == message && gjson.GetBytes(e.Content, "msgtype").Str != "m.notice":
		return h, b.warn(ctx, w, notEncrypted)
	case e.Type != encrypted || e.removed() || json.Unmarshal(e.Content, &sealed) != nil:
		return h, nil
	}
	var failed error
	if err := b.change(func(s *state) error {
		h.opened, failed = s.Keys.Read(w.Room, e.Sender, e.ID, sealed)
		return nil
	}); err != nil || errors.Is(failed, e2ee.ErrReplayed) {
		return h, err
	} else if errors.Is(failed, e2ee.ErrNoKey) && b.early(w) {
		return h, errEarly
	} else if failed != nil {
		return h, b.warn(ctx, w, unreadable)
	}

	dir, asked := directories[e.Sender]
	if !asked {
		if dir, err = b.directory(ctx, e.Sender); err != nil {
			return h, err
		}
		directories[e.Sender] = dir
	}
	device, found := h.opened.Sender(dir)
	person := device.Person(b.paired)
	if !found && b.early(w) {
		return h, errEarly
	} else if !found || !b.paired(person) && !in.Inviting() {
		b.drop(h.opened)
		return h, b.warn(ctx, w, unverified)
	}
	place, err := b.place(ctx, person, w.Room)
	if err != nil {
		return h, err
	}
	if h.saved = b.deliver(in, place, device, w, h.opened); h.saved == nil {
		b.drop(h.opened)
	}
	return h, nil
}

// drop sees to it that an event which was not obeyed cannot be played again when it would be.
func (b *bot) drop(o e2ee.Opened) {
	b.mu.Lock()
	defer b.mu.Unlock()
	o.Finished()
}

func (b *bot) early(w *waiting) bool {
	return time.Since(w.since) < keySeconds*b.cfg.Second
}

// warn answers with a fixed text, in the clear, because the sender may have no key. It posts only where nobody else who
// is unpaired reads, and at most once a minute.
func (b *bot) warn(ctx context.Context, w *waiting, text string) error {
	if !b.rarely(w.Room+text, 60*b.cfg.Second) {
		return nil
	}
	users, err := b.others(ctx, w.Room)
	if err == nil && !slices.ContainsFunc(users, func(user string) bool { return user != w.Event.Sender && !b.known(user) }) {
		_, err = b.put(ctx, w.Room, message, rand.Text(), related(textContent(messenger.Message{Text: render.Literal(text), Quiet: true}), "", w.Event.ID))
	}
	if err != nil && !refused(err) {
		delete(b.lately, w.Room+text) // the event stays, and is tried again
	}
	return err
}
