package chat

import (
	"context"
	"sync"
	"time"
)

// Hook is called for each turn in which an agent works, with the folder that it works in.
//
// It runs while the agent starts, and the prompt is sent only once it has returned. Work that is SelfStarted cannot
// be held back like that. If the agent moves to another folder, the hook is called again for that one.
//
// after, unless it is nil, runs just before the outcome, however the turn ended. A stop does not end its context.
type Hook func(ctx context.Context, t *Turn, dir string) (after func(context.Context))

// afterTimeout bounds how long hooks may hold back an outcome.
const afterTimeout = 30 * time.Second

// turnHooks runs the hooks of one turn, one at a time.
type turnHooks struct {
	running sync.Mutex
	after   []func(context.Context)
}

// begin starts the hooks, and does not wait for them.
func (h *turnHooks) begin(t *Turn, dir string) {
	h.running.Lock()
	go func() {
		defer h.running.Unlock()
		for _, hook := range append([]Hook{nameConfirmed}, t.chat.hub.deps.Hooks...) {
			if after := hook(t.ctx, t, dir); after != nil {
				h.after = append(h.after, after)
			}
		}
	}()
}

// wait returns, once all hooks have, what they left to run afterwards.
func (h *turnHooks) wait() []func(context.Context) {
	h.running.Lock()
	defer h.running.Unlock()
	return h.after
}

func (h *turnHooks) end(t *Turn) {
	for _, after := range h.wait() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), afterTimeout)
		after(ctx)
		cancel()
	}
}

// TellAgent puts a note in front of the chat's next prompt. It survives a restart, but not a change of conversation.
func (c *Chat) TellAgent(note string) {
	c.hub.warn("cannot save a note for the agent", c.store.update(func(r *record) { r.ForAgent = append(r.ForAgent, note) }))
}
