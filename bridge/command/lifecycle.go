package command

import (
	"context"
	"errors"
	"fmt"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
)

var errBusy = errors.New("The agent is working. Wait for it, or send `/stop` first.")

// WhenIdle plans a change that later messages must wait for, and that cannot be made under a working agent.
func WhenIdle(call Call, run Run) Plan {
	if call.Chat.Busy() {
		return Fail(errBusy)
	}
	return Plan{Lane: chat.Queued, Run: run}
}

// afterStop stops the chat's turns at once, and queues what follows. So a message that comes next is not stopped too.
func afterStop(run func(ctx context.Context, t *chat.Turn, stopped bool) (string, error)) Plan {
	stopped := false
	return Plan{
		Lane:   chat.Queued,
		Before: func(c *chat.Chat) { stopped = c.Stop() },
		Run:    func(ctx context.Context, t *chat.Turn) (string, error) { return run(ctx, t, stopped) },
	}
}

// planPrompt plans /steer or /queue.
func planPrompt(lane chat.Lane) func(Call) Plan {
	return func(call Call) Plan {
		if call.Text == "" {
			return Fail(fmt.Errorf("Give the message too: `/%s TEXT`.", call.Name))
		}
		return Plan{Lane: lane, Prompt: &agent.Prompt{Text: call.Text}}
	}
}

func planStop(Call) Plan {
	return afterStop(func(_ context.Context, t *chat.Turn, stopped bool) (string, error) {
		if background := t.Agent().End(); !stopped && !background {
			return "Nothing was running.", nil
		}
		return "Stopped. The next message continues the conversation.", nil
	})
}

func planReload(Call) Plan {
	return afterStop(func(ctx context.Context, t *chat.Turn, _ bool) (string, error) {
		if err := t.Agent().Restart(ctx); err != nil {
			return "", err
		}
		return "The agent has restarted on the same conversation.", nil
	})
}

func planNew(call Call) Plan {
	return WhenIdle(call, func(_ context.Context, t *chat.Turn) (string, error) {
		if !t.Channel().FreshStart {
			return "", errors.New("Here one chat is one conversation. Start a new chat in the chat app.")
		}
		saved := call.Chat.Saved()
		if saved.Conversation != "" {
			offerWayBack(t)
		}
		return "The next message starts a new conversation in " + place(call.Chat, saved.Workspace) + ".", t.Bind(saved.Workspace, "", "")
	})
}

func planCompact(call Call) Plan {
	return Plan{Lane: chat.Queued, Run: func(ctx context.Context, t *chat.Turn) (string, error) {
		if call.Chat.Saved().Conversation == "" {
			return "", errors.New("There is nothing to compact yet. Send a message first.")
		}
		if err := t.Agent().Compact(ctx); err != nil {
			return "", err
		}
		return "The conversation was compacted.", nil
	}}
}
