package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

const allowedArgs = "[clear | host NAME | folder PATH | remove NAME|PATH]"

func planAllowed(call Call) Plan {
	verb, what := cutWord(call.Text)
	verb, what = strings.ToLower(verb), strings.Trim(what, `"`)
	if takesName := verb == "host" || verb == "folder" || verb == "remove"; takesName != (what != "") || !takesName && verb != "" && verb != "clear" {
		return Fail(errors.New("Use `/allowed " + allowedArgs + "`."))
	}
	return Plan{Lane: chat.Background, Run: func(ctx context.Context, t *chat.Turn) (text string, err error) {
		c := t.Chat()
		policy, project := c.Rules().Policy(), c.Saved().Workspace
		switch verb {
		case "clear":
			c.Rules().Forget()
			text = "This chat's remembered approvals are cleared.\n\n"
		case "remove":
			err = policy.Withdraw(project, what, t.Origin())
		case "host":
			err = policy.AllowHost(project, what, t.Origin())
		case "folder":
			err = allowFolder(ctx, t, what)
		default:
			_, err = policy.AllGrants()
		}
		if err != nil {
			return "", err
		}
		return text + listAllowed(t), nil
	}}
}

func allowFolder(ctx context.Context, t *chat.Turn, folder string) error {
	policy, project := t.Chat().Rules().Policy(), t.Chat().Saved().Workspace
	real, err := policy.WritableFolder(project, folder)
	if err == nil {
		err = t.Confirm(ctx, "writable "+real, approval.Request{
			Tool: "/allowed", Paths: []string{real}, Dangers: []string{"lets this project's agents write there unasked in auto mode"},
		})
	}
	if err == nil {
		err = policy.AllowFolder(project, real, t.Origin())
	}
	return err
}

// listAllowed says what is allowed, with a button to take back each part.
func listAllowed(t *chat.Turn) string {
	c := t.Chat()
	remembered, granted := remembered(c), granted(c)
	if remembered+granted == "" {
		return "Nothing is remembered for this chat, and no host or folder is allowed for its project."
	}
	var items []event.Choice
	if remembered != "" {
		items = append(items, event.Choice{Label: "Clear this chat's approvals", Command: "/allowed clear"})
	}
	grants := c.Rules().Policy().Grants(c.Saved().Workspace)
	for _, name := range grants.Names() {
		items = append(items, event.Choice{Label: "Withdraw " + name, Command: "/allowed remove " + name})
	}
	return offer(t, "withdrawal", strings.TrimSpace(allowedFacts(c)), items)
}

// allowedFacts continues a list of facts.
func allowedFacts(c *chat.Chat) (lines string) {
	if list := remembered(c); list != "" {
		lines += "\n" + facts("Approved for this chat", list+" (`/allowed clear` ends that)")
	}
	if list := granted(c); list != "" {
		lines += "\n" + facts("Allowed for this project in auto mode", list)
	}
	return lines
}

func remembered(c *chat.Chat) string {
	memory := c.Rules().Remembered(c.Saved().Workspace)
	var parts []string
	if memory.Edits {
		parts = append(parts, "edits in this project")
	}
	for _, start := range memory.Starts {
		parts = append(parts, render.InlineCode(start+" …"))
	}
	if memory.Exact > 0 {
		parts = append(parts, fmt.Sprintf("single commands or files: %d", memory.Exact))
	}
	return strings.Join(parts, ", ")
}

func granted(c *chat.Chat) string {
	grants := c.Rules().Policy().Grants(c.Saved().Workspace)
	var parts []string
	for _, name := range grants.Names() {
		parts = append(parts, render.InlineCode(name))
	}
	return strings.Join(parts, ", ")
}
