package chat

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

func (t *Turn) prompt(ctx context.Context) error {
	c := t.chat
	prompt, err := t.input.prompt(ctx, t, c.Setup().Agent.Info().Images)
	if err == nil && t.job.Prepare != nil {
		err = t.job.Prepare(ctx, t)
	}
	if err != nil {
		return err
	}
	t.about = "" // whatever it replied to, the answer is the chat's own
	text := cmp.Or(t.input.spoken, t.job.Prompt.Text)
	c.store.set(func(r *record) {
		r.Title = cmp.Or(r.Title, strings.Join(strings.Fields(render.Shorten(text, 80)), " "))
	})
	return c.runner.use(ctx, t, func(s *session) error {
		prompt, err := s.resolveCommand(ctx, t, prompt)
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
