package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/event"
)

// answer names one of a terminal's answers. The channel saves it with the message, so a reply needs no state of ours.
type answer struct {
	Session
	At time.Time `json:"at"`
}

func answerOf(s Session) answer { return answer{s, time.Now()} }

func (a answer) encode() string {
	data, _ := json.Marshal(a)
	return string(data)
}

// Reply returns the job for a chat's reply to a terminal's answer. It goes to that terminal if it can. Otherwise the
// chat takes the conversation over, and its agent makes a copy if that is still open elsewhere.
func (a *Server) Reply(about string, prompt agent.Prompt) chat.Job {
	var to answer
	_ = json.Unmarshal([]byte(about), &to) // what cannot be read names no agent
	from, known := find(to.Agent)
	if !known || to.ID == "" {
		return chat.Job{Lane: chat.Inline, Run: func(context.Context, *chat.Turn) (string, error) {
			return "", errors.New("Nothing ran, because it is no longer known which terminal that message came from. " +
				"Reply to a later one, or choose its conversation with `/cd` and `/sessions`.")
		}}
	}
	plansHere := prompt.Plan
	prompt.Plan = prompt.Plan || to.Mode == "plan"
	return chat.Job{
		Prompt: &prompt,
		Divert: func(ctx context.Context, t *chat.Turn) (string, error) {
			if !plansHere { // a terminal's mode cannot be changed from outside
				if taken, err := a.toTerminal(ctx, t, to.Session); err != nil {
					return "", err
				} else if taken {
					return "Passed to " + from.Label + " in the terminal.", nil
				}
			}
			return "", a.mayFollow(t, from, to)
		},
		Prepare: func(ctx context.Context, t *chat.Turn) error { return a.follow(ctx, t, from, to) },
	}
}

// toTerminal reports whether the terminal has taken the message.
//
// Claude Code never does. It tells the model that a hook's words are no message, answer or approval from the user:
// those of a Stop hook that blocks, and those of a background hook that wakes it. "Yes, push it" would not count.
// A Stop hook's added context has no such note, but to wait for the phone it would have to keep the terminal busy.
func (a *Server) toTerminal(ctx context.Context, t *chat.Turn, s Session) (bool, error) {
	forwarder, ok := a.app.Hub.Agent(s.Agent).(agent.Forwarder)
	if !ok || a.app.Hub.Holds(s.ID) {
		return false, nil
	}
	if s.Mode == bypass && !a.app.Choices.Get().YoloFromChat {
		t.Note("That terminal asks about nothing, so a chat can reach it only with “Allow yolo from chat” on at the computer.")
		return false, nil
	}
	text, err := t.Text(ctx)
	if err != nil {
		return false, err
	}
	t.Send(event.Notice{Passing: true, Text: "Passing this to the terminal…"})
	a.awaited.Store(s.key(), true) // beforehand, since a quick answer may overtake us
	taken, err := forwarder.Forward(ctx, s.ID, text)
	if taken {
		return true, nil
	}
	a.awaited.Delete(s.key())
	return false, cmp.Or(err, ctx.Err())
}

// mayFollow says why the chat cannot take the conversation over now.
func (a *Server) mayFollow(t *chat.Turn, from Agent, to answer) error {
	c := t.Chat()
	switch {
	case c.Address().Agent != from.Name:
		t.Offer("Use "+from.Label, "/use "+from.Name)
		return fmt.Errorf("Nothing ran, because the terminal cannot take this, and the chat uses %s. To go on here, send `/use %s`, and reply again.",
			c.Setup().Agent.Info().Label, from.Name)
	case c.Busy() && !a.follows(c, to):
		return errors.New("Nothing ran, because the terminal cannot take this, and the chat is at work on something else. Reply again when that has ended.")
	}
	return nil
}

// follows reports whether the chat is in the conversation, or in a copy that it began at this very answer.
func (a *Server) follows(c *chat.Chat, to answer) bool {
	saved := c.Saved()
	latest, _ := a.followed.Load(c.Address())
	return saved.Conversation == to.ID || saved.Original == to.ID && latest == to.encode()
}

func (a *Server) follow(ctx context.Context, t *chat.Turn, from Agent, to answer) error {
	c := t.Chat()
	if limit := from.loosest(to.Mode); c.Mode().Looser(limit) {
		if _, err := t.SetMode(limit); err != nil {
			return err
		}
		t.Note(fmt.Sprintf("This chat is now in %s mode, so as to be no looser than the terminal.", limit))
	}
	if !a.follows(c, to) {
		if err := command.Follow(ctx, t, to.ID); err != nil {
			return err
		}
	}
	a.followed.Store(c.Address(), to.encode())
	return nil
}

// bypass is both agents' name for the mode that never asks.
const bypass = "bypassPermissions"

// loosest is the loosest of our modes that allows no more than one of the agent's own.
func (a Agent) loosest(mode string) approval.Mode {
	if ours, ok := a.modes[mode]; ok {
		return ours
	}
	return approval.Manual
}
