package chat

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/google/uuid"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

const maxNews = 20

// outbox is how a chat speaks when nobody has asked: at once where its channel can, and otherwise with its next reply.
type outbox struct {
	chat *Chat

	mu        sync.Mutex
	channelID string
	route     json.RawMessage // of the latest message
	described *port           // the run of the channel that has been sent event.Loaded
}

// news is what could not be told when it happened.
type news struct {
	Text string    `json:"text"`
	At   time.Time `json:"at"`
}

func (r *record) addNews(text string) {
	r.News = append(r.News[max(0, len(r.News)+1-maxNews):], news{text, time.Now()})
}

// heardFrom takes the route of a person's message. It reports whether that is the first on this run of the channel.
func (o *outbox) heardFrom(t *Turn) (first bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	first = o.described != t.port
	o.channelID, o.route, o.described = t.port.info.ID, t.address.Route, t.port
	return first
}

// suggestRoute gives a saved route to a chat that has no newer one.
func (o *outbox) suggestRoute(channelID string, to channel.Turn) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.channelID != channelID {
		o.channelID, o.route = channelID, to.Route
	}
}

// port returns the chat's channel. While that is not running, it returns one that can send nothing.
func (o *outbox) port() *port {
	o.mu.Lock()
	defer o.mu.Unlock()
	if p := o.chat.hub.port(o.channelID); p != nil {
		return p
	}
	return &port{hub: o.chat.hub, ctx: o.chat.hub.ctx}
}

// newTurn begins a reply that nobody asked for.
func (o *outbox) newTurn() *Turn {
	o.mu.Lock()
	address := channel.Turn{Chat: o.chat.addr, ID: uuid.NewString(), Route: o.route, Unprompted: true}
	o.mu.Unlock()
	return newTurn(o.port(), o.chat, address)
}

// Tell gives the chat a piece of news: now if its channel can start a message, otherwise with its next reply.
func (c *Chat) Tell(text string) {
	if text == "" {
		return
	}
	t := c.outbox.newTurn()
	if t.finish(event.End{Reason: event.Completed, Text: text}); !t.port.info.Push {
		c.outbox.hold(text)
	}
}

func (o *outbox) hold(text string) {
	o.chat.hub.warn("cannot save news", o.chat.store.update(func(r *record) { r.addNews(text) }))
}

// takeNews returns, only once, the news that was held before a moment. Later news waits for a later reply, because
// the platform may have given up on this one.
func (o *outbox) takeNews(before time.Time) string {
	var texts []string
	o.chat.store.set(func(r *record) {
		for len(r.News) > 0 && !r.News[0].At.After(before) {
			texts, r.News = append(texts, r.News[0].Text), r.News[1:]
		}
	})
	if len(texts) > 0 {
		o.chat.hub.warn("cannot save a chat", o.chat.store.save())
	}
	return paragraphs(texts...)
}
