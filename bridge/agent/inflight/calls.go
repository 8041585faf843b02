// Package inflight tracks what is under way between an adapter and its agent: calls that await a reply,
// the turn that awaits its end, requests that await a person, and checks of edits.
package inflight

import (
	"context"
	"strconv"
	"sync"

	"github.com/tidwall/gjson"
)

// Link is a connection to an agent.
type Link interface {
	Done() <-chan struct{}
	// Err says why Done is closed.
	Err() error
}

// Calls matches replies to the requests that we sent. The zero value is ready.
type Calls struct {
	mu      sync.Mutex
	last    int
	waiting map[string]chan gjson.Result
}

// Do sends a request under a new id and waits for its reply.
func (c *Calls) Do(ctx context.Context, link Link, send func(id string) error) (gjson.Result, error) {
	reply := make(chan gjson.Result, 1)
	c.mu.Lock()
	c.last++
	id := strconv.Itoa(c.last)
	if c.waiting == nil {
		c.waiting = map[string]chan gjson.Result{}
	}
	c.waiting[id] = reply
	c.mu.Unlock()
	defer c.take(id)
	if err := send(id); err != nil {
		return gjson.Result{}, err
	}
	return receive(ctx, link, reply)
}

// Reply hands a message to the call that waits for it, if one still does.
func (c *Calls) Reply(id string, message gjson.Result) {
	if reply := c.take(id); reply != nil {
		reply <- message
	}
}

func (c *Calls) take(id string) chan gjson.Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply := c.waiting[id]
	delete(c.waiting, id)
	return reply
}

// receive prefers a value that came just before the link ended.
func receive[T any](ctx context.Context, link Link, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	case <-link.Done():
	}
	select {
	case value = <-from:
		return value, nil
	default:
		return value, link.Err()
	}
}
