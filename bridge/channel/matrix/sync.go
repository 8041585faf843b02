package matrix

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/matrix/homeserver"
	"linco-tray/bridge/channel/messenger"
)

const (
	// pollSeconds and messenger.CallPatience together are how long a dead link can go unnoticed.
	pollSeconds = 30
	// maxInvites is how many strangers' invitations are remembered, in case a pairing begins.
	maxInvites = 20
)

type invite struct{ Room, From string }

// listener saves what the homeserver sends, and has the intake pass it on. Only Listen uses it.
type listener struct {
	*account
	intake *intake
	lately rarely
}

// Listen syncs. The cursor moves on once the events are in the bot's own file, from where they go to the inbox.
func (l *listener) Listen(ctx context.Context, in messenger.Inbox) error {
	defer l.server.Close()
	if err := l.start(ctx); err != nil {
		return err
	}
	// A first call that does not wait proves the link at once.
	for wait := time.Duration(0); ; {
		began := time.Now()
		news, err := l.server.Sync(ctx, look(l.store, func(s *state) string { return s.Since }), wait)
		if err == nil {
			err = l.take(ctx, news, in.Inviting())
		}
		if err != nil {
			return err
		}
		if wait == 0 {
			in.Connected()
		}
		if err := l.intake.pass(ctx, in); err != nil {
			return err
		}
		if len(news.Rooms.Join)+len(news.ToDevice.Events) == 0 && wait > 0 { // a server that does not hold the call must not be hammered
			messenger.Sleep(ctx, l.second/10-time.Since(began))
		}
		if wait = pollSeconds * l.second; look(l.store, func(s *state) bool { return len(s.Waiting) > 0 }) {
			wait = l.second
		}
	}
}

// take saves what a sync has brought, and then does what its keys and invitations call for.
func (l *listener) take(ctx context.Context, news homeserver.News, inviting bool) error {
	broken, err := l.save(news, inviting)
	for curve, user := range broken {
		if err == nil && l.lately.due("mend "+user+curve, time.Hour) {
			err = l.device.Mend(ctx, user, curve, l.people.paired)
		}
	}
	if err == nil {
		err = l.device.Replenish(ctx, news)
	}
	if err == nil {
		err = l.join(ctx, inviting)
	}
	return err
}

// save returns the accounts whose keys could not be decrypted, by the key of their device.
func (l *listener) save(news homeserver.News, inviting bool) (broken map[string]string, err error) {
	var arrived []waiting
	first := look(l.store, func(s *state) bool { return s.Since == "" })
	for _, room := range slices.Sorted(maps.Keys(news.Rooms.Join)) {
		for _, e := range news.Rooms.Join[room].Timeline.Events {
			history := first && time.Since(e.Sent()) > time.Minute // which was not written to this device
			if !history && (inviting || l.people.known(e.Sender)) {
				arrived = append(arrived, waiting{Room: room, Event: e, Sent: e.Sent()})
			}
		}
	}
	if len(arrived)+len(news.ToDevice.Events)+len(news.Rooms.Invite) == 0 {
		l.store.note(func(s *state) { s.Since = news.Next })
		return nil, nil
	}
	broken = map[string]string{}
	return broken, l.store.change(func(s *state) error {
		for _, e := range news.ToDevice.Events {
			var sealed e2ee.ToDevice
			if e.Type == homeserver.Encrypted && json.Unmarshal(e.Content, &sealed) == nil && s.Keys.Take(e.Sender, sealed) != nil && l.people.known(e.Sender) {
				broken[sealed.SenderKey] = e.Sender
			}
		}
		for room, invited := range news.Rooms.Invite {
			l.noteInvite(s, room, invited.State.Events)
		}
		s.Since, s.Waiting = news.Next, append(s.Waiting, arrived...)
		return nil
	})
}

func (l *listener) noteInvite(s *state, room string, about []homeserver.Event) {
	for _, e := range about {
		if i := (invite{room, e.Sender}); e.StateKey == l.server.User && e.Text("membership") == "invite" && !slices.Contains(s.Invites, i) {
			s.Invites = append(s.Invites, i)
		}
	}
	if i := slices.IndexFunc(s.Invites, func(i invite) bool { return !l.people.known(i.From) }); i >= 0 && len(s.Invites) > maxInvites {
		s.Invites = slices.Delete(s.Invites, i, i+1)
	}
}

// join enters the rooms of paired accounts, and while a code is out those of anyone.
func (l *listener) join(ctx context.Context, inviting bool) error {
	for _, i := range look(l.store, func(s *state) []invite { return slices.Clone(s.Invites) }) {
		if !l.people.known(i.From) && !inviting || !l.lately.due("join "+i.Room, 20*l.second) {
			continue
		}
		if messenger.UnlessRefused(l.server.Call(ctx, http.MethodPost, homeserver.Path("join", i.Room), object{}, nil)) != nil {
			continue // a room whose server is away must not cut the bot off from all others
		}
		if err := l.store.change(func(s *state) error {
			s.Invites = slices.DeleteFunc(s.Invites, func(other invite) bool { return other == i })
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// rarely has the time until which each thing is not to be done again.
type rarely map[string]time.Time

// due reports whether something may be done now, and then not again for a while.
func (r rarely) due(what string, pause time.Duration) bool {
	maps.DeleteFunc(r, func(_ string, until time.Time) bool { return time.Now().After(until) })
	if _, done := r[what]; done {
		return false
	}
	r[what] = time.Now().Add(pause)
	return true
}
