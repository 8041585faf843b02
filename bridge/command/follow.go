package command

import (
	"context"
	"errors"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
)

// Follow moves the chat to one of its agent's saved conversations, as /bind does, and says so under the outcome.
// Only a Queued job may call it.
func Follow(ctx context.Context, t *chat.Turn, id string) error {
	if !has[agent.Library](t.Chat().Setup().Agent) {
		return errors.New("This chat's agent cannot continue a saved conversation.")
	}
	saved, err := as[agent.Library](t).Find(ctx, t.Chat().Saved().Workspace, id)
	if err != nil {
		return notFound(id, err)
	}
	if err := enter(ctx, t, "/bind", saved); err != nil {
		return err
	}
	t.Note(continues(t.Chat(), saved))
	return nil
}
