package messenger

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"linco-tray/bridge/render"
)

// maxSent is how many of a chat's messages are remembered, for replies to them.
const maxSent = 200

// retry repeats a call until it works, or never can. A service that says to slow down holds up the lane, if there is one.
func (c *Channel) retry(ctx context.Context, l *lane, call func() error) error {
	for failures := 1; ; failures++ {
		err := call()
		if err == nil || refused(err) || CauseOf(err) == Rejected || ctx.Err() != nil {
			return err
		}
		wait := c.backoff(err, failures)
		if CauseOf(err) == TooFast && l != nil {
			l.paused.Store(new(time.Now().Add(wait)))
		}
		if failures == 1 {
			c.note("a call failed, and is tried again", err)
		}
		if !Sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}

// deliver makes a call that shows something in a chat: at the chat's pace, and only to paired people.
func (c *Channel) deliver(to Place, call func() error) error {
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

func (c *Channel) upload(to Place, f Upload) error {
	return c.deliver(to, func() error { return c.service.Upload(c.ctx, to, f) })
}

// message is one of ours in a chat. It belongs to one goroutine at a time.
type message struct {
	c     *Channel
	to    route
	quiet bool   // it comes without a sound
	id    string // empty until it is sent
	shown Message
	// request is the id of the one that it shows.
	request string
}

// sentMessage is what is remembered of a message.
type sentMessage struct {
	id, request string
	buttons     []Button
}

// show sends the message, or edits it.
func (m *message) show(text render.Text, buttons [][]Button) error {
	next := Message{Text: text, Buttons: buttons, Quiet: m.quiet, ReplyTo: m.to.Message}
	if m.id != "" && reflect.DeepEqual(next, m.shown) {
		return nil
	}
	err := m.put(next)
	if CauseOf(err) == Gone && m.id != "" {
		m.id = "" // the person deleted it
		err = m.put(next)
	}
	// Services have more rules for links and formatting than they document, and the words matter more.
	if plain := next; CauseOf(err) == Refused && len(text.Spans) > 0 {
		plain.Text.Spans = nil
		err = m.put(plain)
	}
	if err == nil {
		m.shown = next
	}
	return err
}

func (m *message) put(content Message) error {
	c, to := m.c, m.to.Place
	content = c.arrange(content)
	return c.deliver(to, func() (err error) {
		defer m.remember(content)()
		if m.id != "" {
			return c.service.Edit(c.ctx, to, m.id, content)
		}
		m.id, err = c.service.Send(c.ctx, to, content)
		return err
	})
}

// remember notes that a message is on its way, and returns what to call when it has arrived or failed.
func (m *message) remember(content Message) (arrived func()) {
	c, done := m.c, make(chan struct{})
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.lane(m.to.Place)
	l.posting[m] = done
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		close(done)
		delete(l.posting, m)
		buttons := slices.Concat(content.Buttons...)
		if i := slices.IndexFunc(l.sent, func(s sentMessage) bool { return s.id == m.id }); i < 0 && m.id != "" {
			l.sent = append(slices.Delete(l.sent, 0, max(0, len(l.sent)+1-maxSent)), sentMessage{m.id, m.request, buttons})
		} else if i >= 0 {
			l.sent[i].buttons = buttons
		}
	}
}

// recall finds one of our latest messages. An answer to it can arrive before the service has told us its id, so calls
// that are under way get a moment.
func (c *Channel) recall(in Place, id string) (found sentMessage) {
	if id == "" {
		return found
	}
	c.mu.Lock()
	l := c.lane(in)
	underWay := slices.Collect(maps.Values(l.posting))
	c.mu.Unlock()
	moment, cancel := context.WithTimeout(c.ctx, time.Second)
	defer cancel()
	for _, done := range underWay {
		select {
		case <-done:
		case <-moment.Done():
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(l.sent, func(s sentMessage) bool { return s.id == id }); i >= 0 {
		found = l.sent[i]
	}
	return found
}
