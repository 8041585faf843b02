package command

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/render"
)

// historyQuery is what /history and /history-reload are asked for.
type historyQuery struct {
	project, id string
	limit       int
	thinking    bool
}

func parseHistory(call Call) (historyQuery, error) {
	a, err := parse(call, "project=", "session=", "chat=", "thinking", "with-thinking")
	limit, countErr := a.count(10)
	return historyQuery{
		project: a.flags["project"], id: cmp.Or(a.flags["session"], a.flags["chat"]),
		limit: limit, thinking: a.has("thinking") || a.has("with-thinking"),
	}, cmp.Or(err, countErr)
}

func planHistory(call Call) Plan {
	q, err := parseHistory(call)
	plan := Plan{Lane: chat.Background, Empty: event.Result{Command: "history", Data: q.rounds(call.Chat, event.History{})}}
	if err != nil {
		return plan.failing(err)
	}
	plan.Run = func(ctx context.Context, t *chat.Turn) (string, error) {
		rounds, err := q.read(ctx, t)
		if err != nil {
			return "", err
		}
		t.Send(event.Result{Command: "history", Data: rounds})
		return historyText(rounds.History), nil
	}
	return plan
}

// planHistoryReload has no Empty: the platform takes any result of it as the whole conversation, and would erase its own copy.
func planHistoryReload(call Call) Plan {
	q, err := parseHistory(call)
	if err != nil {
		return Fail(err)
	}
	return WhenIdle(call, func(ctx context.Context, t *chat.Turn) (string, error) {
		rounds, err := q.read(ctx, t)
		if err != nil {
			return "", err
		}
		saved := call.Chat.Saved()
		switched := saved.Current(q.id) != saved.Conversation
		if switched {
			if _, err := bind(ctx, t, q.project, q.id); err != nil {
				return "", err
			}
		}
		// The next message starts the agent afresh, with whatever was said elsewhere. Platforms send this on a mere
		// visit, so an agent with background work stays: it notices by itself if the conversation has gone on.
		if !call.Chat.HasBackground(ctx) {
			t.Agent().End()
		}
		rounds.Reloaded, rounds.Switched = true, switched
		t.Send(event.Result{Command: "history", Data: rounds})
		return historyText(rounds.History), nil
	})
}

func (q historyQuery) read(ctx context.Context, t *chat.Turn) (event.Rounds, error) {
	if q.id = t.Chat().Saved().Current(q.id); q.id == "" {
		return event.Rounds{}, errors.New("This chat has no conversation yet. Send a message, or pick one with `/sessions`.")
	}
	// The folder is only a hint, and the history of a project that was deleted can still be read.
	dir, _ := folder(t.Chat(), q.project)
	if dir == "" && !paths.Foreign(q.project, "") {
		dir = q.project
	}
	began := time.Now()
	history, err := as[agent.Library](t).History(ctx, dir, q.id, q.limit, q.thinking)
	if err != nil {
		return event.Rounds{}, notFound(q.id, err)
	}
	rounds := q.rounds(t.Chat(), history)
	rounds.Took = time.Since(began)
	return rounds, nil
}

func (q historyQuery) rounds(c *chat.Chat, h event.History) event.Rounds {
	h.Dir = cmp.Or(h.Dir, q.project, c.Saved().Workspace)
	return event.Rounds{History: h, Conversation: q.id, Limit: q.limit, Thinking: q.thinking}
}

func historyText(h event.History) string {
	if len(h.Rounds) == 0 {
		return "The conversation has no rounds yet."
	}
	brief := func(text string) string {
		return codeOr(render.Shorten(text, 300), "nothing")
	}
	var rounds []string
	for _, r := range h.Rounds {
		rounds = append(rounds, "**You:** "+brief(r.User.Text)+"\n\n**Agent:** "+brief(r.Assistant.Text))
	}
	return strings.Join(rounds, "\n\n")
}
