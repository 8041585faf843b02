package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

func planSessions(call Call) Plan {
	a, err := parse(call, "project=")
	limit, countErr := a.count(5)
	list := event.Conversations{Dir: a.flags["project"], Limit: limit}
	plan := Plan{Lane: chat.Background, Empty: event.Result{Command: "sessions", Data: list}}
	if err := cmp.Or(err, countErr); err != nil {
		return plan.failing(err)
	}
	plan.Run = func(ctx context.Context, t *chat.Turn) (_ string, err error) {
		if list.Dir, err = folder(call.Chat, list.Dir); err != nil {
			return "", err
		}
		saved, err := as[agent.Library](t).Conversations(ctx, list.Dir, limit)
		if err != nil {
			return "", err
		}
		return listConversations(t, "sessions", list, saved), nil
	}
	return plan
}

func planChats(call Call) Plan {
	a, err := parse(call)
	limit, countErr := a.count(10)
	list := event.Conversations{Loose: true, Limit: limit}
	plan := Plan{Lane: chat.Background, Empty: event.Result{Command: "chats", Data: list}}
	if err := cmp.Or(err, countErr); err != nil {
		return plan.failing(err)
	}
	plan.Run = func(ctx context.Context, t *chat.Turn) (string, error) {
		saved, err := as[agent.LooseLister](t).LooseConversations(ctx, limit)
		if err != nil {
			return "", err
		}
		return listConversations(t, "chats", list, saved), nil
	}
	return plan
}

func listConversations(t *chat.Turn, command string, list event.Conversations, saved []event.Saved) string {
	where, flag := "in "+place(t.Chat(), list.Dir), "--project "+quote(list.Dir)
	if list.Loose {
		where, flag = "without a project", "--chat"
	}
	var choices []event.Choice
	for _, s := range saved {
		s.Title = cmp.Or(s.Title, s.FirstMessage, s.ID)
		item := event.ListedConversation{Saved: s, Bind: "/bind " + flag + " " + quote(s.ID), History: "/history --chat " + quote(s.ID)}
		item.Resume, _ = resumeLine(t, s.Dir, s.ID)
		list.Items = append(list.Items, item)
		choices = append(choices, event.Choice{
			Label: render.Shorten(s.Title, 60) + s.Updated.Local().Format(", 2006-01-02 15:04"),
			Value: s.ID, Command: item.Bind, Current: s.ID == t.Chat().Saved().Conversation,
		})
	}
	t.Send(event.Result{Command: command, Data: list})
	if len(choices) == 0 {
		return "There are no saved conversations " + where + "."
	}
	return offer(t, "session", "Conversations "+where+", latest first:", choices)
}

func planBind(call Call) Plan {
	a, err := parse(call, "project=", "chat=", "session=")
	if err != nil {
		return Fail(err)
	}
	id := cmp.Or(a.flags["chat"], a.flags["session"], strings.Join(a.words, " "))
	if id == "" {
		return Fail(errors.New("Say which conversation: `/bind ID`. `/sessions` lists them."))
	}
	return WhenIdle(call, func(ctx context.Context, t *chat.Turn) (string, error) {
		saved := call.Chat.Saved()
		switch own := saved.Conversation; {
		case own == saved.Current(id):
			return "This chat already continues " + render.InlineCode(own) + ".", nil
		case own != "" && !t.Channel().FreshStart:
			return "", locked(t, "it is "+render.InlineCode(own))
		}
		return bind(ctx, t, a.flags["project"], id)
	})
}

func bind(ctx context.Context, t *chat.Turn, project, id string) (string, error) {
	hint, err := folder(t.Chat(), project)
	if err != nil {
		return "", err
	}
	saved, err := as[agent.Library](t).Find(ctx, hint, id)
	if err != nil {
		return "", notFound(id, err)
	}
	// The conversation's own folder, not the typed one: otherwise any id would be a way into any folder.
	if err := enter(ctx, t, "/bind", saved); err != nil {
		return "", err
	}
	return continues(t.Chat(), saved), nil
}

func continues(c *chat.Chat, s event.Saved) string {
	return fmt.Sprintf("This chat now continues %s, in %s.", render.InlineCode(render.Shorten(cmp.Or(s.Title, s.FirstMessage, s.ID), 80)), place(c, c.Saved().Workspace))
}

func notFound(id string, err error) error {
	if errors.Is(err, agent.ErrConversationGone) {
		return fmt.Errorf("The agent has no conversation %s. `/sessions` lists those that it has.", render.InlineCode(render.Shorten(id, 100)))
	}
	return err
}

func planPC(call Call) Plan {
	busy := call.Chat.Busy()
	plan := Plan{Lane: chat.Queued, Run: func(_ context.Context, t *chat.Turn) (string, error) {
		saved := call.Chat.Saved()
		if saved.Conversation == "" {
			return "", errors.New("This chat has no conversation yet. Send a message first.")
		}
		line, err := resumeLine(t, saved.Workspace, saved.Conversation)
		if err != nil {
			return "", err
		}
		if busy {
			t.Note("The agent is still working here. Let it finish and send `/pc` again, so that only one of the two writes to the conversation.")
		} else {
			// A live agent would hold the conversation, and miss what is said in the terminal.
			t.Agent().End()
		}
		return "To continue in a terminal:\n\n" + render.CodeBlock(line), nil
	}}
	if busy {
		plan.Lane = chat.Inline
	}
	return plan
}

// resumeLine is for a person to paste. We never run it.
func resumeLine(t *chat.Turn, dir, id string) (string, error) {
	if dir == "" {
		return "", errors.New("The conversation has no folder to continue in.")
	}
	words := append([]string{dir}, as[agent.Library](t).ResumeArgs(id)...)
	for i, word := range words {
		if runtime.GOOS == "windows" {
			words[i] = "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’").Replace(word) + "'"
			continue
		}
		var err error
		if words[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			return "", fmt.Errorf("%s cannot be written as a shell command: %w.", render.InlineCode(word), err)
		}
	}
	if runtime.GOOS == "windows" {
		return "Set-Location -LiteralPath " + words[0] + "; & " + strings.Join(words[1:], " "), nil
	}
	return "cd " + words[0] + " && " + strings.Join(words[1:], " "), nil
}
