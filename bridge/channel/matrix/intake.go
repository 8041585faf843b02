package matrix

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/matrix/homeserver"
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
	Event homeserver.Event
	Sent  time.Time

	since time.Time // when this run first tried it
}

// handed is an event that the inbox has.
type handed struct {
	opened e2ee.Opened
	saved  <-chan struct{}
}

// intake decrypts the waiting events, and finds out who wrote them. Only Listen uses it.
type intake struct {
	*account
	rooms  *rooms
	recent *recent
	taken  map[string]handed // by event id
	warned rarely
}

var errEarly = errors.New("the event's keys may still come")

// pass hands the waiting events to the inbox, in order, and forgets those that are dealt with.
func (t *intake) pass(ctx context.Context, in messenger.Inbox) error {
	// Only Listen changes the list, and the others only read it, to save it.
	list := look(t.store, func(s *state) []waiting { return slices.Clone(s.Waiting) })
	for i := range list {
		// The time runs for all at once, so that a hundred messages without a key wait no longer than one.
		list[i].since = cmp.Or(list[i].since, time.Now())
	}
	held, over, directories := map[string]bool{}, map[string]bool{}, map[string]e2ee.Directory{}
	for i := range list {
		w := &list[i]
		if _, taken := t.taken[w.Event.ID]; taken || held[w.Room] || over[w.Event.ID] {
			continue
		}
		h, err := t.hand(ctx, in, w, directories)
		switch {
		case errors.Is(err, errEarly):
			held[w.Room] = true
		case messenger.UnlessRefused(err) != nil:
			return err
		case h.saved == nil:
			over[w.Event.ID] = true
		default:
			t.taken[w.Event.ID] = h
		}
	}
	if len(list) == 0 {
		return nil
	}
	moment, cancel := context.WithTimeout(ctx, t.second)
	defer cancel()
	for _, h := range t.taken {
		select {
		case <-h.saved:
		case <-moment.Done():
		}
	}
	return t.store.change(func(s *state) error {
		for id, h := range t.taken {
			select {
			case <-h.saved:
				h.opened.Finished()
				over[id] = true
				delete(t.taken, id)
			default:
			}
		}
		s.Waiting = slices.DeleteFunc(list, func(w waiting) bool { return over[w.Event.ID] })
		return nil
	})
}

// hand gives the inbox an event whose sender is proved. It returns nothing for one that is dropped.
func (t *intake) hand(ctx context.Context, in messenger.Inbox, w *waiting, directories map[string]e2ee.Directory) (h handed, err error) {
	e := w.Event
	var sealed e2ee.Sealed
	switch {
	case e.Type == homeserver.Reaction && t.recent.get(e.Text(`m\.relates_to.event_id`)).asks:
		return h, t.warn(ctx, w, bareReaction)
	case e.Type == homeserver.Message && e.Text("msgtype") != "m.notice":
		return h, t.warn(ctx, w, notEncrypted)
	case e.Type != homeserver.Encrypted || e.Removed() || json.Unmarshal(e.Content, &sealed) != nil:
		return h, nil
	}
	var failed error
	if err := t.store.change(func(s *state) error {
		h.opened, failed = s.Keys.Read(w.Room, e.Sender, e.ID, sealed)
		return nil
	}); err != nil || errors.Is(failed, e2ee.ErrReplayed) {
		return h, err
	} else if errors.Is(failed, e2ee.ErrNoKey) && t.early(w) {
		return h, errEarly
	} else if failed != nil {
		return h, t.warn(ctx, w, unreadable)
	}

	dir, asked := directories[e.Sender]
	if !asked {
		if dir, err = t.device.Directory(ctx, e.Sender); err != nil {
			return h, err
		}
		directories[e.Sender] = dir
	}
	device, found := h.opened.Sender(dir)
	person := device.Person(t.people.paired)
	if !found && t.early(w) {
		return h, errEarly
	} else if !found || !t.people.paired(person) && !in.Inviting() {
		t.drop(h.opened)
		return h, t.warn(ctx, w, unverified)
	}
	place, err := t.rooms.place(ctx, person, w.Room)
	if err != nil {
		return h, err
	}
	if h.saved = t.deliver(in, place, device, w, h.opened); h.saved == nil {
		t.drop(h.opened)
	}
	return h, nil
}

// drop sees to it that an event which was not obeyed cannot be played again when it would be.
func (t *intake) drop(o e2ee.Opened) { t.store.note(func(*state) { o.Dropped() }) }

func (t *intake) early(w *waiting) bool {
	return time.Since(w.since) < keySeconds*t.second
}

// warn answers with a fixed text, in the clear, because the sender may have no key. It posts only where nobody else who
// is unpaired reads, and at most once a minute.
func (t *intake) warn(ctx context.Context, w *waiting, text string) error {
	if !t.warned.due(w.Room+text, 60*t.second) {
		return nil
	}
	users, err := t.server.Others(ctx, w.Room)
	if err == nil && !slices.ContainsFunc(users, func(user string) bool { return user != w.Event.Sender && !t.people.known(user) }) {
		_, err = t.server.Put(ctx, w.Room, homeserver.Message, w.Event.ID, related(textContent(messenger.Message{Text: render.Literal(text), Quiet: true}), "", w.Event.ID))
	}
	if messenger.UnlessRefused(err) != nil {
		delete(t.warned, w.Room+text) // the event stays, and is tried again
	}
	return err
}
