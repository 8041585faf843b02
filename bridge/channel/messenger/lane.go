package messenger

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// burst is how many calls may follow each other at once. Services allow short bursts.
const burst = 3

// lane paces one chat, with all its threads.
type lane struct {
	limit  *rate.Limiter
	paused atomic.Pointer[time.Time] // until when, by the service's word

	// Channel.mu guards the rest.
	lastTaken chan struct{}              // closed once the latest incoming message has been taken
	last      chan struct{}              // closed once the latest outcome has been sent
	posting   map[*message]chan struct{} // those on their way; closed once they are in sent
	sent      []sentMessage              // the latest, oldest first
	offered   bool                       // the chat has our commands in its menu
}

// lane returns a chat's lane. The caller holds mu.
func (c *Channel) lane(p Place) *lane {
	l := c.lanes[p.Chat]
	if l == nil {
		calls := c.traits.CallsPerMinute
		if p.Group() {
			calls = c.traits.GroupCallsPerMinute
		}
		every := 60 * c.cfg.Second / time.Duration(calls-burst)
		l = &lane{limit: rate.NewLimiter(rate.Every(every), burst), lastTaken: closed, last: closed, posting: map[*message]chan struct{}{}}
		c.lanes[p.Chat] = l
	}
	return l
}

func (c *Channel) laneOf(p Place) *lane {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lane(p)
}

// pause is what is left of the wait that the service asked for.
func (l *lane) pause() time.Duration {
	if until := l.paused.Load(); until != nil {
		return time.Until(*until)
	}
	return 0
}

// untilSpare is how long until a call would still leave one in hand. Progress waits for that, so that it never
// delays a request or an outcome.
func (l *lane) untilSpare() time.Duration {
	return max(l.pause(), time.Duration((2-l.limit.Tokens())/float64(l.limit.Limit())*float64(time.Second)))
}

func (l *lane) wait(ctx context.Context) error {
	for {
		if !Sleep(ctx, l.pause()) {
			return ctx.Err()
		}
		if err := l.limit.Wait(ctx); err != nil || l.pause() <= 0 {
			return err
		}
	}
}
