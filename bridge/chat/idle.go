package chat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

const (
	// keepLimit is how long after a chat's last message its agent is kept alive for work in the background.
	keepLimit = 24 * time.Hour
	// backgroundPatience is how long an agent may take to list that work.
	backgroundPatience = 5 * time.Second
	// quickStart is the longest start of an agent that a person does not notice beside the wait for the model.
	quickStart   = time.Second
	maxNamedWork = 5
)

// errNoBackgroundWork ends an agent that has just said that it has none, so that it is not asked twice.
var errNoBackgroundWork = fmt.Errorf("%w", errStopped)

// idle is called when the chat may have nothing left to do. Its agent then stays for a while.
func (r *runner) idle() {
	c := r.chat
	switch s, cfg := r.live(), c.hub.config.Load(); {
	case s == nil || !s.usable():
	case c.hub.find(c.id) != c: // it was removed
		s.end(errStopped)
	case r.working() == nil && c.queue.state().running == nil:
		c.hub.kept.remove(c)
		stay := cfg.AgentIdle
		if s.restartsQuickly && !s.usedServer.Load() {
			stay = cfg.QuickIdle
		}
		c.hub.warm.add(c, stay, cfg.MaxIdle, s.evict, s.evict)
	}
}

func (s *session) noteServerUse(e event.Event) {
	if step, ok := e.(event.ToolCall); ok {
		if a, ok := s.launch.Load().agent.(agent.Restartable); ok && a.CallsServer(step) {
			s.usedServer.Store(true)
		}
	}
}

func (r *runner) stopIdling() {
	r.chat.hub.warm.remove(r.chat)
	r.chat.hub.kept.remove(r.chat)
}

// evict ends an idle agent, unless that would end its background work. Then it is looked at again later.
func (s *session) evict() {
	c, cfg := s.chat, s.chat.hub.config.Load()
	active := c.Status().Active
	recent := time.Since(active) < keepLimit
	working := recent && len(s.background(s.ctx)) > 0
	switch {
	case !s.usable():
	case !c.Status().Active.Equal(active): // a later turn may have begun new background work
		c.runner.idle()
	case working:
		c.hub.warm.remove(c)
		c.hub.kept.add(c, max(cfg.AgentIdle, time.Second), cfg.MaxIdle, s.evict, func() { s.endIfIdle(errStopped) })
	case recent:
		s.endIfIdle(errNoBackgroundWork)
	default:
		s.endIfIdle(errStopped)
	}
}

func (s *session) background(ctx context.Context) []string {
	worker, ok := s.Session.(agent.Backgrounder)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, backgroundPatience)
	defer cancel()
	return worker.Background(ctx)
}

// HasBackground reports whether ending the chat's agent would end work that it runs in the background.
func (c *Chat) HasBackground(ctx context.Context) bool {
	s := c.runner.live()
	return s != nil && len(s.background(ctx)) > 0
}

// closeAndTell closes the agent, and tells the chat what background work has ended with it.
func (s *session) closeAndTell() {
	c := s.chat
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if t := c.runner.working(); t != nil && t.stopped() {
		cancel() // a stop must not wait for an agent that may be hung
	}
	var work []string
	if !errors.Is(context.Cause(s.ctx), errNoBackgroundWork) {
		work = s.background(ctx)
	}
	s.Close()
	if len(work) == 0 {
		return
	}
	text := "The agent has stopped, and so has its background work: " + nameWork(work) + ". Ask for it again if you still need it."
	s.lostWork = true
	if t := s.endedBy.Load(); t != nil {
		t.Note(text)
	} else {
		c.Tell(text)
	}
}

func nameWork(work []string) string {
	var names []string
	for _, name := range work[:min(len(work), maxNamedWork)] {
		names = append(names, render.InlineCode(render.Shorten(name, 100)))
	}
	if more := len(work) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// idleAgents bounds the agents that are alive between turns.
type idleAgents struct {
	mu     sync.Mutex
	agents []*idleAgent // longest idle first
}

type idleAgent struct {
	chat      *Chat
	timer     *time.Timer
	displaced func()
}

// add calls expired after the delay, or displaced if before then it is the first of more than limit.
func (l *idleAgents) add(c *Chat, delay time.Duration, limit int, expired, displaced func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drop(c)
	l.agents = append(l.agents, &idleAgent{chat: c, timer: time.AfterFunc(delay, expired), displaced: displaced})
	for len(l.agents) > max(limit, 0) {
		go l.agents[0].displaced()
		l.drop(l.agents[0].chat)
	}
}

func (l *idleAgents) remove(c *Chat) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drop(c)
}

func (l *idleAgents) drop(c *Chat) {
	if i := slices.IndexFunc(l.agents, func(s *idleAgent) bool { return s.chat == c }); i >= 0 {
		l.agents[i].timer.Stop()
		l.agents = slices.Delete(l.agents, i, i+1)
	}
}
