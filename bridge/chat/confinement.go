package chat

import (
	"context"
	"fmt"
	"strings"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/render"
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
