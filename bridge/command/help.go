package command

import (
	"context"
	"slices"
	"strings"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

// Usage is the command with its arguments, as people type it.
func (c Command) Usage() string { return strings.TrimSpace("/" + c.Name + " " + c.Args) }

// AgentOptions words an agent's own commands as they are typed: with two slashes where one of ours has the name.
func (tb *Table) AgentOptions(commands []agent.Command) []event.Option {
	var options []event.Option
	for _, c := range commands {
		typed := "/" + c.Name
		if _, isRetired := retired(strings.ToLower(c.Name)); isRetired || tb.find(strings.ToLower(c.Name)) >= 0 {
			typed = "/" + typed
		}
		options = append(options, event.Option{Command: typed, Label: strings.TrimSpace(typed + " " + c.Hint), Description: c.Description})
	}
	return options
}

// planHelp explains the everyday commands and only names the rest, so that the answer fits a phone.
func (tb *Table) planHelp(call Call) Plan {
	all, a := strings.EqualFold(call.Text, "all"), call.Chat.Setup().Agent
	return Plan{Lane: chat.Background, Run: func(ctx context.Context, t *chat.Turn) (string, error) {
		options := func(commands []Command) (list []event.Option) {
			for _, c := range commands {
				if c.Name != "new" || t.Channel().FreshStart {
					list = append(list, event.Option{Command: "/" + c.Name, Label: c.Usage(), Description: c.About})
				}
			}
			return list
		}
		ours, everyday, theirs := options(tb.Commands(a)), options(tb.Menu(a)), tb.AgentOptions(call.Chat.AgentCommands(ctx))
		help := event.Help{Commands: slices.Concat(ours, theirs), Note: "Any other message goes to the agent as it is."}
		t.Send(event.Result{Command: "help", Data: help})

		list, parts := explain, []string{explain(ours)}
		if !all {
			rest := slices.DeleteFunc(ours, func(o event.Option) bool { return slices.Contains(everyday, o) })
			list, parts = nameOnly, []string{explain(everyday), "More, which `/help all` explains: " + nameOnly(rest)}
		}
		if len(theirs) > 0 {
			parts = append(parts, a.Info().Label+"'s own:\n"+list(theirs))
		} else if call.Chat.Saved().Conversation == "" {
			parts = append(parts, "If the agent has commands and skills of its own, they work too, and are listed here once it has started.")
		}
		return strings.Join(append(parts, help.Note), "\n\n"), nil
	}}
}

func explain(options []event.Option) string {
	var lines []string
	for _, o := range options {
		about := o.Description
		if strings.ContainsAny(about, "\n[]<>*_`\\") { // an agent's may hold anything
			about = render.InlineCode(about)
		}
		lines = append(lines, strings.TrimSuffix("- "+render.InlineCode(o.Label)+": "+about, ": "))
	}
	return strings.Join(lines, "\n")
}

func nameOnly(options []event.Option) string {
	var names []string
	for _, o := range options {
		names = append(names, render.InlineCode(o.Command))
	}
	return strings.Join(names, ", ")
}
