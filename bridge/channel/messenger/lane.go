package messenger

import (
	"context"
	"errors"
	"slices"
	"sync"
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

// lane paces the calls in one chat, with all its threads.
type lane struct {
	second    time.Duration
	perMinute int
	pace      *rate.Limiter

	mu        sync.Mutex
	calls     []time.Time           // those of the last minute
	paused    time.Time             // until when, by the service's word
	waiting   []*priority           // in the order in which they will go
	changed   chan struct{}         // closed and replaced when those who wait should look again
	failures  int                   // in a row
	owed      map[string]int        // how many outcomes each thread is waiting for
	lastSound [forTidying]time.Time // when the latest request and the latest outcome called for a sound
}

func newLane(t Traits, second time.Duration, group bool) *lane {
	l := &lane{
		second: second, perMinute: t.CallsPerMinute, pace: rate.NewLimiter(rate.Every(60*second/time.Duration(t.CallsPerMinute)), burst),
		changed: make(chan struct{}), owed: map[string]int{},
	}
	if group {
		l.perMinute = t.GroupCallsPerMinute
	}
	return l
}

func (l *lane) wake() {
	close(l.changed)
	l.changed = make(chan struct{})
}

// owe adds to the outcomes that a thread is waiting for.
func (l *lane) owe(thread string, outcomes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.owed[thread] += outcomes; l.owed[thread] == 0 {
		delete(l.owed, thread)
		l.wake()
	}
}

// load is how many threads are waiting for an outcome, and until when nothing may be sent.
func (l *lane) load() (threads int, paused time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.owed), l.paused
}

// record takes a call's result, and returns how many have failed in a row.
func (l *lane) record(err error) (failures int, paused time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failures++; err == nil || refused(err) {
		l.failures = 0
	}
	if named, _ := errors.AsType[Error](err); named.Cause == TooFast && named.Wait > time.Until(l.paused) {
		l.paused = time.Now().Add(named.Wait)
	}
	return l.failures, l.paused
}

// delay is how long until a call may be made. Tidying and progress leave part of the allowance to requests and answers. The caller holds mu.
func (l *lane) delay(p priority) time.Duration {
	minute := 61 * l.second // the service's clock is not ours
	l.calls = slices.DeleteFunc(l.calls, func(at time.Time) bool { return time.Since(at) >= minute })
	share, tokens := l.perMinute, 1.0
	switch p {
	case forTidying:
		share = l.perMinute - 2 - len(l.owed)
	case forProgress:
		share, tokens = l.perMinute/2-len(l.owed), 2
	}
	delay := max(time.Until(l.paused), time.Duration((tokens-l.pace.Tokens())/float64(l.pace.Limit())*float64(time.Second)))
	if over := len(l.calls) - max(share, 2); over >= 0 {
		delay = max(delay, minute-time.Since(l.calls[over]))
	}
	return delay
}

// awaitTurn returns once a call may be made.
func (l *lane) awaitTurn(ctx context.Context, p priority) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	me := &p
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
			delay := l.delay(p)
			if delay <= 0 {
				l.pace.Reserve()
				l.calls = append(l.calls, time.Now())
				return nil
			}
			due = time.After(delay)
		}
		changed := l.changed
		l.mu.Unlock()
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
		}
		l.mu.Lock()
	}
	return ctx.Err()
}

// together is how many seconds apart two messages can be, and still notify only once.
const together = 2

// quiet reports whether a message comes right after another of its kind.
func (l *lane) quiet(p priority) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	since := time.Since(l.lastSound[p])
	l.lastSound[p] = time.Now()
	return since < together*l.second
}
