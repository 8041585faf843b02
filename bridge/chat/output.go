package chat

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// Emit implements agent.Host.
func (s *session) Emit(e event.Event) {
	c := s.chat
	opens := false
	e = s.veil.cover(e, c.hub.rules.Secrets(s.launch.dir))
	switch e := e.(type) {
	case event.Usage:
		c.mu.Lock()
		c.rec.Usage.add(e)
		c.mu.Unlock()
		return
	case event.Idle:
		c.endUnprompted(e.Err)
		c.rest()
		return
	case event.Conversation:
		s.remember(e.ID)
	case event.Text, event.Thinking, event.ToolCall:
		opens = s.ctx.Err() == nil
	}
	if t := c.listener(opens); t != nil {
		t.Send(e)
	} else {
		silence{}.Send(e)
	}
}

// remember saves a new conversation id beside the stream, which must not wait for the disk.
func (s *session) remember(id string) {
	c := s.chat
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rec.conversation == id || s.ctx.Err() != nil && c.speaker == nil {
		return
	}
	c.rec.Original, c.rec.conversation = cmp.Or(c.rec.Original, c.rec.conversation), id
	if c.session == s {
		s.saving.Go(func() {
			if err := c.save(); err != nil {
				c.hub.deps.Log.Warn("cannot save a chat", "chat", c.id, "error", err)
			}
		})
	}
}

// Ask implements agent.Host.
func (s *session) Ask(ctx context.Context, r approval.Request) approval.Answer {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	r.Project = s.launch.dir
	return s.chat.ask(ctx, s.chat.listener(false), r)
}

// listener returns the turn that the agent is speaking to. With open, it begins one for work that nobody prompted.
func (c *Chat) listener(open bool) *Turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.speaker == nil && open {
		c.speaker = c.unprompted()
		c.speaker.began = time.Now()
		c.hub.Changed()
	}
	return c.speaker
}

// unprompted begins a reply that nobody asked for. The caller holds the lock.
func (c *Chat) unprompted() *Turn {
	address := channel.Turn{Chat: c.addr, ID: uuid.NewString(), Route: c.latest.Route, Unprompted: true}
	return newTurn(c.port, c, channel.Message{Turn: address}, Job{})
}

// speakTo sends the agent's output to a turn from now on.
func (c *Chat) speakTo(t *Turn) {
	c.mu.Lock()
	old := c.speaker
	c.speaker = t
	c.mu.Unlock()
	if old != nil && old.address.Unprompted {
		c.wrapUp(old, nil)
	}
}

func (c *Chat) endUnprompted(err error) {
	c.mu.Lock()
	t := c.speaker
	if t == nil || !t.address.Unprompted {
		c.mu.Unlock()
		return
	}
	c.speaker = nil
	c.mu.Unlock()
	c.wrapUp(t, err)
	c.hub.Changed()
}

func (c *Chat) wrapUp(t *Turn, err error) {
	end := t.outcome("", err)
	t.finish(end)
	if !t.port.info.Push {
		c.addNews("Between messages, the agent said:\n\n" + excerpt(end.Text))
	}
}
