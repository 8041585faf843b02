package messenger

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"linco-tray/bridge/nudge"
)

// maxQueued is how many live messages may wait while the missed ones are fetched.
const maxQueued = 1000

// Feed serves one connection to a service that keeps nothing for a bot that is away. Once new messages are sure to
// arrive, the missed ones are read from the chats' history, and go before them. Each is handed over once.
type Feed struct {
	Inbox
	client   *Client
	cursor   *cursor
	accepted chan struct{}
	queue    chan func() error
}

// Feed begins one. Call it after a first call through the client, and before connecting.
func (in Inbox) Feed(client *Client) (*Feed, error) {
	c := in.c
	if c.cursor == nil {
		c.cursor = openCursor(c.file(".cursor.json"), client.Now())
	}
	if err := c.cursor.save(); err != nil {
		return nil, Error{Cause: Rejected, Wait: time.Minute, Text: fmt.Sprintf("The computer cannot note which messages have run: %v. Check its disk.", err)}
	}
	return &Feed{in, client, c.cursor, make(chan struct{}, 1), make(chan func() error, maxQueued)}, nil
}

// Accepted reports that from now on the connection brings every new message.
func (f *Feed) Accepted() { nudge.Send(f.accepted) }

// Queue has Run call take for a message from the connection. It never waits. If it fails, the connection must end; the
// next one finds the message in the history.
func (f *Feed) Queue(written time.Time, take func() error) error {
	step := func() (err error) {
		if err = take(); err == nil {
			f.cursor.reach(written)
		}
		return err
	}
	select {
	case f.queue <- step:
		return nil
	default:
		return errors.New("too many messages came at once")
	}
}

// Run returns when ctx ends or a step fails. catchUp must Take what paired people wrote after a time, oldest first in each chat.
func (f *Feed) Run(ctx context.Context, catchUp func(since time.Time) error) error {
	select {
	case <-f.accepted:
	case <-ctx.Done():
		return ctx.Err()
	}
	began := f.client.Now()
	err := catchUp(f.cursor.since())
	if err == nil {
		f.cursor.reach(began)
		f.c.note("cannot note how far the bot has read", f.cursor.save())
		f.Connected()
	}
	for err == nil {
		select {
		case step := <-f.queue:
			err = step()
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// Take receives a message, unless that was done before. written is by the service's clock. confirm is called once the
// message is on disk or needs nothing.
func (f *Feed) Take(m Incoming, written time.Time, confirm func()) {
	if !f.cursor.begin(m, written, f.Paired(m.User)) {
		confirm()
		return
	}
	m.Sent = f.client.Local(written)
	onDisk := f.Receive(m)
	f.c.spawn(func() {
		select {
		case <-onDisk:
		case <-f.c.running.Done():
		}
		if isClosed(onDisk) {
			f.cursor.finish(m, written)
			f.c.note("cannot note how far the bot has read", f.cursor.save()) // the journal also knows which prompts have run
			confirm()
		}
	})
}

// Threads lists those of a chat in which a paired person has written to the bot.
func (f *Feed) Threads(chat string) map[string]bool {
	f.cursor.mu.Lock()
	defer f.cursor.mu.Unlock()
	threads := map[string]bool{}
	for key := range f.cursor.saved.Threads {
		if thread, here := strings.CutPrefix(key, chat+"/"); here {
			threads[thread] = true
		}
	}
	return threads
}
