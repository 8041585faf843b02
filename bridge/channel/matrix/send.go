package matrix

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// The types of events.
const (
	encrypted = "m.room.encrypted"
	message   = "m.room.message"
	reaction  = "m.reaction"
)

func (b *bot) Send(ctx context.Context, to messenger.Place, m messenger.Message) (string, error) {
	try := b.resume(to, m)
	id, err := b.arrived(ctx, to, try)
	if id == "" && err == nil {
		id, err = b.post(ctx, to, try, related(textContent(m), to.Thread, m.ReplyTo))
	}
	if err == nil {
		b.remember(id, m.Text.Plain, len(m.Buttons) > 0)
		return id, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unconfirmed = append(slices.Delete(b.unconfirmed, 0, max(0, len(b.unconfirmed)+1-maxRecent)), try)
	return "", err
}

// attempt is a message that may have arrived although its call failed. It must show only once, because a copy whose id
// we never learnt would have a legend that does nothing.
type attempt struct {
	message     [sha256.Size]byte
	transaction string
	sent        []string // the ciphertexts that have left
}

func newAttempt() *attempt { return &attempt{transaction: rand.Text()} }

// arrived looks for a failed attempt among the room's latest events. Using its transaction again is not enough:
// Dendrite keeps the event of a call that was cut, and forgets the transaction.
func (b *bot) arrived(ctx context.Context, to messenger.Place, try *attempt) (id string, err error) {
	if len(try.sent) == 0 {
		return "", nil
	}
	var latest struct{ Chunk []event }
	err = b.call(ctx, http.MethodGet, path("rooms", b.lastRoom(to), "messages")+fmt.Sprint("?dir=b&limit=", pageSize), nil, &latest)
	for _, e := range latest.Chunk {
		if e.Sender == b.identity.User && slices.Contains(try.sent, gjson.GetBytes(e.Content, "ciphertext").Str) {
			return e.ID, nil
		}
	}
	if refused(err) { // the room is gone, and sending finds the next
		return "", nil
	}
	return "", err
}

// resume returns the failed attempt at a message, or a new one.
func (b *bot) resume(to messenger.Place, m messenger.Message) *attempt {
	if len(m.Buttons) > 0 { // they name it, while progress has another text by the next attempt
		m = messenger.Message{Buttons: m.Buttons}
	}
	try := newAttempt()
	try.message = sha256.Sum256([]byte(jsonText([]any{to, m})))
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.unconfirmed, func(old *attempt) bool { return old.message == try.message }); i >= 0 {
		try = b.unconfirmed[i]
		b.unconfirmed = slices.Delete(b.unconfirmed, i, i+1)
	}
	return try
}

func (b *bot) Edit(ctx context.Context, in messenger.Place, id string, m messenger.Message) error {
	// The outer text is only for apps that know no edits, and the whole of it would halve the room in the event.
	content := textContent(messenger.Message{Text: render.Literal("* " + render.Shorten(m.Text.Plain, 100)), Quiet: true})
	content["m.new_content"], content["m.relates_to"] = textContent(m), object{"rel_type": "m.replace", "event_id": id}
	if err := b.editable(ctx, in, id); err != nil {
		return err
	} else if _, err := b.post(ctx, in, newAttempt(), content); err != nil {
		return err
	}
	b.remember(id, m.Text.Plain, len(m.Buttons) > 0)
	return nil
}

// editable fails with Gone for a message that was removed or left behind, whose edit would be taken and never shown.
func (b *bot) editable(ctx context.Context, in messenger.Place, id string) error {
	if err := b.started(ctx); err != nil {
		return err
	}
	var e event
	err := b.call(ctx, http.MethodGet, path("rooms", b.lastRoom(in), "event", id), nil, &e)
	if refused(err) || err == nil && e.removed() {
		err = messenger.Error{Cause: messenger.Gone, Text: "the message is gone"}
	}
	return err
}

func (b *bot) lastRoom(p messenger.Place) string {
	if p.Group() {
		return p.Chat
	}
	return look(b, func(s *state) string { return s.Private[p.User] })
}

func (b *bot) Delete(ctx context.Context, in messenger.Place, id string) error {
	if err := b.started(ctx); err != nil {
		return err
	}
	return b.call(ctx, http.MethodPut, path("rooms", b.lastRoom(in), "redact", id, rand.Text()), object{}, nil)
}

// related puts a message into its thread, and under the one that it answers.
func related(content object, thread, replyTo string) object {
	switch {
	case thread != "" && replyTo == "":
		content["m.relates_to"] = object{"rel_type": "m.thread", "event_id": thread, "is_falling_back": true, "m.in_reply_to": object{"event_id": thread}}
	case thread != "":
		content["m.relates_to"] = object{"rel_type": "m.thread", "event_id": thread, "m.in_reply_to": object{"event_id": replyTo}}
	case replyTo != "":
		content["m.relates_to"] = object{"m.in_reply_to": object{"event_id": replyTo}}
	}
	return content
}

// started waits for Listen to load the keys, since answers from before a restart are sent at once.
func (b *bot) started(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	select {
	case <-b.ready:
		return nil
	case <-ctx.Done():
		return errors.New("the bot is not connected")
	}
}

// post encrypts a message, sends it, and returns its id.
func (b *bot) post(ctx context.Context, to messenger.Place, try *attempt, content object) (string, error) {
	if err := b.started(ctx); err != nil {
		return "", err
	}
	room, sealed, err := b.seal(ctx, to, content)
	if err != nil {
		return "", err
	}
	try.sent = append(try.sent, sealed.Ciphertext)
	return b.put(ctx, room, encrypted, try.transaction, sealed)
}

func (b *bot) put(ctx context.Context, room, kind, transaction string, content any) (string, error) {
	var sent event
	err := b.call(ctx, http.MethodPut, path("rooms", room, "send", kind, transaction), content, &sent)
	return sent.ID, err
}

func (b *bot) seal(ctx context.Context, to messenger.Place, content object) (room string, sealed e2ee.Sealed, err error) {
	readers, err := b.readers(ctx, to)
	if err != nil {
		return "", sealed, err
	} else if len(readers) == 0 {
		return "", sealed, fmt.Errorf("%s has no device under the key that was paired. If they have reset their identity, unpair and pair them", e2ee.Account(to.User))
	}
	b.writing.Lock()
	defer b.writing.Unlock()
	if room, err = b.room(ctx, to); err != nil {
		return "", sealed, err
	}
	w := b.writers[room]
	if !w.Suits(readers) {
		if w, err = e2ee.NewWriter(room, readers); err != nil {
			return "", sealed, err
		}
		b.writers[room] = w
	}
	if err = b.share(ctx, w); err != nil {
		return "", sealed, err
	} else if len(w.Lacking) == len(readers) {
		return "", sealed, fmt.Errorf("no device of %s has a key left to encrypt for. Open the Matrix app on one", e2ee.Account(to.User))
	}
	sealed, err = w.Seal(b.own(), message, content)
	return room, sealed, err
}

// share sends a room key to the readers that lack it. One that cannot be reached holds up no other.
func (b *bot) share(ctx context.Context, w *e2ee.Writer) error {
	if len(w.Lacking) == 0 {
		return nil
	}
	unmet := look(b, func(s *state) []e2ee.Device { return slices.DeleteFunc(slices.Clone(w.Lacking), s.Keys.Reaches) })
	if err := b.meet(ctx, unmet); err != nil {
		return err
	}
	missed, err := b.tell(ctx, w.Lacking, "m.room_key", w.Key())
	if err == nil {
		w.Lacking = missed
	}
	return err
}
