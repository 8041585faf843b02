package discord

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/sync/errgroup"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/nudge"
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
}

type frame struct {
	Op       int             `json:"op"`
	Sequence int64           `json:"s"`
	Type     string          `json:"t"`
	Data     json.RawMessage `json:"d"`
}

// Listen holds one connection to the gateway.
func (b *bot) Listen(ctx context.Context, in messenger.Inbox) error {
	conn, err := b.dial(ctx)
	if err != nil {
		return err
	}
	defer b.audiences.forget(false)
	tasks, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() }) // without a close code, which would end the session
	frames, messages, accepted := make(chan frame), make(chan *message, 1000), make(chan struct{}, 1)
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
	tasks.Go(func() error { return b.intake(ctx, in, accepted, messages) })
	tasks.Go(func() error {
		if err := b.converse(conn, frames, func(f frame) error { return b.dispatch(ctx, in, f, accepted, messages) }); err != nil {
			return err
		}
		return b.whyClosed(broken)
	})
	return tasks.Wait()
}

func (b *bot) dial(ctx context.Context) (*websocket.Conn, error) {
	var gateway struct {
		URL    string
		Logins struct {
			Remaining  int
			ResetAfter float64 `json:"reset_after"` // in milliseconds
		} `json:"session_start_limit"`
	}
	err := b.get(ctx, "/gateway/bot", &gateway)
	if err == nil {
		err = b.seen.open(idAt(b.now()))
	}
	if err != nil {
		return nil, err
	}
	if b.session.ID != "" {
		if conn, err := b.connect(ctx, b.session.URL); err == nil {
			return conn, nil
		}
	} else if gateway.Logins.Remaining <= spareLogins {
		return nil, messenger.Error{
			Cause: messenger.Rejected, Wait: time.Duration(max(gateway.Logins.ResetAfter/1000, 60)) * b.second,
			Text: "The bot has nearly used up the day's logins at Discord, and waits for new ones. Check whether another program uses its token.",
		}
	}
	return b.connect(ctx, gateway.URL)
}

func (b *bot) connect(ctx context.Context, address string) (*websocket.Conn, error) {
	if err := b.mayFollow(address); err != nil {
		return nil, err
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: messenger.CallPatience}
	conn, _, err := dialer.DialContext(ctx, strings.TrimRight(address, "/")+"/?v=10&encoding=json", http.Header{"User-Agent": {userAgent}}) //nolint:bodyclose // the library keeps no body open
	if err == nil {
		conn.SetReadLimit(maxResponse)
	}
	return conn, err
}

// converse logs in and keeps the heartbeat. It returns nil when the frames end.
func (b *bot) converse(conn *websocket.Conn, frames <-chan frame, dispatch func(frame) error) (err error) {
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
		if b.session.sequence == 0 {
			return send(opHeartbeat, nil)
		}
		return send(opHeartbeat, b.session.sequence)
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
				interval = time.Duration(max(hello.Interval, 1000)) * b.second / 1000
				beat, overdue, err = time.After(rand.N(interval)), nil, send(b.login())
			case f.Op == opHeartbeat:
				err = heartbeat()
			case f.Op == opHeartbeatAck:
				overdue = nil
			case f.Op == opDispatch:
				b.session.sequence, err = f.Sequence, dispatch(f)
			case f.Op == opInvalidSession && string(f.Data) != "true":
				b.session = session{}
				return errors.New("it ended the bot's session")
			case f.Op == opInvalidSession, f.Op == opReconnect:
				return errors.New("it asked the bot to connect again")
			}
		}
	}
	return err
}

func (b *bot) login() (op int, data any) {
	if b.session.ID != "" {
		return opResume, object{"token": b.token, "session_id": b.session.ID, "seq": b.session.sequence}
	}
	return opIdentify, object{"token": b.token, "intents": intents, "properties": object{"os": runtime.GOOS, "browser": "linco-tray", "device": "linco-tray"}}
}

func (b *bot) whyClosed(err error) error {
	switch {
	case websocket.IsCloseError(err, closeBadToken):
		return errToken
	case websocket.IsCloseError(err, closeIntentsOff):
		// It can be mended from a phone, far from this computer.
		return messenger.Error{Cause: messenger.Rejected, Text: "Discord keeps messages from the bot. " + turnOnIntents, Wait: 300 * b.second}
	case websocket.IsCloseError(err, closeNotAuthenticated, closeBadSequence, closeTimedOut, websocket.CloseNormalClosure):
		b.session = session{}
	case websocket.IsCloseError(err, websocket.CloseAbnormalClosure):
		return errors.New("the connection was closed")
	}
	return err
}

// dispatch takes an event. It never waits for Discord, so that a press is acknowledged in time.
func (b *bot) dispatch(ctx context.Context, in messenger.Inbox, f frame, accepted chan struct{}, messages chan<- *message) error {
	switch {
	case f.Type == "READY", f.Type == "RESUMED":
		if f.Type == "READY" {
			_ = json.Unmarshal(f.Data, &b.session)
		}
		b.audiences.forget(true)
		in.Connected()
		nudge.Send(accepted)
	case f.Type == "MESSAGE_CREATE":
		var m message
		_ = json.Unmarshal(f.Data, &m) // a field of an unexpected shape leaves the others
		if !m.Author.Bot && (m.GuildID == "" || in.Paired(m.Author.ID)) {
			select {
			case messages <- &m:
			default: // they are in the history, which the next connection reads
				return errors.New("too many messages came at once")
			}
		}
	case f.Type == "INTERACTION_CREATE":
		b.press(ctx, in, f.Data)
	case strings.HasPrefix(f.Type, "GUILD_"), strings.HasPrefix(f.Type, "CHANNEL_"):
		b.audiences.changed()
	}
	return nil
}
