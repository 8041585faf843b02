package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
	"linco-tray/bridge/files"
)

func (t *Turn) prompt(ctx context.Context, prompt agent.Prompt) error {
	c, text := t.chat, prompt.Text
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
	c.store.set(func(r *record) {
		r.Title = cmp.Or(r.Title, strings.Join(strings.Fields(fmt.Sprintf("%.80s", text)), " "))
	})

	return c.runner.use(ctx, t, func(s *session) error {
		if t.hooks.wait(); ctx.Err() != nil {
			return ctx.Err()
		}
		t.began = time.Now()
		t.Send(event.Started{})
		c.store.set(func(r *record) {
			r.Usage.Turns++
			if prompt.Command == "" {
				prompt.Text, r.ForAgent = paragraphs(paragraphs(slices.Clone(r.ForAgent)...), prompt.Text), nil
			}
		})
		err := s.Turn(ctx, prompt)
		if tooling := c.hub.deps.Tooling; tooling != nil && err == nil {
			t.Note(tooling.Summary(ctx, c.id, s.dir()))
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
	err := t.chat.runner.use(ctx, t, func(s *session) error {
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

// EndAgent stops the chat's agent, and returns when its processes are gone. The next prompt resumes the
// conversation. It reports whether background work ended too, which the outcome then says. Only a Queued job may call it.
func (t *Turn) EndAgent() bool {
	s := t.chat.runner.live()
	return s != nil && s.endFor(t)
}

// Restart replaces the agent's process with a fresh one on the same conversation. Only a Queued job may call it.
func (t *Turn) Restart(ctx context.Context) error {
	t.EndAgent()
	return t.chat.runner.use(ctx, t, func(*session) error { return nil })
}
