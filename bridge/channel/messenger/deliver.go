package messenger

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A chat's trouble shows at the computer after so many failures in a row, or a pause of so many seconds.
const (
	troubleFailures = 3
	troublePause    = 10
)

// retry repeats a call until it works, or never can.
func (c *Channel) retry(ctx context.Context, call func() error) error {
	for failures := 1; ; failures++ {
		err := call()
		if err == nil || refused(err) || CauseOf(err) == Rejected || ctx.Err() != nil {
			return err
		}
		if !Sleep(ctx, c.backoff(err, failures)) {
			return ctx.Err()
		}
	}
}

// deliver makes a call that shows something in a chat: at the chat's pace, and until it works.
func (c *Channel) deliver(to Place, p priority, call func(Place) error) error {
	return c.retry(c.ctx, func() error {
		if err := c.awaitTurn(c.ctx, to, p); err != nil {
			return err
		}
		return c.attempt(c.ctx, to, call)
	})
}

// attempt makes a call once, where the chat is now, if only paired people can read it.
func (c *Channel) attempt(ctx context.Context, to Place, call func(Place) error) error {
	to.Chat = c.currentID(to.Chat)
	err := c.audience(ctx, to)
	if err == nil {
		err = call(to)
	}
	if ctx.Err() == nil {
		c.record(to, err)
	}
	return err
}

// record learns from a call's result how its chat is doing.
func (c *Channel) record(to Place, err error) {
	named, _ := errors.AsType[Error](err)
	if named.Cause == Moved {
		c.move(to.Chat, named.To)
		return
	}
	c.mu.Lock()
	l, trouble := c.lane(to), ""
	if l.failures++; err == nil || refused(err) {
		l.failures = 0
	}
	if until := time.Now().Add(named.Wait); named.Cause == TooFast && until.After(l.paused) {
		l.paused = until
	}
	failures, paused := l.failures, l.paused
	c.mu.Unlock()

	if failures == 1 {
		c.note("a call failed, and is tried again", err)
	}
	if time.Until(paused) > troublePause*c.cfg.Second {
		trouble = fmt.Sprintf("%s lets the bot send nothing to one of its chats until %s.", c.kind.Label, paused.Format("15:04"))
	} else if failures >= troubleFailures {
		trouble = fmt.Sprintf("%s does not take the bot's messages: %s.", c.kind.Label, c.describe(err))
	}
	if trouble != "" || failures == 0 {
		c.link.setTrouble(l, trouble)
	}
}

func (c *Channel) upload(to Place, p priority, f Upload) error {
	return c.deliver(to, p, func(to Place) error { return c.service.Upload(c.ctx, to, f) })
}

// tidy makes a call about an earlier message, unless that stayed behind when its group moved.
func (c *Channel) tidy(in Place, call func() error) error {
	return c.deliver(in, forTidying, func(now Place) error {
		if now.Chat != in.Chat {
			return nil
		}
		return call()
	})
}
