package matrix

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/messenger"
)

const (
	// pollSeconds and pollSlack together are how long a dead link can go unnoticed.
	pollSeconds = 30
	pollSlack   = 15 * time.Second
	// pageSize and maxPages bound what is fetched of one room after an absence.
	pageSize = 100
	maxPages = 50
)

// event has only fields that a homeserver sets, so that no sender can make a sync unreadable.
type event struct {
	ID       string          `json:"event_id"`
	Type     string          `json:"type"`
	Sender   string          `json:"sender"`
	StateKey string          `json:"state_key,omitempty"`
	Written  int64           `json:"origin_server_ts"`
	Content  json.RawMessage `json:"content"`
	Unsigned json.RawMessage `json:"unsigned,omitempty"`
}

func (e event) membership() string { return gjson.GetBytes(e.Content, "membership").Str }
func (e event) removed() bool {
	return e.Type == encrypted && !gjson.GetBytes(e.Content, "ciphertext").Exists()
}

// sent prefers the event's age, which needs no two clocks to agree.
func (e event) sent() time.Time {
	if age := gjson.GetBytes(e.Unsigned, "age"); age.Exists() {
		return time.Now().Add(-time.Duration(age.Int()) * time.Millisecond)
	}
	return time.UnixMilli(e.Written)
}

type events struct{ Events []event }

type timeline struct {
	Events  []event
	Limited bool
	Before  string `json:"prev_batch"`
}

// batch is the answer to /sync.
type batch struct {
	Next     string `json:"next_batch"`
	ToDevice events `json:"to_device"`
	Rooms    struct {
		Join   map[string]struct{ Timeline timeline }
		Invite map[string]struct {
			State events `json:"invite_state"`
		}
	}
	KeyCounts map[string]int `json:"device_one_time_keys_count"`
	Fallbacks *[]string      `json:"device_unused_fallback_key_types"` // nil if the homeserver knows none
}

// Listen syncs. The cursor moves on once the events are in the bot's own file, from where they go to the inbox.
func (b *bot) Listen(ctx context.Context, in messenger.Inbox) error {
	defer b.Close()
	select {
	case <-b.ready:
	default:
		if err := b.start(ctx); err != nil {
			return err
		}
		close(b.ready)
	}
	// A first call that does not wait proves the link at once.
	for wait := time.Duration(0); ; {
		began := time.Now()
		news, err := b.sync(ctx, wait)
		if err != nil {
			return err
		}
		if err := b.take(ctx, in, news); err != nil {
			return err
		}
		if wait == 0 {
			in.Connected()
		}
		if err := b.pass(ctx, in); err != nil {
			return err
		}
		if len(news.Rooms.Join)+len(news.ToDevice.Events) == 0 && wait > 0 { // a server that does not hold the call must not be hammered
			messenger.Sleep(ctx, b.cfg.Second/10-time.Since(began))
		}
		if wait = pollSeconds * b.cfg.Second; look(b, func(s *state) bool { return len(s.Waiting) > 0 }) {
			wait = b.cfg.Second
		}
	}
}

func (b *bot) eventFilter() object {
	return object{"limit": pageSize, "types": []string{encrypted, message, reaction}, "not_senders": []string{b.identity.User}}
}

func jsonText(value any) string {
	data, _ := json.Marshal(value) // of our own plain values
	return string(data)
}

func (b *bot) sync(ctx context.Context, wait time.Duration) (news batch, err error) {
	none := object{"not_types": []string{"*"}}
	query := url.Values{"timeout": {fmt.Sprint(wait.Milliseconds())}, "set_presence": {"offline"}, "filter": {jsonText(object{
		"presence": none, "account_data": none,
		"room": object{"timeline": b.eventFilter(), "state": object{"lazy_load_members": true}, "ephemeral": none, "account_data": none},
	})}}
	if since := look(b, func(s *state) string { return s.Since }); since != "" {
		query.Set("since", since)
	}
	err = b.callWithin(ctx, max(wait+pollSlack, callPatience), http.MethodGet, path("sync")+"?"+query.Encode(), nil, &news)
	if err == nil && news.Next == "" {
		err = errors.New("something else answers at its address")
	}
	return news, err
}

// whole returns a room's events since the cursor, with those that the sync has left out.
func (b *bot) whole(ctx context.Context, room string, t timeline) ([]event, error) {
	since, from := look(b, func(s *state) string { return s.Since }), t.Before
	all := slices.Clone(t.Events)
	slices.Reverse(all)
	for pages := 0; t.Limited && since != "" && from != "" && pages < maxPages; pages++ {
		var page struct {
			Chunk []event
			End   string
		}
		query := url.Values{"dir": {"b"}, "from": {from}, "to": {since}, "limit": {fmt.Sprint(pageSize)}, "filter": {jsonText(b.eventFilter())}}
		if err := b.call(ctx, http.MethodGet, path("rooms", room, "messages")+"?"+query.Encode(), nil, &page); err != nil && !refused(err) {
			return nil, err
		}
		if all = append(all, page.Chunk...); page.End == from {
			break
		}
		from = page.End
	}
	slices.Reverse(all)
	return all, nil
}

// take saves what a sync has brought, and then does what its keys and invitations call for.
func (b *bot) take(ctx context.Context, in messenger.Inbox, news batch) error {
	var arrived []waiting
	first := look(b, func(s *state) bool { return s.Since == "" })
	for _, room := range slices.Sorted(maps.Keys(news.Rooms.Join)) {
		all, err := b.whole(ctx, room, news.Rooms.Join[room].Timeline)
		if err != nil {
			return err
		}
		for _, e := range all {
			if first && time.Since(e.sent()) > time.Minute { // the room's history, which was not written to this device
				continue
			}
			if slices.Contains([]string{encrypted, message, reaction}, e.Type) && e.Sender != b.identity.User && (b.known(e.Sender) || in.Inviting()) {
				arrived = append(arrived, waiting{Room: room, Event: e, Sent: e.sent()})
			}
		}
	}
	broken := map[string]string{} // accounts, by the key of their device
	if len(arrived)+len(news.ToDevice.Events)+len(news.Rooms.Invite) == 0 {
		b.mu.Lock()
		b.state.Since = news.Next // nothing is lost if this is never saved
		b.mu.Unlock()
	} else if err := b.change(func(s *state) error {
		for _, e := range news.ToDevice.Events {
			var sealed e2ee.ToDevice
			if e.Type == encrypted && json.Unmarshal(e.Content, &sealed) == nil && s.Keys.Take(e.Sender, sealed) != nil && b.known(e.Sender) {
				broken[sealed.SenderKey] = e.Sender
			}
		}
		for room, invited := range news.Rooms.Invite {
			b.noteInvite(s, room, invited.State.Events)
		}
		s.Since, s.Waiting = news.Next, append(s.Waiting, arrived...)
		return nil
	}); err != nil {
		return err
	}

	for curve, user := range broken {
		if b.rarely("mend "+user+curve, time.Hour) {
			if err := b.mend(ctx, user, curve); err != nil {
				return err
			}
		}
	}
	if fallback := news.Fallbacks != nil && !slices.Contains(*news.Fallbacks, oneTimeKey); fallback || news.KeyCounts[oneTimeKey] < e2ee.OneTimeKeys/2 {
		if err := b.replenish(ctx, fallback); err != nil {
			return err
		}
	}
	return b.accept(ctx, in)
}

func (b *bot) noteInvite(s *state, room string, about []event) {
	for _, e := range about {
		if i := (invite{room, e.Sender}); e.StateKey == b.identity.User && e.membership() == "invite" && !slices.Contains(s.Invites, i) {
			s.Invites = append(s.Invites, i)
		}
	}
	if i := slices.IndexFunc(s.Invites, func(i invite) bool { return !b.known(i.From) }); i >= 0 && len(s.Invites) > maxInvites {
		s.Invites = slices.Delete(s.Invites, i, i+1)
	}
}

// rarely reports whether something may be done now, and then not again for a while.
func (b *bot) rarely(what string, pause time.Duration) bool {
	maps.DeleteFunc(b.lately, func(_ string, until time.Time) bool { return time.Now().After(until) })
	if _, done := b.lately[what]; done {
		return false
	}
	b.lately[what] = time.Now().Add(pause)
	return true
}
