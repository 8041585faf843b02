package telegram

import (
	"context"
	"errors"
	"io"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-telegram/bot/models"
	"golang.org/x/time/rate"
)

// burst is how many calls may follow each other at once. Telegram allows short bursts.
const burst = 3

// lane paces one Telegram chat, with all its topics.
type lane struct {
	limit  *rate.Limiter
	paused atomic.Pointer[time.Time] // until when, by a retry_after

	// Channel.mu guards the rest.
	last    chan struct{} // closed once the latest outcome has been sent
	newest  int           // the id of our latest message
	offered bool          // the chat has our commands in its menu
}

// lane returns a chat's lane. The caller holds mu.
func (c *Channel) lane(chat int64) *lane {
	l := c.lanes[chat]
	if l == nil {
		every := c.cfg.Second
		if chat < 0 {
			every = 60 * c.cfg.Second / (20 - burst) // 20 a minute in a group
		}
		l = &lane{limit: rate.NewLimiter(rate.Every(every), burst), last: make(chan struct{})}
		close(l.last)
		c.lanes[chat] = l
	}
	return l
}

func (c *Channel) laneOf(to route) *lane {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lane(to.Chat)
}

// pause is what is left of a retry_after.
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
		if !sleep(ctx, l.pause()) {
			return ctx.Err()
		}
		if err := l.limit.Wait(ctx); err != nil || l.pause() <= 0 {
			return err
		}
	}
}

// retry repeats a call until it works, or never can. A retry_after holds up the whole lane, if there is one.
func (c *Channel) retry(ctx context.Context, l *lane, call func() error) error {
	for failures := 1; ; failures++ {
		err := call()
		if err == nil || refused(err) || badToken(err) || ctx.Err() != nil {
			return err
		}
		if failures == 1 {
			c.note("a call failed, and is tried again", err)
		}
		wait := c.backoff(err, failures)
		if _, flood := errors.AsType[floodError](err); flood && l != nil {
			l.paused.Store(new(time.Now().Add(wait)))
		}
		if !sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}

// deliver makes a call that shows something in a chat: at the chat's pace, and only to paired people.
func (c *Channel) deliver(to route, call func() error) error {
	l := c.laneOf(to)
	return c.retry(c.ctx, l, func() error {
		if err := l.wait(c.ctx); err != nil {
			return err
		}
		if err := c.audience(c.ctx, to); err != nil {
			return err
		}
		return call()
	})
}

// change edits or deletes one of our messages.
func (c *Channel) change(to route, method string, id int, args params) error {
	args["chat_id"], args["message_id"] = to.Chat, id
	err := c.deliver(to, func() error { return c.api.call(c.ctx, method, args, nil) })
	if err != nil && strings.Contains(err.Error(), "message is not modified") { // as a repeated edit is not
		return nil
	}
	return err
}

func (c *Channel) note(what string, err error) {
	if err != nil && c.ctx.Err() == nil {
		c.log.Warn(what, "error", c.api.describe(err))
	}
}

func (c *Channel) sendFile(to route, name string, content io.ReaderAt, size int64) error {
	return c.deliver(to, func() error { return c.api.upload(c.ctx, to, name, content, size) })
}

// message is one of ours in a chat. It belongs to one goroutine at a time.
type message struct {
	c     *Channel
	to    route
	quiet bool // it comes without a sound
	id    int  // 0 until it is sent
	shown page
}

// show sends the message, or edits it.
func (m *message) show(p page) error {
	if m.id != 0 && reflect.DeepEqual(p, m.shown) {
		return nil
	}
	err := m.put(p)
	if errors.Is(err, errBadRequest) && m.id != 0 && strings.Contains(err.Error(), "message to edit not found") {
		m.id = 0 // the person deleted it
		err = m.put(p)
	}
	// Telegram has more rules for links and entities than it documents, and the words matter more.
	if errors.Is(err, errBadRequest) && len(p.entities) > 0 {
		err = m.put(page{text: p.text, buttons: p.buttons})
	}
	if err == nil {
		m.shown = p
	}
	return err
}

func (m *message) put(p page) error {
	c := m.c
	// For a preview Telegram would fetch any address that an agent writes, with whatever it has put into it.
	args := params{"text": p.text, "link_preview_options": models.LinkPreviewOptions{IsDisabled: new(true)}, "reply_markup": keyboard(p.buttons)}
	if len(p.entities) > 0 {
		args["entities"] = p.entities
	}
	if m.id != 0 {
		return c.change(m.to, "editMessageText", m.id, args)
	}
	args["chat_id"], args["disable_notification"] = m.to.Chat, m.quiet
	if m.to.Topic != 0 {
		args["message_thread_id"] = m.to.Topic
	}
	if m.to.Message != 0 {
		args["reply_parameters"] = params{"message_id": m.to.Message, "allow_sending_without_reply": true}
	}
	if len(p.buttons) == 0 {
		delete(args, "reply_markup")
	}
	var sent models.MessageID
	err := c.deliver(m.to, func() error { return c.api.call(c.ctx, "sendMessage", args, &sent) })
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.lane(m.to.Chat)
	m.id, l.newest = sent.ID, max(l.newest, sent.ID)
	return err
}

// keyboard is never null, so that in an edit an empty one removes the buttons.
func keyboard(rows [][]key) params { return params{"inline_keyboard": append([][]key{}, rows...)} }

// removeButtons takes the buttons off a message, soon. The caller holds mu.
func (c *Channel) removeButtons(to route, id int) {
	c.spawn(func() {
		c.note("cannot remove buttons", c.change(to, "editMessageReplyMarkup", id, params{"reply_markup": keyboard(nil)}))
	})
}
