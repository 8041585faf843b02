package discord

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/sync/errgroup"

	"linco-tray/bridge/channel/messenger"
)

// The gateway's operations.
const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11
)

// The gateway's close codes that matter here.
const (
	closeNotAuthenticated = 4003
	closeBadToken         = 4004
	closeBadSequence      = 4007
	closeTimedOut         = 4009
	closeIntentsOff       = 4014
)

// spareLogins is how many of a day's 1,000 logins are never used. Discord resets the token of a bot that uses them all.
const spareLogins = 100

// session is what resumes a broken link. Discord then repeats the events that were missed, and counts no login.
type session struct {
	ID       string `json:"session_id"`
	URL      string `json:"resume_gateway_url"`
	sequence int64

	resuming bool
	repeated []press // that have come while resuming, and wait for its end
}

type frame struct {
	Op       int             `json:"op"`
	Sequence int64           `json:"s"`
	Type     string          `json:"t"`
	Data     json.RawMessage `json:"d"`
}

// Listen holds one connection to the gateway.
func (b *bot) Listen(ctx context.Context, in messenger.Inbox) error {
	ctx, hangUp := context.WithCancel(ctx) // without a close code, which would end the session
	defer hangUp()
	conn, feed, err := b.dial(ctx, in)
	if err != nil {
		return err
	}
	defer b.audiences.Store(nil)
	tasks, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, hangUp)
	frames := make(chan frame)
	var broken error
	tasks.Go(func() error {
		defer close(frames)
		for broken == nil {
			var f frame
			if broken = conn.ReadJSON(&f); broken == nil {
				select {
				case frames <- f:
				case <-ctx.Done():
				}
			}
		}
		return nil
	})
	tasks.Go(func() error {
		return feed.Run(ctx, func(since time.Time) error { return b.catchUp(ctx, feed, idAt(since)) })
	})
	tasks.Go(func() error {
		if err := b.session.converse(b.api, conn, frames, func(f frame) error { return b.dispatch(ctx, feed, f) }); err != nil {
			return err
		}
		return b.session.whyClosed(broken, b.second)
	})
	return tasks.Wait()
}

func (b *bot) dial(ctx context.Context, in messenger.Inbox) (conn *websocket.Conn, feed *messenger.Feed, err error) {
	var gateway struct {
		URL    string
		Logins struct {
			Remaining  int
			ResetAfter float64 `json:"reset_after"` // in milliseconds
		} `json:"session_start_limit"`
	}
	if err = b.get(ctx, "/gateway/bot", &gateway); err == nil {
		feed, err = in.Feed(b.Client)
	}
	if err != nil {
		return nil, nil, err
	}
	if b.session.ID != "" {
		if conn, err := b.connect(ctx, b.session.URL); err == nil {
			return conn, feed, nil
		}
	} else if gateway.Logins.Remaining <= spareLogins {
		return nil, nil, messenger.Error{
			Cause: messenger.Rejected, Wait: time.Duration(max(gateway.Logins.ResetAfter/1000, 60)) * b.second,
			Text: "The bot has nearly used up the day's logins at Discord, and waits for new ones. Check whether another program uses its token.",
		}
	}
	conn, err = b.connect(ctx, gateway.URL)
	return conn, feed, err
}

func (b *bot) connect(ctx context.Context, address string) (*websocket.Conn, error) {
	if err := b.mayFollow(address); err != nil {
		return nil, err
	}
	return messenger.Dial(ctx, strings.TrimRight(address, "/")+"/?v=10&encoding=json", http.Header{"User-Agent": {userAgent}})
}

// converse logs in and keeps the heartbeat. It returns nil when the frames end.
func (s *session) converse(a *api, conn *websocket.Conn, frames <-chan frame, dispatch func(frame) error) (err error) {
	send := func(op int, data any) error {
		_ = conn.SetWriteDeadline(time.Now().Add(messenger.CallPatience))
		return conn.WriteJSON(object{"op": op, "d": data})
	}
	var interval time.Duration
	var beat <-chan time.Time
	overdue := time.After(messenger.CallPatience) // the greeting, and then the answer to a heartbeat
	heartbeat := func() error {
		if overdue == nil {
			overdue = time.After(messenger.CallPatience)
		}
		if s.sequence == 0 {
			return send(opHeartbeat, nil)
		}
		return send(opHeartbeat, s.sequence)
	}
	for err == nil {
		select {
		case <-overdue:
			return errors.New("there was no answer in time")
		case <-beat:
			beat, err = time.After(interval), heartbeat()
		case f, open := <-frames:
			switch {
			case !open:
				return nil
			case f.Op == opHello:
				var hello struct {
					Interval float64 `json:"heartbeat_interval"`
				}
				_ = json.Unmarshal(f.Data, &hello)
				interval = time.Duration(max(hello.Interval, 1000)) * a.second / 1000
				beat, overdue, err = time.After(rand.N(interval)), nil, send(s.login(a.token))
			case f.Op == opHeartbeat:
				err = heartbeat()
			case f.Op == opHeartbeatAck:
				overdue = nil
			case f.Op == opDispatch:
				s.sequence, err = f.Sequence, dispatch(f)
			case f.Op == opInvalidSession && string(f.Data) != "true":
				*s = session{}
				return errors.New("it ended the bot's session")
			case f.Op == opInvalidSession, f.Op == opReconnect:
				return errors.New("it asked the bot to connect again")
			}
		}
	}
	return err
}

func (s *session) login(token string) (op int, data any) {
	if s.resuming = s.ID != ""; s.resuming {
		return opResume, object{"token": token, "session_id": s.ID, "seq": s.sequence}
	}
	return opIdentify, object{"token": token, "intents": intents, "properties": object{"os": runtime.GOOS, "browser": "linco-tray", "device": "linco-tray"}}
}

func (s *session) whyClosed(err error, second time.Duration) error {
	switch {
	case websocket.IsCloseError(err, closeBadToken):
		return errToken
	case websocket.IsCloseError(err, closeIntentsOff):
		// It can be mended from a phone, far from this computer.
		return messenger.Error{Cause: messenger.Rejected, Text: "Discord keeps messages from the bot. " + turnOnIntents, Wait: 300 * second}
	case websocket.IsCloseError(err, closeNotAuthenticated, closeBadSequence, closeTimedOut, websocket.CloseNormalClosure):
		*s = session{}
	case websocket.IsCloseError(err, websocket.CloseAbnormalClosure):
		return errors.New("the connection was closed")
	}
	return err
}

// dispatch takes an event. It never waits for Discord, so that a press is acknowledged in time.
func (b *bot) dispatch(ctx context.Context, feed *messenger.Feed, f frame) error {
	const onButton = 3 // an interaction's type
	switch s := &b.session; {
	case f.Type == "READY", f.Type == "RESUMED":
		if f.Type == "READY" {
			_ = json.Unmarshal(f.Data, s)
			feed.PressesLost() // only a resumed session repeats them
		}
		b.audiences.Store(new(sync.Map))
		for _, p := range s.repeated {
			b.takePress(ctx, feed.Inbox, p)
		}
		s.resuming, s.repeated = false, nil
		feed.Accepted()
	case f.Type == "MESSAGE_CREATE":
		var m message
		_ = json.Unmarshal(f.Data, &m) // a field of an unexpected shape leaves the others
		if !m.Author.Bot && (m.GuildID == "" || feed.Paired(m.Author.ID)) {
			return feed.Queue(parseID(m.ID).time(), func() error { return b.receive(ctx, feed, &m) })
		}
	case f.Type == "INTERACTION_CREATE":
		var p press
		if _ = json.Unmarshal(f.Data, &p); p.Type != onButton || !feed.Paired(p.place().User) {
			break
		} else if !s.resuming {
			b.takePress(ctx, feed.Inbox, p)
			break
		}
		// The person was shown that it failed, and may have pressed again or changed their mind. So only the last counts.
		s.repeated = append(slices.DeleteFunc(s.repeated, func(earlier press) bool { return earlier.Message == p.Message }), p)
	case strings.HasPrefix(f.Type, "GUILD_"), strings.HasPrefix(f.Type, "CHANNEL_"):
		b.audiences.Store(new(sync.Map))
	}
	return nil
}
