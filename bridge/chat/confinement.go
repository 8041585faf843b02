package chat

import (
	"context"
	"fmt"
	"strings"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/git"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/render"
	"linco-tray/bridge/sandbox"
)

// NoSandbox says why the chat's commands are not confined, and how to mend that. It is empty if they are, and outside auto mode.
func (c *Chat) NoSandbox() string {
	if c.Mode() == approval.Auto {
		if err := agent.Unconfined(c.Setup().Agent); err != nil {
			return err.Error()
		}
	}
	return ""
}

// nameConfirmed is the Hook that ends a turn with the dangerous commands that auto mode confirmed during it.
func nameConfirmed(_ context.Context, t *Turn, _ string) func(context.Context) {
	return func(context.Context) {
		requests, more := t.chat.Rules().Confirmed()
		if len(requests) == 0 {
			return
		}
		lines := []string{"Auto mode confirmed these, which ran in the sandbox:", ""}
		for _, r := range requests {
			command := "a command that is not shown here"
			if !r.Secret {
				command = render.InlineCode(render.Shorten(approval.Visible(r.Command), 200))
			}
			lines = append(lines, fmt.Sprintf("- %s: %s", command, strings.Join(r.Dangers, "; ")))
		}
		if more > 0 {
			lines = append(lines, fmt.Sprintf("- and %d more, which the audit file lists", more))
		}
		t.Note(strings.Join(lines, "\n"))
	}
}

// NameGitSettings returns the Hook that ends a turn in auto mode with the hooks and settings of git that it added or changed.
func NameGitSettings(program git.Program) Hook {
	const maxNamed = 10
	return func(ctx context.Context, t *Turn, dir string) func(context.Context) {
		if t.chat.Mode() != approval.Auto {
			return nil
		}
		policy := t.chat.Rules().Policy()
		folders := append(policy.Grants(dir).Folders, dir)
		before := sandbox.TakeSurvey(context.WithoutCancel(ctx), program, policy.UserHome, folders)
		return func(ctx context.Context) {
			files := sandbox.TakeSurvey(ctx, program, policy.UserHome, folders).Since(before)
			if len(files) == 0 {
				return
			}
			lines := []string{"These hooks or settings of git changed during this turn. Git runs what they say outside the sandbox, so read them before you use it there:", ""}
			for _, file := range files[:min(len(files), maxNamed)] {
				if rel, inside := paths.Relative(file, paths.Real(dir)); inside {
					file = rel
				}
				lines = append(lines, "- "+render.InlineCode(approval.Visible(file)))
			}
			if len(files) > maxNamed {
				lines = append(lines, fmt.Sprintf("- and %d more", len(files)-maxNamed))
			}
			t.Note(strings.Join(lines, "\n"))
		}
	}
}
