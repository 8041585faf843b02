package changes

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/render"
	"linco-tray/bridge/worktree"
)

func (c *Changes) planWorktree(call command.Call) command.Plan {
	return command.WhenIdle(call, func(ctx context.Context, t *chat.Turn) (string, error) {
		dir := call.Chat.Saved().Workspace
		tree, inTree := worktree.Find(dir)
		words := append(strings.Fields(strings.ToLower(call.Text)), "", "", "")
		switch done := words[0] == "done"; {
		case done && !inTree:
			return "", errors.New("This chat is not in a worktree that `/worktree` made.")
		case done && words[2] != "" && !strings.EqualFold(words[2], tree.Name()): // a button names its worktree, since it may be pressed much later
			return "", fmt.Errorf("Nothing was done, because that was meant for another worktree. This chat is in %s now.", render.InlineCode(tree.Name()))
		case done:
			if err := c.needTrust(t, tree.Main); err != nil {
				return "", err
			}
			return c.finishWorktree(ctx, t, tree, words[1])
		case inTree && call.Text == "":
			t.Offer("Finish it", "/worktree done")
			return fmt.Sprintf("This chat works in the worktree %s.", render.InlineCode(tree.Dir)), nil
		case inTree:
			dir = tree.Origin()
		}
		return c.openWorktree(ctx, t, dir, call.Text)
	})
}

// needTrust stands in front of git's checkouts and merges, which run the filters that a repository names.
func (c *Changes) needTrust(t *chat.Turn, repository string) error {
	if t.Chat().Trusted(repository) {
		return nil
	}
	c.NeedTrust(repository)
	return fmt.Errorf("A worktree needs %s to be trusted, because git runs a repository's own filters for it. Trust it at the computer.", render.InlineCode(repository))
}

func (c *Changes) openWorktree(ctx context.Context, t *chat.Turn, dir, name string) (string, error) {
	top, err := worktree.Top(dir)
	if err == nil {
		err = c.needTrust(t, top)
	}
	if err != nil {
		return "", err
	}
	tree, made, err := worktree.Open(ctx, c.git, dir, name)
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf("This chat now works in the worktree %s, in a new conversation.", render.InlineCode(tree.Here()))
	if made {
		text += fmt.Sprintf(" Its branch is %s. Uncommitted and ignored files, such as `.env` and `node_modules`, stayed behind.", render.InlineCode(tree.Name()))
	}
	return text + " `/worktree done` finishes it.", t.Bind(tree.Here(), "", "")
}

// finishWorktree takes "merge" or "keep". With neither it asks, unless there is nothing to merge or to lose.
func (c *Changes) finishWorktree(ctx context.Context, t *chat.Turn, tree worktree.Tree, how string) (string, error) {
	state, err := tree.State(ctx, c.git)
	chatID := t.Chat().Address().ID()
	switch {
	case err != nil:
		return "", fmt.Errorf("Cannot look at the worktree: %w", err)
	case len(state.Uncommitted) > 0:
		return "", fmt.Errorf("The worktree stays, because this is not committed: %s. Ask the agent to commit it, or to discard it.", named(state.Uncommitted))
	case state.Branch == "" && state.Commits > 0:
		return "", errors.New("The worktree stays, because its commits are on no branch. Ask the agent to put them on one.")
	case c.store.Working(tree.Dir, chatID) || how == "merge" && c.store.Working(tree.Main, chatID):
		return "", errors.New("Another chat or a terminal is working there. Send this again when it has finished.")
	case t.Chat().HasBackground(ctx):
		return "", errors.New("The agent still has work running in the worktree. `/reload` ends it.")
	case how != "merge" && how != "keep" && state.Commits+len(state.Ignored) > 0:
		return offerEndings(t, tree.Name(), state), nil
	}

	text := ""
	if how == "merge" && state.Commits > 0 {
		if state.Onto == "" {
			return "", errors.New("Nothing was merged, because the main checkout is on no branch. `/worktree done keep` keeps the branch.")
		}
		if err := tree.Merge(ctx, c.git, state.Branch); err != nil {
			return "", fmt.Errorf("Nothing was merged, and the worktree stays.\n%s\nAsk the agent to merge %s into its branch, or keep the branch with `/worktree done keep`.",
				render.CodeBlock(err.Error()), render.InlineCode(state.Onto))
		}
		text = fmt.Sprintf("Merged %s into %s. ", count(state.Commits, "commit"), render.InlineCode(state.Onto))
	}
	t.Agent().End() // on Windows, a folder that a program works in cannot be removed
	branchGone, err := tree.Remove(ctx, c.git)
	if err != nil {
		return "", fmt.Errorf("%sThe worktree could not be removed: %w", text, err)
	}
	if !branchGone && state.Branch != "" {
		text += fmt.Sprintf("The branch %s is kept. ", render.InlineCode(state.Branch))
	}
	return text + fmt.Sprintf("The worktree is removed, and this chat is back in %s, in a new conversation.", render.InlineCode(tree.Origin())), t.Bind(tree.Origin(), "", "")
}

func offerEndings(t *chat.Turn, name string, state worktree.State) string {
	text := "The worktree has no new commits."
	if state.Commits == 0 {
		t.Offer("Remove it", "/worktree done keep "+name)
	} else {
		text = fmt.Sprintf("The branch %s has %s that the main checkout lacks.", render.InlineCode(state.Branch), count(state.Commits, "commit"))
		if state.Onto != "" {
			t.Offer("Merge into "+state.Onto, "/worktree done merge "+name)
		}
		t.Offer("Keep the branch", "/worktree done keep "+name)
	}
	if len(state.Ignored) > 0 {
		text += " These ignored files go with the worktree: " + named(state.Ignored) + "."
	}
	return text
}
