package chat

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"linco-tray/bridge/agent"
)

const (
	// keepLimit is how long after a chat's last message its agent is kept alive for work in the background.
	keepLimit = 24 * time.Hour
	// backgroundPatience is how long an agent may take to list that work.
	backgroundPatience = 5 * time.Second
	maxNamedWork       = 5
)

// errVacant stops an agent that has just said that it has no such work, so that it is not asked twice.
var errVacant = fmt.Errorf("%w", errStopped)

// rest is called when the chat has nothing left to do. Its agent stays warm for a while.
func (c *Chat) rest() {
	c.mu.Lock()
	s, idle := c.session, c.occupation() == free
	c.mu.Unlock()
	if s == nil || !idle {
		return
	}
	if p := c.via(); p.ctx.Err() != nil {
		s.retire()
		return
	}
	cfg := c.hub.config.Load()
	c.hub.kept.remove(c)
	c.hub.warm.add(c, cfg.AgentIdle, cfg.MaxIdle, s.evict, s.evict)
}

// wake undoes rest.
func (c *Chat) wake() {
	c.hub.warm.remove(c)
	c.hub.kept.remove(c)
}

// evict ends a resting agent, unless that would end its background work. Then it is looked at again later.
func (s *session) evict() {
	c, cfg := s.chat, s.chat.hub.config.Load()
	active := c.Status().Active
	recent := time.Since(active) < keepLimit
	working := recent && len(s.background(s.ctx)) > 0
	switch {
	case !s.usable():
	case !c.Status().Active.Equal(active): // a turn may have begun more since the agent answered
		c.rest()
	case working:
		c.hub.warm.remove(c)
		c.hub.kept.add(c, max(cfg.AgentIdle, time.Second), cfg.MaxIdle, s.evict, func() { s.retire() })
	case recent:
		s.retireFor(errVacant)
	default:
		s.retire()
	}
}

// retire closes the session unless it is at work, and reports whether it did.
func (s *session) retire() bool { return s.retireFor(errStopped) }

func (s *session) retireFor(cause error) bool {
	s.chat.mu.Lock()
	defer s.chat.mu.Unlock()
	if s.chat.occupation() == speaking {
		return false
	}
	s.cancel(cause)
	return true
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
	s := c.live()
	return s != nil && len(s.background(ctx)) > 0
}

// closeAndTell closes the agent, and tells the chat what background work has ended with it.
func (s *session) closeAndTell() {
	c := s.chat
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	c.mu.Lock()
	if c.speaker != nil && c.speaker.stopped() {
		cancel() // a stop must not wait for an agent that may be hung
	}
	c.mu.Unlock()
	var work []string
	if !errors.Is(context.Cause(s.ctx), errVacant) {
		work = s.background(ctx)
	}
	s.Close()
	if len(work) == 0 {
		return
	}
	text := "The agent has stopped, and so has its background work: " + nameWork(work) + ". Ask for it again if you still need it."
	c.mu.Lock()
	witness := s.witness
	s.lostWork = true
	// News for a later reply would not outlive the app.
	save := witness == nil && c.hub.ctx.Err() != nil && !c.port.info.Push
	if save {
		c.rec.Untold = text
	}
	c.mu.Unlock()
	switch {
	case witness != nil:
		witness.Note(text)
	case !save:
		c.Tell(text)
	default:
		if err := c.save(); err != nil {
			c.hub.deps.Log.Warn("cannot save a chat", "chat", c.id, "error", err)
		}
	}
}

func nameWork(work []string) string {
	var names []string
	for _, name := range work[:min(len(work), maxNamedWork)] {
		names = append(names, Code(fmt.Sprintf("%.100s", name)))
	}
	if more := len(work) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
