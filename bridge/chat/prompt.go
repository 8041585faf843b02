package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
	"linco-tray/bridge/files"
)

// stopGrace is how long an agent has to obey an interrupt before its processes are ended. They get one more
// second, so a stop takes three at most.
const stopGrace = 2 * time.Second

func promptJob(text string) Job {
	return Job{Run: func(ctx context.Context, t *Turn) (string, error) { return "", t.prompt(ctx, text) }}
}

func (t *Turn) prompt(ctx context.Context, text string) error {
	c := t.chat
	prompt := agent.Prompt{Text: text}
	if len(t.files) > 0 {
		t.fetch(ctx)
		accepted, err := files.Accept(c.Roots().Attachments, t.files, c.hub.config.Load().Attachments)
		t.files = nil
		if err != nil {
			return err
		}
		defer func() {
			if t.began.IsZero() {
				accepted.Remove()
			} else if c.hub.deps.Stored != nil {
				c.hub.deps.Stored()
			}
		}()
		images := c.Setup().Agent.Info().Images
		prompt.Text = accepted.Prompt(text, images)
		if images {
			prompt.Images = accepted.Images
		}
	}
	c.mu.Lock()
	if c.rec.Title == "" {
		c.rec.Title = strings.Join(strings.Fields(fmt.Sprintf("%.80s", text)), " ")
	}
	c.mu.Unlock()

	return t.withAgent(ctx, func(s *session) error {
		t.began = time.Now()
		t.Send(event.Started{})
		c.mu.Lock()
		c.rec.Usage.Turns++
		c.mu.Unlock()
		err := s.Turn(ctx, prompt)
		if tooling := c.hub.deps.Tooling; tooling != nil && err == nil {
			t.Note(tooling.Summary(ctx, c.id, s.launch.dir))
		}
		return err
	})
}

// fetch gets the attachments that are still with the service. It stops at the first that fails, since that fails the message.
func (t *Turn) fetch(ctx context.Context) {
	for i := range t.files {
		if f := &t.files[i]; f.Fetch != nil {
			t.Send(event.Notice{Text: fmt.Sprintf("Fetching file %d of %d…", i+1, len(t.files))})
			if f.Path, f.Size, f.Err = f.Fetch(ctx); f.Err != nil {
				return
			}
		}
	}
}

// Compact has the agent shorten the conversation's context. Only a Queued job may call it.
func (t *Turn) Compact(ctx context.Context) error {
	setup := t.chat.Setup()
	limit := cmp.Or(setup.CompactTimeout, 5*time.Minute)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := t.withAgent(ctx, func(s *session) error {
		compactor, ok := s.Session.(agent.Compactor)
		if !ok {
			return fmt.Errorf("%s cannot be asked to compact a conversation. Start a new chat when this one grows too long.", setup.Agent.Info().Label)
		}
		return compactor.Compact(ctx)
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
		err = fmt.Errorf("Compaction did not finish within %v. Try again, or raise compactionTimeoutMs.", limit)
		t.Send(event.Compaction{Phase: event.CompactionFailed, Manual: true, Error: err.Error()})
	}
	return err
}

// Restart replaces the agent's process with a fresh one on the same conversation. Only a Queued job may call it.
func (t *Turn) Restart(ctx context.Context) error {
	t.EndAgent()
	return t.withAgent(ctx, func(*session) error { return nil })
}

// withAgent gives use a session that is ready, and whose output goes to this turn.
func (t *Turn) withAgent(ctx context.Context, use func(*session) error) error {
	c := t.chat
	release, err := c.hub.pool.acquire(ctx, func() {
		t.Send(event.Notice{Text: "Waiting for one of the computer's other chats to finish."})
	})
	if err != nil {
		return err
	}
	defer release()

	c.wake()
	c.speakTo(t)
	defer c.speakTo(nil)
	s, err := c.ready(ctx, t, 3)
	if err != nil {
		return err
	}

	returned := make(chan struct{})
	defer close(returned)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-returned:
		case <-time.After(stopGrace):
			s.cancel(context.Cause(ctx))
		}
	})()
	err = use(s)
	// An outcome that says "stopped" must be true of the processes too.
	if s.ctx.Err() != nil {
		<-s.closed
	}
	return err
}
