package openclaw

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
)

// reports leaves out what changes the session, the gateway or its approvals, and all that plugins add.
var reports = wire.Reports{
	"context": {"list", "detail"}, "status": nil, "subagents": {"list"}, "tasks": nil, "tools": {"compact", "verbose"}, "whoami": nil,
}

// usable lists the reports, and the skills that the model knows. OpenClaw lists none from a conversation's own folder.
func (s *session) usable(ctx context.Context) ([]gjson.Result, error) {
	id, _, _ := strings.Cut(strings.TrimPrefix(s.conversation(), "agent:"), ":")
	list, err := s.call(ctx, "commands.list", object{"agentId": id, "scope": "text", "includeArgs": false})
	return slices.DeleteFunc(list.Get("commands").Array(), func(c gjson.Result) bool {
		_, report := reports[c.Get("name").Str]
		return !c.Get("skillModelVisible").Bool() && (!report || c.Get("source").Str != "native")
	}), err
}

func (s *session) Commands(ctx context.Context) (commands []agent.Command, err error) {
	list, err := s.usable(ctx)
	for _, c := range list {
		name := c.Get("name").Str
		commands = append(commands, agent.Command{Name: name, Description: c.Get("description").Str, Hint: reports.Hint(name)})
	}
	return commands, err
}

// useCommand makes the message run one of those listed. A skill is asked for in words: as a command it may call a tool
// with no model in between, and its arguments may hold directives such as /exec.
func (s *session) useCommand(ctx context.Context, send object, p agent.Prompt) error {
	list, err := s.usable(ctx)
	i := slices.IndexFunc(list, func(c gjson.Result) bool { return c.Get("name").Str == p.Command })
	switch {
	case i < 0:
		return cmp.Or(err, wording.NoCommand(label, p.Command))
	case list[i].Get("source").Str == "skill":
		send["message"] = strings.TrimSpace(fmt.Sprintf("Use the skill %q. Read its SKILL.md first.\n\n%s", p.Command, p.Text))
	default:
		delete(send, "suppressCommandInterpretation")
		delete(send, "systemProvenanceReceipt")
		send["message"], err = reports.Line(p.Command, p.Text)
	}
	return err
}
