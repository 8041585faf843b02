package codex

import (
	"context"
	"maps"
	"sync"

	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/danger"
)

// threads are the chat's own and those of its sub-agents. The process serves one chat, so it has no others.
type threads struct {
	server *server

	mu       sync.Mutex
	main     string
	forked   bool              // main is a copy of the thread that was asked for
	turns    map[string]string // each thread's running turn, or ""
	stopping bool              // a turn that starts now is interrupted at once
}

func (t *threads) opened(main string, forked bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.main, t.forked = main, forked
}

// ours returns the chat's own thread, which is "" until it has been opened.
func (t *threads) ours() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.main
}

func (t *threads) snapshot() map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.turns)
}

func (t *threads) turnStarted(thread, turn string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.turns[thread] = turn
	if t.stopping {
		go t.interrupt(thread, turn)
	}
}

// turnEnded reports whether another thread is still at work.
func (t *threads) turnEnded(thread string) (busy bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.turns[thread] = ""
	for _, running := range t.turns {
		busy = busy || running != ""
	}
	return busy
}

// setStopping interrupts all turns, now and until it is called with false.
func (t *threads) setStopping(stopping bool) {
	t.mu.Lock()
	t.stopping = stopping
	t.mu.Unlock()
	for thread, turn := range t.snapshot() {
		if stopping && turn != "" {
			t.interrupt(thread, turn)
		}
	}
}

func (t *threads) interrupt(thread, turn string) {
	// It fails only for a turn that has just ended.
	_, _ = t.server.call(context.Background(), "turn/interrupt", object{"threadId": thread, "turnId": turn})
}

// endCommands ends what an interrupt leaves running.
func (t *threads) endCommands(ctx context.Context) error {
	for thread := range t.snapshot() {
		if _, err := t.server.call(ctx, "thread/backgroundTerminals/clean", object{"threadId": thread}); err != nil {
			return err
		}
	}
	return nil
}

// background names the sub-agents and the commands that are running.
func (t *threads) background(ctx context.Context) (work []string) {
	for thread, turn := range t.snapshot() {
		if thread != t.ours() && turn != "" {
			work = append(work, "a sub-agent")
		}
		if ctx.Err() == nil {
			terminals, _ := t.server.call(ctx, "thread/backgroundTerminals/list", object{"threadId": thread})
			for _, command := range wire.Strings(terminals.Get("data.#.command")) {
				work = append(work, danger.Unwrap(command))
			}
		}
	}
	return work
}
