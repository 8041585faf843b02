package messenger

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// burst is how many calls may follow each other at once. Services allow short bursts.
const burst = 3

// priority says which of a chat's calls goes first.
type priority int

const (
	forRequest priority = iota // also a command's outcome: someone is waiting for it now
	forAnswer
	forTidying // a settled request's message, stale buttons and stale progress
	forProgress
)

// lane paces one chat, with all its threads. Channel.mu guards it.
type lane struct {
	pace      *rate.Limiter
	perMinute int
	calls     []time.Time   // those of the last minute
	paused    time.Time     // until when, by the service's word
	waiting   []*priority   // in the order in which they will go
	changed   chan struct{} // closed and replaced when those who wait should look again
	failures  int           // in a row

	lastTaken   chan struct{} // closed once the latest incoming message has been taken
	lastOutcome map[outcomeOrder]chan struct{}
	lastSound   [forTidying]time.Time // when the latest request and the latest outcome called for a sound

	posting map[*message]chan struct{} // those on their way; closed once they are in sent
	sent    []sentMessage              // the latest, oldest first
	menuFor string                     // the agent whose commands are in the chat's menu
}

// lane returns a chat's lane. The caller holds mu.
func (c *Channel) lane(p Place) *lane {
	chat := c.firstID(p.Chat)
	l := c.lanes[chat]
	if l == nil {
		l = &lane{
			pace: rate.NewLimiter(rate.Every(60*c.cfg.Second/time.Duration(c.traits.CallsPerMinute)), burst), perMinute: c.traits.CallsPerMinute,
			changed: make(chan struct{}), lastTaken: closed, lastOutcome: map[outcomeOrder]chan struct{}{}, posting: map[*message]chan struct{}{},
		}
		if p.Group() {
			l.perMinute = c.traits.GroupCallsPerMinute
		}
		c.lanes[chat] = l
	}
	return l
}

func (l *lane) wake() {
	close(l.changed)
	l.changed = make(chan struct{})
}

// working counts the lane's threads that are owed an outcome. The caller holds mu.
func (c *Channel) working(l *lane) int {
	threads := map[string]bool{}
	for _, r := range c.replies {
		if c.lane(r.to.Place) == l {
			threads[r.to.Thread] = true
		}
	}
	return len(threads)
}

// delay is how long until a call may be made. Tidying and progress leave part of the allowance to requests and answers. The caller holds mu.
func (c *Channel) delay(l *lane, p priority) time.Duration {
	minute := 61 * c.cfg.Second // the service's clock is not ours
	l.calls = slices.DeleteFunc(l.calls, func(at time.Time) bool { return time.Since(at) >= minute })
	share, tokens := l.perMinute, 1.0
	switch p {
	case forTidying:
		share = l.perMinute - 2 - c.working(l)
	case forProgress:
		share, tokens = l.perMinute/2-c.working(l), 2
	}
	delay := max(time.Until(l.paused), time.Duration((tokens-l.pace.Tokens())/float64(l.pace.Limit())*float64(time.Second)))
	if over := len(l.calls) - max(share, 2); over >= 0 {
		delay = max(delay, minute-time.Since(l.calls[over]))
	}
	return delay
}

// awaitTurn returns once a call may be made in a chat.
func (c *Channel) awaitTurn(ctx context.Context, in Place, p priority) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	l, me := c.lane(in), &p
	behind := slices.IndexFunc(l.waiting, func(other *priority) bool { return *other > p })
	if behind < 0 {
		behind = len(l.waiting)
	}
	l.waiting = slices.Insert(l.waiting, behind, me)
	defer func() {
		l.waiting = slices.DeleteFunc(l.waiting, func(other *priority) bool { return other == me })
		l.wake()
	}()
	for ctx.Err() == nil {
		var due <-chan time.Time
		if l.waiting[0] == me {
			delay := c.delay(l, p)
			if delay <= 0 {
				l.pace.Reserve()
				l.calls = append(l.calls, time.Now())
				return nil
			}
			due = time.After(delay)
		}
		changed := l.changed
		c.mu.Unlock()
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
		}
		c.mu.Lock()
	}
	return ctx.Err()
}

// together is how many seconds apart two messages can be, and still notify only once.
const together = 2

// quiet reports whether a message comes right after another of its kind. The caller holds mu.
func (c *Channel) quiet(in Place, p priority) bool {
	last := &c.lane(in).lastSound[p]
	since := time.Since(*last)
	*last = time.Now()
	return since < together*c.cfg.Second
}
