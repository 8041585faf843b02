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
	*bot
	again chan struct{} // a person says to try again

	mu       sync.Mutex
	failures int    // since it was last up
	logged   string // the latest failure, so that one that repeats is logged once
	wasUp    bool
	up       bool
	troubles map[*chat]*trouble
}

// trouble is why a chat gets nothing although the link is up.
type trouble struct {
	text  string
	lapse *time.Timer
}

// listen keeps the service listening until ctx ends.
func (l *link) listen(ctx context.Context, in Inbox) {
	for {
		err := l.service.Listen(ctx, in)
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

// connected reports whether it is the first time.
func (l *link) connected() (first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A link that only breaks while it is held open, as through some proxies, is tried again without a growing wait.
	first, l.wasUp, l.up, l.failures = !l.wasUp, true, true, 0
	l.report()
	return first
}

// lost reports a failed link, and returns how long to wait.
func (l *link) lost(err error) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if text := l.describe(err); text != l.logged {
		l.logged = text
		l.log.Warn("cannot get updates", "error", text)
	}
	l.failures, l.up = l.failures+1, false
	state, wait := channel.Offline, l.backoff(err, l.failures)
	if named, _ := errors.AsType[Error](err); named.Cause == Rejected {
		if state = channel.Rejected; named.Wait == 0 {
			wait = math.MaxInt64
		}
	}
	l.host.SetLink(state, Explain(l.kind.Label, err, l.traits.Secrets...))
	return wait
}

func (l *link) tryAgain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.report(); !l.up {
		nudge.Send(l.again)
	}
}

// setTrouble notes why a chat gets nothing, or with an empty text that it does again. Unless it is noted anew, that
// lapses after a time: the call that failed may be one that is never repeated.
func (l *link) setTrouble(of *chat, text string, lasts time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := ""
	if old := l.troubles[of]; old != nil {
		before = old.text
		old.lapse.Stop()
		delete(l.troubles, of)
	}
	if text != "" {
		t := &trouble{text: text}
		t.lapse = time.AfterFunc(lasts, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			if l.troubles[of] == t && l.ctx.Err() == nil {
				delete(l.troubles, of)
				l.report()
			}
		})
		l.troubles[of] = t
	}
	if text != before {
		l.report()
	}
}

// report tells the host of a link that is up. One over which answers cannot leave does not count as connected. The caller holds mu.
func (l *link) report() {
	switch {
	case !l.up:
	case len(l.troubles) == 0:
		l.host.SetLink(channel.Connected, "")
	default:
		text := ""
		for _, t := range l.troubles {
			text = max(text, t.text)
		}
		l.host.SetLink(channel.Offline, text+" Prompts still run, and their answers follow later. Check for open requests at this computer meanwhile.")
	}
}
