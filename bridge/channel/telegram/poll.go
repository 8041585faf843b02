package telegram

import (
	"context"
	"errors"
	"math"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/nudge"
)

// pollSeconds and callPatience together are how long a dead link can go unnoticed.
const pollSeconds = 30

// poll reads updates until ctx ends.
func (c *Channel) poll(ctx context.Context) {
	in := intake{c: c}
	defer in.groups.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var offset int64
	failures, connected, logged := 0, false, false
	for {
		// A call that does not wait proves the link at once.
		wait, began := 0, time.Now()
		if connected {
			wait = pollSeconds
		}
		updates, err := c.fetch(ctx, offset, wait)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			if !logged {
				c.log.Warn("cannot get updates", "error", c.api.describe(err))
			}
			failures, connected, logged = failures+1, false, true
			c.awaitRetry(ctx, c.lost(err, failures))
			continue
		case !connected:
			// A link that only breaks while it is held open, as through some proxies, earns no longer wait.
			failures, connected = 0, true
			c.host.SetLink(channel.Connected, "")
		default:
			logged = false
		}
		if len(updates) == 0 {
			// All is confirmed. After a quiet week the next id is random, and an old offset could discard it.
			offset = 0
			if wait > 0 { // a server that does not hold the call must not be hammered
				sleep(ctx, c.cfg.Second-time.Since(began))
			}
		}
		offset = in.pass(ctx, updates, offset)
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
	if badToken(err) {
		state, wait = channel.Rejected, math.MaxInt64
	} else if errors.Is(err, errConflict) {
		// The other program may go away, and its owner may be far from this computer.
		state, wait = channel.Rejected, 60*c.cfg.Second
	}
	c.api.http.CloseIdleConnections()
	c.host.SetLink(state, c.api.explain(err))
	return wait
}

// Retry implements channel.Retrier.
func (c *Channel) Retry() { nudge.Send(c.again) }

func (c *Channel) awaitRetry(ctx context.Context, wait time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	case <-c.again:
	}
}

func (c *Channel) backoff(err error, failures int) time.Duration {
	if flood, ok := errors.AsType[floodError](err); ok {
		return time.Duration(max(flood.retryAfter, 1)) * c.cfg.Second
	}
	return c.cfg.Second / 2 << min(failures, 6)
}
