package messenger

import (
	"context"
	"slices"
	"sync"
	"time"

	"linco-tray/bridge/nudge"
)

// maxSent is how many of a chat's messages are remembered, for replies to them.
const maxSent = 200

// sentMessage is what is remembered of a message.
type sentMessage struct {
	id, thread, about, request string
	question                   bool
	buttons                    []Button
}

// history remembers our latest messages in one chat.
type history struct {
	mu       sync.Mutex
	sent     []sentMessage   // oldest first
	underWay []chan struct{} // each is closed once its message is in sent
	watchers []watcher
}

type watcher struct {
	thread string
	wake   chan struct{}
}

// watch has a goroutine woken by each new message in a thread, and by a move of the group.
func (h *history) watch(thread string, wake chan struct{}) (stop func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.watchers = append(h.watchers, watcher{thread, wake})
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.watchers = slices.DeleteFunc(h.watchers, func(w watcher) bool { return w.wake == wake })
	}
}

func (h *history) clear() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sent = nil
	for _, w := range h.watchers {
		nudge.Send(w.wake)
	}
}

// expect notes that a message is on its way, and returns what to call when it has arrived, or has failed and has no id.
func (h *history) expect() (arrived func(sentMessage)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	done := make(chan struct{})
	h.underWay = append(h.underWay, done)
	return func(m sentMessage) {
		h.mu.Lock()
		defer h.mu.Unlock()
		close(done)
		h.underWay = slices.DeleteFunc(h.underWay, func(other chan struct{}) bool { return other == done })
		if i := slices.IndexFunc(h.sent, func(s sentMessage) bool { return s.id == m.id }); i >= 0 {
			h.sent[i] = m
		} else if m.id != "" {
			h.sent = AppendLatest(h.sent, m, maxSent)
			for _, w := range h.watchers {
				if w.thread == m.thread {
					nudge.Send(w.wake)
				}
			}
		}
	}
}

// newest is the id of our latest message in a thread.
func (h *history) newest(thread string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, sent := range slices.Backward(h.sent) {
		if sent.thread == thread {
			return sent.id
		}
	}
	return ""
}

// find returns the oldest match. An answer to a message can arrive before the service has told us its id, so calls that
// are under way get a moment.
func (h *history) find(ctx context.Context, match func(sentMessage) bool) (found sentMessage) {
	h.mu.Lock()
	underWay := slices.Clone(h.underWay)
	h.mu.Unlock()
	moment, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, done := range underWay {
		select {
		case <-done:
		case <-moment.Done():
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.sent, match); i >= 0 {
		found = h.sent[i]
	}
	return found
}

// AppendLatest appends to a list, and drops its oldest items past a limit.
func AppendLatest[V any](list []V, item V, limit int) []V {
	return append(slices.Delete(list, 0, max(0, len(list)+1-limit)), item)
}
