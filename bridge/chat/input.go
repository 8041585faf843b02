package chat

import (
	"context"
	"fmt"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/files"
)

// input is what came with a message besides its text.
type input struct {
	files  []channel.Attachment // not yet saved
	saved  *files.Accepted      // the files, once they are in the chat's folder
	spoken string               // the words of its voice notes
}

// prompt returns the turn's message as the agent gets it. The first call saves its attachments, and if ctx ends that, the next goes on.
// images says whether the agent takes pictures as such.
func (in *input) prompt(ctx context.Context, t *Turn, images bool) (agent.Prompt, error) {
	c, prompt := t.chat, *t.job.Prompt
	if len(in.files) > 0 {
		if in.fetch(ctx, t); ctx.Err() != nil {
			return prompt, ctx.Err()
		}
		if err := in.transcribe(ctx, t); err != nil {
			return prompt, err
		}
		accepted, err := files.Accept(c.Roots().Attachments, in.files, c.hub.config.Load().Attachments)
		if in.files = nil; err != nil {
			return prompt, err
		}
		in.saved = &accepted
	}
	prompt.Text = paragraphs(prompt.Text, in.spoken)
	if in.saved != nil {
		if prompt.Text = in.saved.Prompt(prompt.Text, images); images {
			prompt.Images = in.saved.Images
		}
	}
	return prompt, nil
}

// fetch gets the attachments that are still with the service. It stops at the first that fails, since that fails the message.
func (in *input) fetch(ctx context.Context, t *Turn) {
	for i := range in.files {
		if f := &in.files[i]; f.Fetch != nil {
			t.Send(event.Notice{Passing: true, Text: fmt.Sprintf("Fetching file %d of %d…", i+1, len(in.files))})
			if f.Path, f.Size, f.Err = f.Fetch(ctx); f.Err != nil {
				return
			}
			f.Fetch = nil
		}
	}
}

// release removes the attachments of a message that never reached the agent.
func (in *input) release(t *Turn) {
	files.Discard(in.files)
	switch stored := t.port.hub.deps.Stored; {
	case in.saved == nil:
	case !t.sent:
		in.saved.Remove()
	case stored != nil:
		stored()
	}
}
