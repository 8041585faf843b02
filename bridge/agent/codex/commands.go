package codex

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wording"
)

// skills lists those that may run. Codex reads a project's own whether or not it is trusted.
func (s *session) skills(ctx context.Context) ([]gjson.Result, error) {
	list, err := s.call(ctx, "skills/list", object{"cwds": []string{s.opts.Dir}, "forceReload": true})
	return slices.DeleteFunc(list.Get("data.0.skills").Array(), func(skill gjson.Result) bool {
		return !skill.Get("enabled").Bool() || skill.Get("name").Str == reviewCommand.Name || skill.Get("scope").Str == "repo" && !s.opts.Trusted
	}), err
}

// Commands lists /review and the skills. Codex's other slash commands belong to its terminal.
func (s *session) Commands(ctx context.Context) (commands []agent.Command, err error) {
	skills, err := s.skills(ctx)
	commands = []agent.Command{reviewCommand}
	for _, skill := range skills {
		description := cmp.Or(skill.Get("interface.shortDescription").Str, skill.Get("shortDescription").Str, skill.Get("description").Str)
		commands = append(commands, agent.Command{Name: skill.Get("name").Str, Description: description})
	}
	return commands, err
}

// input turns a prompt into what a turn takes.
func (s *session) input(ctx context.Context, p agent.Prompt) ([]object, error) {
	input := []object{{"type": "text", "text": p.Text}}
	for _, image := range p.Images {
		input = append(input, object{"type": "localImage", "path": image.Path})
	}
	if p.Command == "" {
		return input, nil
	}
	skills, err := s.skills(ctx)
	i := slices.IndexFunc(skills, func(skill gjson.Result) bool { return skill.Get("name").Str == p.Command })
	if i < 0 {
		return nil, cmp.Or(err, wording.NoCommand(label, p.Command))
	}
	input[0]["text"] = strings.TrimSpace("$" + p.Command + " " + p.Text)
	return append(input, object{"type": "skill", "name": p.Command, "path": skills[i].Get("path").Str}), nil
}
