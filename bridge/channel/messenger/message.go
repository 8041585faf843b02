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

// message is one of ours in a chat. It belongs to one goroutine at a time.
type message struct {
	c        *Channel
	to       route
	priority priority
	quiet    bool   // it comes without a sound
	id       string // empty until it is sent
	shown    Message
	about    string // as in event.End
	request  string // the id of the one that it shows
	question bool
}

// sentMessage is what is remembered of a message.
type sentMessage struct {
	id, thread, about, request string
	question                   bool
	buttons                    []Button
}

// show sends the message, or edits it.
func (m *message) show(text render.Text, buttons [][]Button) error {
	next := Message{Text: text, Buttons: buttons, Quiet: m.quiet}
	if m.id != "" && !m.moved() && reflect.DeepEqual(next, m.shown) {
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
	c := m.c
	content = c.arrange(content)
	call := func(to Place) (err error) {
		if to.Chat != m.to.Chat { // the group has a new id, under which its earlier messages do not exist
			m.to, m.id = route{Place: to}, ""
		}
		defer m.remember(content)()
		if content.ReplyTo = m.to.Message; m.id != "" {
			return c.service.Edit(c.ctx, to, m.id, content)
		}
		m.id, err = c.service.Send(c.ctx, to, content)
		return err
	}
	if m.priority == forProgress { // which has waited for its turn, and is never repeated
		return c.attempt(c.ctx, m.to.Place, call)
	}
	return c.deliver(m.to.Place, m.priority, call)
}

func (m *message) moved() bool { return m.c.currentID(m.to.Chat) != m.to.Chat }

// newest is the id of our latest message in a thread.
func (c *Channel) newest(in Place) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, sent := range slices.Backward(c.lane(in).sent) {
		if sent.thread == in.Thread {
			return sent.id
		}
	}
	return ""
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
			l.sent = append(slices.Delete(l.sent, 0, max(0, len(l.sent)+1-maxSent)), sentMessage{m.id, m.to.Thread, m.about, m.request, m.question, buttons})
			c.redraw(m.to.Place)
		} else if i >= 0 {
			l.sent[i].buttons, l.sent[i].about = buttons, m.about
		}
	}
}

// recall finds one of our latest messages. An answer to it can arrive before the service has told us its id, so calls
// that are under way get a moment.
func (c *Channel) recall(in Place, id string) (found sentMessage) {
	if id == "" && (!c.traits.FlatThreads || in.Thread == "") {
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
	meant := func(s sentMessage) bool {
		k := c.cards[s.request]
		return s.id == id || id == "" && s.thread == in.Thread && s.question && k != nil && k.outcome == ""
	}
	if i := slices.IndexFunc(l.sent, meant); i >= 0 {
		found = l.sent[i]
	}
	return found
}
