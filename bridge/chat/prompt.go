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
	"linco-tray/bridge/render"
)

func (t *Turn) prompt(ctx context.Context) error {
	c := t.chat
	prompt, err := t.preparePrompt(ctx, c.Setup().Agent.Info().Images)
	if err == nil && t.job.Prepare != nil {
		err = t.job.Prepare(ctx, t)
	}
	if err != nil {
		return err
	}
	t.about = "" // whatever it replied to, the answer is the chat's own
	text := cmp.Or(t.spoken, t.job.Prompt.Text)
	c.store.set(func(r *record) {
		r.Title = cmp.Or(r.Title, strings.Join(strings.Fields(render.Shorten(text, 80)), " "))
	})
	return c.runner.use(ctx, t, func(s *session) error {
		prompt, err := t.resolveCommand(ctx, s, prompt)
		if t.hooks.wait(); err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		t.began, t.sent = time.Now(), true
		t.Send(event.Started{})
		c.store.set(func(r *record) {
			r.Usage.Turns++
			if prompt.Command == "" {
				prompt.Text, r.ForAgent = paragraphs(paragraphs(slices.Clone(r.ForAgent)...), prompt.Text), nil
			}
		})
		stopSteering := acceptSteering(t, s)
		err = s.Turn(ctx, prompt)
		stopSteering()
		if tooling := c.hub.deps.Tooling; tooling != nil && err == nil {
			t.Note(tooling.Summary(ctx, c.id, s.dir()))
		}
		return err
	})
}

// preparePrompt returns the message as the agent gets it. The first call saves its attachments.
// images says whether the agent takes pictures as such.
func (t *Turn) preparePrompt(ctx context.Context, images bool) (agent.Prompt, error) {
	c, prompt := t.chat, *t.job.Prompt
	if len(t.files) > 0 {
		t.fetch(ctx)
		if err := t.transcribe(ctx); err != nil {
			return prompt, err
		}
		accepted, err := files.Accept(c.Roots().Attachments, t.files, c.hub.config.Load().Attachments)
		if t.files = nil; err != nil {
			return prompt, err
		}
		t.saved = &accepted
	}
	prompt.Text = paragraphs(prompt.Text, t.spoken)
	if t.saved != nil {
		if prompt.Text = t.saved.Prompt(prompt.Text, images); images {
			prompt.Images = t.saved.Images
		}
	}
	return prompt, nil
}

// releaseFiles removes the attachments of a message that never reached the agent.
func (t *Turn) releaseFiles() {
	files.Discard(t.files)
	switch stored := t.port.hub.deps.Stored; {
	case t.saved == nil:
	case !t.sent:
		t.saved.Remove()
	case stored != nil:
		stored()
	}
}

// fetch gets the attachments that are still with the service. It stops at the first that fails, since that fails the message.
func (t *Turn) fetch(ctx context.Context) {
	for i := range t.files {
		if f := &t.files[i]; f.Fetch != nil {
			t.Send(event.Notice{Passing: true, Text: fmt.Sprintf("Fetching file %d of %d…", i+1, len(t.files))})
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
	t.chat.runner.cancelEarlyStart()
	s := t.chat.runner.live()
	return s != nil && s.endFor(t)
}

// Restart replaces the agent's process with a fresh one on the same conversation. Only a Queued job may call it.
func (t *Turn) Restart(ctx context.Context) error {
	t.EndAgent()
	return t.chat.runner.use(ctx, t, func(*session) error { return nil })
}

// Measure asks the agent what it has used. A Queued job starts the agent if need be; any other gets zero then.
func (t *Turn) Measure(ctx context.Context) (usage agent.Usage, err error) {
	measure := func(s *session) (err error) {
		if meter, ok := s.Session.(agent.Meter); ok {
			usage, err = meter.Usage(ctx)
		}
		return err
	}
	if s := t.chat.runner.live(); s != nil && s.usable() {
		err = measure(s)
	} else if t.job.Lane == Queued {
		err = t.chat.runner.use(ctx, t, measure)
	}
	return usage, err
}
