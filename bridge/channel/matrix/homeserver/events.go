package homeserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel/messenger"
)

// The types of events.
const (
	Encrypted = "m.room.encrypted"
	Message   = "m.room.message"
	Reaction  = "m.reaction"
)

// PageSize and maxPages bound what is fetched of one room after an absence.
const PageSize, maxPages = 100, 50

var wanted = []string{Encrypted, Message, Reaction}

// Event has only fields that a homeserver sets, so that no sender can make a sync unreadable.
type Event struct {
	ID       string          `json:"event_id"`
	Type     string          `json:"type"`
	Sender   string          `json:"sender"`
	StateKey string          `json:"state_key,omitempty"`
	Written  int64           `json:"origin_server_ts"`
	Content  json.RawMessage `json:"content"`
	Unsigned json.RawMessage `json:"unsigned,omitempty"`
}

// Text returns the string at a gjson path in its content.
func (e Event) Text(path string) string { return gjson.GetBytes(e.Content, path).Str }

// Removed reports whether it was encrypted, and has been redacted.
func (e Event) Removed() bool { return e.Type == Encrypted && e.Text("ciphertext") == "" }

// Sent prefers the event's age, which needs no two clocks to agree.
func (e Event) Sent() time.Time {
	if age := gjson.GetBytes(e.Unsigned, "age"); age.Exists() {
		return time.Now().Add(-time.Duration(age.Int()) * time.Millisecond)
	}
	return time.UnixMilli(e.Written)
}

type events struct{ Events []Event }

// Timeline is what is new in a room.
type Timeline struct {
	Events  []Event // oldest first
	Limited bool
	Before  string `json:"prev_batch"`
}

// News is the answer to /sync.
type News struct {
	Next     string `json:"next_batch"`
	ToDevice events `json:"to_device"`
	Rooms    struct {
		Join   map[string]struct{ Timeline Timeline }
		Invite map[string]struct {
			State events `json:"invite_state"`
		}
	}
	KeyCounts map[string]int `json:"device_one_time_keys_count"`
	Fallbacks *[]string      `json:"device_unused_fallback_key_types"` // nil if the homeserver knows none
}

func (c *Client) fromOthers() Object {
	return Object{"limit": PageSize, "types": wanted, "not_senders": []string{c.User}}
}

func jsonText(value any) string {
	data, _ := json.Marshal(value) // of our own plain values
	return string(data)
}

// Sync waits for what follows a cursor, which may be empty. Each timeline has all that others have said since.
func (c *Client) Sync(ctx context.Context, since string, wait time.Duration) (news News, err error) {
	none := Object{"not_types": []string{"*"}}
	query := url.Values{"timeout": {fmt.Sprint(wait.Milliseconds())}, "set_presence": {"offline"}, "filter": {jsonText(Object{
		"presence": none, "account_data": none,
		"room": Object{"timeline": c.fromOthers(), "state": Object{"lazy_load_members": true}, "ephemeral": none, "account_data": none},
	})}}
	if since != "" {
		query.Set("since", since)
	}
	err = c.callWithin(ctx, max(wait+messenger.CallPatience, Patience), http.MethodGet, Path("sync")+"?"+query.Encode(), nil, &news)
	if err == nil && news.Next == "" {
		err = errors.New("something else answers at its address")
	}
	for id, room := range news.Rooms.Join {
		if err == nil {
			room.Timeline.Events, err = c.whole(ctx, id, since, room.Timeline)
			news.Rooms.Join[id] = room
		}
	}
	return news, err
}

// whole adds the events that a sync has left out of a timeline.
func (c *Client) whole(ctx context.Context, room, since string, t Timeline) ([]Event, error) {
	all, from := t.Events, t.Before
	slices.Reverse(all)
	for pages := 0; t.Limited && since != "" && from != "" && pages < maxPages; pages++ {
		page, end, err := c.earlier(ctx, room, c.fromOthers(), url.Values{"from": {from}, "to": {since}})
		if messenger.UnlessRefused(err) != nil {
			return nil, err
		}
		if all = append(all, page...); end == from {
			break
		}
		from = end
	}
	slices.Reverse(all)
	return slices.DeleteFunc(all, func(e Event) bool { return !slices.Contains(wanted, e.Type) || e.Sender == c.User }), nil
}

// earlier gets a page of a room's events, newest first.
func (c *Client) earlier(ctx context.Context, room string, filter Object, query url.Values) (_ []Event, end string, _ error) {
	var page struct {
		Chunk []Event
		End   string
	}
	query["dir"], query["limit"], query["filter"] = []string{"b"}, []string{fmt.Sprint(PageSize)}, []string{jsonText(filter)}
	err := c.Call(ctx, http.MethodGet, Path("rooms", room, "messages")+"?"+query.Encode(), nil, &page)
	return page.Chunk, page.End, err
}

// Own lists the account's latest events in a room.
func (c *Client) Own(ctx context.Context, room string) ([]Event, error) {
	latest, _, err := c.earlier(ctx, room, Object{"senders": []string{c.User}}, url.Values{})
	return slices.DeleteFunc(latest, func(e Event) bool { return e.Sender != c.User }), err
}

// Put sends an event as it is, and returns its id.
func (c *Client) Put(ctx context.Context, room, kind, transaction string, content any) (string, error) {
	var sent Event
	err := c.Call(ctx, http.MethodPut, Path("rooms", room, "send", kind, transaction), content, &sent)
	return sent.ID, err
}

// Others lists who else is in a room, or invited to it.
func (c *Client) Others(ctx context.Context, room string) (users []string, err error) {
	var members struct{ Chunk []Event }
	err = c.Call(ctx, http.MethodGet, Path("rooms", room, "members"), nil, &members)
	inside := false
	for _, e := range members.Chunk {
		if state := e.Text("membership"); e.StateKey == c.User {
			inside = state == "join"
		} else if state == "join" || state == "invite" {
			users = append(users, e.StateKey)
		}
	}
	if err == nil && !inside {
		return nil, messenger.Refusal("the bot is no longer in the room")
	}
	slices.Sort(users)
	return users, err
}
