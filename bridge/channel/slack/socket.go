package slack

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"linco-tray/bridge/channel/messenger"
)

const (
	maxFrame = 4 << 20
	// maxWaiting is how many messages may wait while the missed ones are fetched. With more the link starts afresh.
	maxWaiting = 500
)

// frame is what Slack sends over the socket.
type frame struct {
	Type, Reason string
	Envelope     string `json:"envelope_id"`
	Payload      struct {
		Event json.RawMessage
		press
	}
}

// socket is one connection. The library's client for it reconnects by itself and without a word, so we could neither
// show a broken link nor fetch what it missed in the right order.
type socket struct {
	*websocket.Conn
	writing sync.Mutex
}

// acknowledge tells Slack not to send an envelope again. If that fails, the repeat is recognised.
func (s *socket) acknowledge(envelope string) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = s.SetWriteDeadline(time.Now().Add(messenger.CallPatience))
	_ = s.WriteJSON(map[string]string{"envelope_id": envelope})
}

var errRenew = errors.New("Slack asks for a new connection")

// Listen implements messenger.Service. Slack asks for a new connection every few hours, which is no trouble to show.
func (b *bot) Listen(ctx context.Context, in messenger.Inbox) error {
	defer b.http.CloseIdleConnections()
	for {
		began := time.Now()
		if err := b.connect(ctx, in); !errors.Is(err, errRenew) || !messenger.Sleep(ctx, b.cfg.Second-time.Since(began)) {
			return err
		}
	}
}

func (b *bot) socketAddress(ctx context.Context) (address string, err error) {
	err = b.call(ctx, func(ctx context.Context) (err error) {
		_, address, err = b.api.StartSocketModeContext(ctx)
		return err
	})
	if cause := messenger.CauseOf(err); cause == messenger.Refused || cause == messenger.Rejected {
		err = rejected("Slack does not accept the app-level token. Generate one with the scope connections:write under Basic Information, " +
			"see that Socket Mode is on, and connect the bot with that.")
	}
	return address, err
}

func (b *bot) dial(ctx context.Context) (*socket, error) {
	if _, err := b.identify(ctx); err != nil {
		return nil, err
	}
	address, err := b.socketAddress(ctx)
	if err != nil {
		return nil, err
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: messenger.CallPatience}
	conn, answer, err := dialer.DialContext(ctx, address, nil)
	if answer != nil {
		answer.Body.Close()
	}
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxFrame)
	pong := conn.PingHandler()
	conn.SetPingHandler(func(data string) error {
		_ = conn.SetReadDeadline(time.Now().Add(b.silence))
		return pong(data)
	})
	return &socket{Conn: conn}, nil
}

// arrival is a message that came over the socket.
type arrival struct {
	message
	envelope string
}

// connect serves one connection. Slack keeps nothing for a bot that is away, so the missed messages are fetched from
// the chats' history once new ones are sure to arrive, and go before those.
func (b *bot) connect(ctx context.Context, in messenger.Inbox) error {
	s, err := b.dial(ctx)
	if err != nil {
		return err
	}
	link, end := context.WithCancelCause(ctx)
	context.AfterFunc(link, func() { s.Close() })
	hello, arrivals := make(chan struct{}), make(chan arrival, maxWaiting)
	var reading sync.WaitGroup
	reading.Go(func() { end(b.readFrames(s, in, sync.OnceFunc(func() { close(hello) }), arrivals)) })
	defer reading.Wait()

	select {
	case <-hello:
		if err = b.catchUp(ctx, link, in); err != nil {
			end(err)
		} else {
			in.Connected()
		}
	case <-link.Done():
	}
	for link.Err() == nil {
		select {
		case m := <-arrivals:
			b.take(ctx, in, m.message, func() { s.acknowledge(m.envelope) })
			b.cursor.reach(m.TS)
		case <-link.Done():
		}
	}
	return context.Cause(link)
}

func (b *bot) readFrames(s *socket, in messenger.Inbox, hello func(), arrivals chan<- arrival) error {
	for {
		_ = s.SetReadDeadline(time.Now().Add(b.silence))
		_, data, err := s.ReadMessage()
		if err != nil {
			return err
		}
		// A field of an unexpected shape is left empty, and the others are still read.
		var f frame
		var m message
		_ = json.Unmarshal(data, &f)
		_ = json.Unmarshal(f.Payload.Event, &m)
		switch {
		case f.Type == "hello":
			hello()
		case f.Type == "disconnect" && f.Reason == "link_disabled":
			return rejected("Socket Mode is off in the Slack app's settings. Turn it on, and run `linco-tray reload`.")
		case f.Type == "disconnect":
			return errRenew
		case m.Type == "message":
			select {
			case arrivals <- arrival{m, f.Envelope}:
			default:
				return errRenew
			}
		case f.Envelope != "":
			s.acknowledge(f.Envelope) // within three seconds, or the person is shown a failure
			if m.Type == "tokens_revoked" {
				return errRenew // which finds out whether ours is among them
			} else if len(f.Payload.Actions) > 0 {
				in.Press(f.Payload.read())
			}
		}
	}
}

// press is the part of a block_actions payload that we read.
type press struct {
	User, Channel struct{ ID string }
	Message       struct {
		TS     string
		Thread string `json:"thread_ts"`
	}
	Actions []struct {
		ID string `json:"action_id"`
		TS string `json:"action_ts"`
	}
}

func (p press) read() messenger.Press {
	place := placeOf(p.Channel.ID, p.User.ID)
	if p.Message.Thread != p.Message.TS { // a message that has replies names itself as their thread
		place.Thread = p.Message.Thread
	}
	return messenger.Press{Place: place, ID: p.User.ID + p.Actions[0].TS, Message: p.Message.TS, Data: p.Actions[0].ID}
}

func placeOf(channel, user string) messenger.Place {
	if strings.HasPrefix(channel, "D") {
		return messenger.Private(user)
	}
	return messenger.Place{Chat: channel, User: user}
}
