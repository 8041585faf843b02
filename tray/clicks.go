//go:build !darwin || cgo

package tray

import (
	"context"
	"reflect"
	"sync"
)

// clicks waits for clicks on all of a menu's entries in one goroutine. systray gives each entry a channel, and a
// goroutine for each would mean hundreds of idle ones.
type clicks struct {
	mu       sync.Mutex
	handlers map[chan struct{}]func()
	changed  chan struct{}
}

func listenForClicks(ctx context.Context) *clicks {
	c := &clicks{handlers: map[chan struct{}]func(){}, changed: make(chan struct{}, 1)}
	go func() {
		for ctx.Err() == nil {
			c.next(ctx)
		}
	}()
	return c
}

// add returns the channel for an entry. It has room for a click, which systray drops if nobody can take it at once.
func (c *clicks) add(clicked func()) chan struct{} {
	ch := make(chan struct{}, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handlers[ch] = clicked
	signal(c.changed)
	return ch
}

func (c *clicks) remove(ch chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.handlers, ch)
	signal(c.changed)
}

// next handles one click, unless the entries change first.
func (c *clicks) next(ctx context.Context) {
	var cases []reflect.SelectCase
	var handlers []func()
	on := func(ch <-chan struct{}, handler func()) {
		cases = append(cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ch)})
		handlers = append(handlers, handler)
	}
	on(ctx.Done(), func() {})
	on(c.changed, func() {})
	c.mu.Lock()
	for ch, handler := range c.handlers {
		on(ch, handler)
	}
	c.mu.Unlock()
	if chosen, _, sent := reflect.Select(cases); sent { // a closed channel is no click
		handlers[chosen]()
	}
}
