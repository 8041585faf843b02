package slack

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"linco-tray/bridge/channel/messenger"
)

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
	defer b.Close()
	for {
		began := time.Now()
		if err := b.connect(ctx, in); !errors.Is(err, errRenew) || !messenger.Sleep(ctx, b.second-time.Since(began)) {
			return err
		}
	}
}

func (b *bot) socketAddress(ctx context.Context) (string, error) {
	answer, err := b.callAs(ctx, b.appToken, "apps.connections.open", nil)
	if cause := messenger.CauseOf(err); cause == messenger.Refused || cause == messenger.Rejected {
		err = messenger.Rejection("Slack does not accept the app-level token. Generate one with the scope connections:write under Basic Information, " +
			"see that Socket Mode is on, and connect the bot with that.")
	}
	return gjson.GetBytes(answer.Body, "url").Str, err
}

// connect serves one connection.
func (b *bot) connect(ctx context.Context, in messenger.Inbox) error {
	if _, err := b.identify(ctx); err != nil {
		return err
	}
	feed, err := in.Feed(b.Client)
	if err != nil {
		return err
	}
	address, err := b.socketAddress(ctx)
	if err != nil {
		return err
	}
	tasks, link := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		return feed.Run(link, func(since time.Time) error { return b.catchUp(link, feed, since) })
	})
	tasks.Go(func() error {
		conn, err := messenger.Dial(link, address, nil)
		if err != nil {
			return err
		}
		return b.readFrames(ctx, &socket{Conn: conn}, feed)
	})
	return tasks.Wait()
}

func (b *bot) readFrames(ctx context.Context, s *socket, feed *messenger.Feed) (err error) {
	pong := s.PingHandler()
	s.SetPingHandler(func(data string) error {
		_ = s.SetReadDeadline(time.Now().Add(b.silence))
		return pong(data)
	})
	for err == nil {
		_ = s.SetReadDeadline(time.Now().Add(b.silence))
		var data []byte
		if _, data, err = s.ReadMessage(); err == nil {
			err = b.dispatch(ctx, s, feed, gjson.ParseBytes(data))
		}
	}
	return err
}

func (b *bot) dispatch(ctx context.Context, s *socket, feed *messenger.Feed, frame gjson.Result) error {
	envelope, payload := frame.Get("envelope_id").Str, frame.Get("payload")
	switch kind, event := frame.Get("type").Str, payload.Get("event"); {
	case kind == "hello":
		feed.Accepted()
		feed.PressesLost()
	case kind == "disconnect" && frame.Get("reason").Str == "link_disabled":
		return messenger.Rejection("Socket Mode is off in the Slack app's settings. Turn it on, and run `linco-tray reload`.")
	case kind == "disconnect":
		return errRenew
	case event.Get("type").Str == "message":
		return feed.Queue(timeOf(event.Get("ts").Str), func() error {
			b.take(ctx, feed, event.Get("channel").Str, event, func() { s.acknowledge(envelope) })
			return nil
		})
	case envelope != "":
		s.acknowledge(envelope) // within three seconds, or the person is shown a failure
		if event.Get("type").Str == "tokens_revoked" {
			return errRenew // which finds out whether ours is among them
		} else if action := payload.Get("actions.0"); action.Exists() {
			place := placeOf(payload.Get("channel.id").Str, payload.Get("user.id").Str, payload.Get("message"))
			feed.Press(messenger.Press{Place: place, ID: place.User + action.Get("action_ts").Str, Message: payload.Get("message.ts").Str, Data: action.Get("action_id").Str})
		}
	}
	return nil
}
