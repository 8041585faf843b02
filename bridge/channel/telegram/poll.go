package telegram

import (
	"context"
	"errors"
	"time"
	"unicode/utf16"

	"github.com/go-telegram/bot"

	"linco-tray/bridge/channel"
)

// pollSeconds and callPatience together are how long a dead link can go unnoticed.
const pollSeconds = 30

// poll reads updates until ctx ends or the token is refused.
func (c *Channel) poll(ctx context.Context) error {
	var offset int64
	gathered, failures, connected := 0, 0, false
	for {
		// A call that does not wait proves the link at once.
		wait, began := 0, time.Now()
		if connected {
			wait = pollSeconds
		}
		updates, err := c.fetch(ctx, offset, wait)
		switch {
		case ctx.Err() != nil:
			return nil
		case badToken(err):
			return errors.New(c.api.explain(err))
		case err != nil:
			failures++
			connected = false
			sleep(ctx, c.lost(err, failures))
			continue
		case !connected:
			connected = true
			c.host.SetLink(channel.Connected, "")
		default:
			failures = 0
		}
		if len(updates) == 0 {
			// All is confirmed. After a quiet week the next id is random, and an old offset could discard it.
			offset = 0
			if wait > 0 { // a server that does not hold the call must not be hammered
				sleep(ctx, c.cfg.Second-time.Since(began))
			}
		}
		for len(updates) > 0 {
			n := together(updates)
			// The rest of an album may be on its way. Its start stays unconfirmed, and comes again with it.
			if n == len(updates) && n > gathered && c.mayContinue(updates[n-1].Message) {
				gathered = n
				sleep(ctx, c.cfg.Second)
				break
			}
			if c.take(ctx, updates[:n]); ctx.Err() != nil {
				return nil
			}
			offset, gathered, updates = updates[n-1].ID+1, 0, updates[n:]
		}
	}
}

func (c *Channel) fetch(ctx context.Context, offset int64, wait int) ([]update, error) {
	if c.username == "" {
		var err error
		if c.username, err = c.api.username(ctx); err != nil {
			return nil, err
		}
		c.mu.Lock()
		for _, user := range c.cfg.Paired() {
			c.spawn(func() { c.offerCommands(route{Chat: user, User: user}) })
		}
		c.mu.Unlock()
	}
	return c.api.updates(ctx, offset, wait)
}

// lost reports a failed poll, and returns how long to wait.
func (c *Channel) lost(err error, failures int) time.Duration {
	state, wait := channel.Offline, c.backoff(err, failures)
	if errors.Is(err, bot.ErrorConflict) {
		// The other program may go away, and its owner may be far from this computer.
		state, wait = channel.Rejected, 60*c.cfg.Second
	}
	if failures == 1 {
		c.log.Warn("cannot get updates", "error", c.api.describe(err))
	}
	c.api.http.CloseIdleConnections()
	c.host.SetLink(state, c.api.explain(err))
	return wait
}

func (c *Channel) backoff(err error, failures int) time.Duration {
	if flood, ok := errors.AsType[*bot.TooManyRequestsError](err); ok {
		return time.Duration(max(flood.RetryAfter, 1)) * c.cfg.Second
	}
	return c.cfg.Second / 2 << min(failures, 6)
}

// together counts the updates at the start that make one message: an album, or a text that the sender's app has split.
func together(updates []update) int {
	n := 1
	for ; n < len(updates); n++ {
		last, next := updates[n-1].Message, updates[n].Message
		if last == nil || next == nil || last.From == nil || next.From == nil || routeOf(last).key() != routeOf(next).key() || last.From.ID != next.From.ID {
			break
		}
		album := last.Album != "" && last.Album == next.Album
		// A command is never taken for the rest of a text: it may be a /stop.
		if split := full(last) && next.Text != "" && next.Text[0] != '/' && next.Date-last.Date <= 1; !album && !split {
			break
		}
	}
	return n
}

func full(m *incoming) bool { return len(utf16.Encode([]rune(m.Text))) >= maxText-96 }

func (c *Channel) mayContinue(m *incoming) bool {
	return m != nil && c.heard(m) && (m.Album != "" || full(m))
}

func (c *Channel) take(ctx context.Context, updates []update) {
	first := updates[0]
	switch {
	case first.Press != nil:
		c.press(ctx, first.Press)
	case first.Message == nil:
	case c.heard(first.Message):
		var parts []*incoming
		for _, u := range updates {
			parts = append(parts, u.Message)
		}
		c.receive(ctx, parts)
	default:
		c.claim(first.Message)
	}
}
