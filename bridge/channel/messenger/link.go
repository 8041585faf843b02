package messenger

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/nudge"
)

// link is the state of the connection.
type link struct {
	c     *Channel
	again chan struct{} // a person says to try again

	mu       sync.Mutex
	failures int    // since it was last up
	logged   string // the latest failure, so that one that repeats is logged once
	wasUp    bool
	up       bool
	troubles map[*lane]string // why chats get nothing although the link is up
}

// listen keeps the service listening until ctx ends.
func (l *link) listen(ctx context.Context) {
	c := l.c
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
		case <-time.After(l.lost(err)):
		case <-l.again:
		}
	}
}

// Connected reports that the service has proved that it accepts the bot.
func (in Inbox) Connected() {
	c, l := in.c, &in.c.link
	l.mu.Lock()
	defer l.mu.Unlock()
	l.up = true
	l.report()
	// A link that only breaks while it is held open, as through some proxies, is tried again without a growing wait.
	if l.failures = 0; !l.wasUp {
		l.wasUp = true
		for _, user := range c.cfg.Paired() {
			c.offerCommands(Private(user))
		}
	}
}

// lost reports a failed link, and returns how long to wait.
func (l *link) lost(err error) time.Duration {
	c := l.c
	l.mu.Lock()
	defer l.mu.Unlock()
	if text := c.describe(err); text != l.logged {
		l.logged = text
		c.log.Warn("cannot get updates", "error", text)
	}
	l.failures, l.up = l.failures+1, false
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
func (c *Channel) Retry() {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	if c.link.report(); !c.link.up {
		nudge.Send(c.link.again)
	}
}

// setTrouble notes why a chat gets nothing, or with an empty text that it does again.
func (l *link) setTrouble(of *lane, trouble string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.troubles[of] == trouble {
		return
	}
	if l.troubles[of] = trouble; trouble == "" {
		delete(l.troubles, of)
	}
	l.report()
}

// report tells the host of a link that is up. One over which answers cannot leave does not count as connected. The caller holds mu.
func (l *link) report() {
	switch c := l.c; {
	case !l.up:
	case len(l.troubles) == 0:
		c.host.SetLink(channel.Connected, "")
	default:
		trouble := slices.Max(slices.Collect(maps.Values(l.troubles)))
		c.host.SetLink(channel.Offline, trouble+" Prompts still run, and their answers follow later. Check for open requests at this computer meanwhile.")
	}
}

func (c *Channel) backoff(err error, failures int) time.Duration {
	if named, _ := errors.AsType[Error](err); named.Wait > 0 {
		return named.Wait
	}
	return c.cfg.Second / 2 << min(failures, 6)
}
