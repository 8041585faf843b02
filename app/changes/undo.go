package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"linco-tray/bridge/chat"
	"linco-tray/bridge/checkpoint"
	"linco-tray/bridge/command"
)

var errNotKept = errors.New("That turn's changes are no longer kept, or were made in another folder.")

// planRestore plans /undo and /redo. A button names its turn, as in "/undo #k3x9a", since it may be pressed much later.
func (c *Changes) planRestore(call command.Call) command.Plan {
	text, anyway := strings.CutSuffix(strings.ToLower(call.Text), "anyway")
	id, isID := strings.CutPrefix(strings.TrimSpace(text), "#")
	if id != "" && !isID {
		return command.Fail(fmt.Errorf("`/%s` takes a whole turn, so send it alone. Send it again for one more.", call.Name))
	}
	undo := call.Name == "undo"
	return command.WhenIdle(call, func(ctx context.Context, t *chat.Turn) (string, error) {
		dir := call.Chat.Saved().Workspace
		turns, err := c.store.Turns(ctx, call.Chat.Address().ID(), dir)
		if err != nil {
			return "", err
		}
		turn, err := choose(turns, id, undo)
		if err != nil {
			return "", err
		}
		if undo && (turn.Shared || turn.CutShort) && !anyway {
			t.Offer("Diff", "/diff #"+turn.ID)
			t.Offer("Undo anyway", "/undo #"+turn.ID+" anyway")
			doubt := "Another chat or a terminal worked in this folder at the same time, so some of these changes may be its own"
			if turn.CutShort {
				doubt = "linco-tray stopped during that turn, so some of these changes may have been made after it"
			}
			return "Nothing was undone. " + doubt + ": " + named(namesOf(turn.Changes)) + ".", nil
		}
		restored, err := c.store.Restore(ctx, dir, turn)
		if err != nil {
			return "", fmt.Errorf("Nothing was changed: %w.", err)
		}
		return report(t, turn, restored, undo), nil
	})
}

// choose returns the turn with this id, or else the next one to undo or to redo.
func choose(turns []*checkpoint.Turn, id string, undo bool) (*checkpoint.Turn, error) {
	if id != "" {
		switch i := slices.IndexFunc(turns, func(t *checkpoint.Turn) bool { return t.ID == id }); {
		case i < 0:
			return nil, errNotKept
		case turns[i].Undone.IsZero() == undo:
			return turns[i], nil
		case undo:
			return nil, errors.New("That turn is already undone. `/redo` brings it back.")
		default:
			return nil, errors.New("That turn is not undone, so there is nothing to bring back.")
		}
	}
	turns = slices.DeleteFunc(turns, func(t *checkpoint.Turn) bool { return t.Undone.IsZero() != undo })
	switch {
	case len(turns) == 0 && undo:
		return nil, errors.New("This chat has no changes to undo in this folder.")
	case len(turns) == 0:
		return nil, errors.New("Nothing is undone, so there is nothing to redo.")
	case undo:
		return turns[len(turns)-1], nil
	}
	return slices.MaxFunc(turns, func(a, b *checkpoint.Turn) int { return a.Undone.Compare(b.Undone) }), nil
}

// report words a restore for the person, and leaves a note of it for the agent.
func report(t *chat.Turn, turn *checkpoint.Turn, restored checkpoint.Restored, undo bool) string {
	did, reverse := "Redid", "Undo"
	if undo {
		did, reverse = "Undid", "Redo"
	}
	changed := namesOf(restored.Changed)
	parts := []string{"No file was changed."}
	if len(changed) > 0 {
		parts[0] = fmt.Sprintf("%s the changes to %s.", did, named(changed))
		t.Chat().TellAgent(fmt.Sprintf("The user %s the changes that one of your earlier turns made to %s. Read these files again before you rely on them.",
			strings.ToLower(did), named(changed)))
		t.Offer(reverse, "/"+strings.ToLower(reverse)+" #"+turn.ID)
	}
	if len(restored.Left) > 0 {
		parts = append(parts, "Left alone, having changed since: "+named(restored.Left)+".")
	}
	if len(turn.Uncovered) > 0 {
		parts = append(parts, "Not kept, being too large, unreadable or ignored by git: "+named(turn.Uncovered)+".")
	}
	if undo {
		parts = append(parts, "Commits, ignored files and anything outside the project stay as they are.")
	}
	return strings.Join(parts, "\n\n")
}
