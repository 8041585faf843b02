package messenger

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/nudge"
)

// link is the state of the connection.
type link struct {
	again chan struct{} // a person says to try again

	mu       sync.Mutex
	failures int    // since it was last up
	logged   string // the latest failure, so that one that repeats is logged once
	wasUp    bool
}

// listen keeps the service listening until ctx ends.
func (c *Channel) listen(ctx context.Context) {
	for {
		err := c.service.Listen(ctx, Inbox{c, ctx})
		if ctx.Err() != nil {
			return
		} else if err == nil {
			err = errors.New("the connection was closed")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(c.lost(err)):
		case <-c.link.again:
		}
	}
}

// Connected reports that the service has proved that it accepts the bot.
func (in Inbox) Connected() {
	c, l := in.c, &in.c.link
	l.mu.Lock()
	defer l.mu.Unlock()
	c.host.SetLink(channel.Connected, "")
	// A link that only breaks while it is held open, as through some proxies, earns no longer wait.
	if l.failures = 0; !l.wasUp {
		l.wasUp = true
		for _, user := range c.cfg.Paired() {
			c.offerCommands(Private(user))
		}
	}
}

// lost reports a failed link, and returns how long to wait.
func (c *Channel) lost(err error) time.Duration {
	l := &c.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if text := c.describe(err); text != l.logged {
		l.logged = text
		c.log.Warn("cannot get updates", "error", text)
	}
	l.failures++
	state, wait := channel.Offline, c.backoff(err, l.failures)
	if named, _ := errors.AsType[Error](err); named.Cause == Rejected {
		if state = channel.Rejected; named.Wait == 0 {
			wait = math.MaxInt64
		}
	}
	c.host.SetLink(state, Explain(c.kind.Label, err, c.traits.Secrets...))
	return wait
}

// Retry implements channel.Retrier.
func (c *Channel) Retry() { nudge.Send(c.link.again) }

func (c *Channel) backoff(err error, failures int) time.Duration {
	if named, _ := errors.AsType[Error](err); named.Wait > 0 {
		return named.Wait
	}
	return c.cfg.Second / 2 << min(failures, 6)
}
