package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

// setting is one of the two things that a chat chooses: its model or its effort.
type setting struct {
	word, command string
	own           string // the chat's choice
	fallback      string // what applies without one
	choices       []agent.Choice
	open          bool // names that are not listed work too
}

// currentSettings reads the chat's model and effort, and what they can be. It returns usable settings even with an error.
func currentSettings(ctx context.Context, t *chat.Turn) (model, effort setting, err error) {
	saved, setup := t.Chat().Saved(), t.Chat().Setup()
	m, err := as[agent.ModelLister](t).Models(ctx, saved.Profile)
	model = setting{"model", "/model", saved.Model, cmp.Or(setup.Model, m.DefaultModel), m.Models, m.AnyModel}
	effort = setting{"effort", "/reasoning", saved.Effort, cmp.Or(setup.Effort, m.DefaultEffort), m.Efforts, false}
	return model, effort, err
}

func (s setting) current() string { return cmp.Or(s.own, s.fallback) }

// set makes what was typed, if anything was, the chat's choice.
func (s *setting) set(typed string) (err error) {
	if typed != "" {
		s.own, err = s.pick(typed)
	}
	return err
}

// pick finds what a typed name or number means.
func (s setting) pick(typed string) (string, error) {
	if n, err := strconv.Atoi(typed); err == nil && n >= 1 && n <= len(s.choices) {
		return s.choices[n-1].ID, nil
	}
	if s.word == "effort" && slices.Contains([]string{"extra", "extra-high", "x-high"}, strings.ToLower(typed)) {
		typed = "xhigh"
	}
	for _, c := range s.choices {
		if strings.EqualFold(c.ID, typed) || strings.EqualFold(c.Label, typed) {
			return c.ID, nil
		}
	}
	// A free name ends up among a program's arguments, so it must look like a model's and nothing else.
	plain := len(typed) <= 200 && unicode.IsLetter([]rune(typed)[0]) && !strings.ContainsFunc(typed, func(c rune) bool {
		return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("-_.:/@[]", c)
	})
	if s.open && plain {
		return typed, nil
	}
	return "", fmt.Errorf("The agent has no %s %s. `%s` lists those that it has.", s.word, render.InlineCode(render.Shorten(typed, 60)), s.command)
}

func (s setting) result(status, previous string) event.Setting {
	r := event.Setting{Status: status, Current: s.current(), Previous: previous, Default: s.fallback}
	for _, c := range s.choices {
		r.Options = append(r.Options, event.Option{ID: c.ID, Label: cmp.Or(c.Label, c.ID), Description: c.Description, Command: s.command + " " + quote(c.ID)})
	}
	return r
}

func (s setting) sentence() string {
	return fmt.Sprintf("The %s is %s.", s.word, codeOr(s.current(), "the agent's default"))
}

func (s setting) offer(t *chat.Turn) string {
	if len(s.choices) == 0 {
		return fmt.Sprintf("%s The agent lists no %s to choose.", s.sentence(), s.word)
	}
	var items []event.Choice
	for _, o := range s.result("", "").Options {
		items = append(items, event.Choice{Label: o.Label, Value: o.ID, Command: o.Command, Current: o.ID == s.current()})
	}
	return offer(t, s.word, s.sentence(), items)
}

// parseSetting reads the forms that /model and /reasoning share. The status is list, status, cleared or set.
func parseSetting(call Call) (status, typed string, err error) {
	a, err := parse(call, "list", "clear", "select=")
	words := a.words
	if len(words) > 1 && strings.EqualFold(words[0], "switch") {
		words = words[1:]
	}
	typed = cmp.Or(a.flags["select"], strings.Join(words, " "))
	switch word := strings.ToLower(typed); {
	case a.has("clear") || word == "clear":
		return "cleared", "", err
	case word == "" || word == "list":
		return "list", "", err
	case word == "status":
		return "status", "", err
	default:
		return "set", typed, err
	}
}

// planModelOrEffort plans /model or /reasoning. A change waits its turn, so that it applies to exactly the messages after it.
func planModelOrEffort(call Call) Plan {
	status, typed, err := parseSetting(call)
	isModel := call.Name == "model"
	plan := Plan{Lane: chat.Background, Empty: event.Result{Command: call.Name, Data: event.Setting{Status: "status"}}}
	if err != nil {
		return plan.failing(err)
	}
	changes := status == "set" || status == "cleared"
	if changes {
		plan.Lane = chat.Queued
	}
	plan.Run = func(ctx context.Context, t *chat.Turn) (string, error) {
		model, effort, err := currentSettings(ctx, t)
		if err != nil && status != "cleared" {
			return "", err
		}
		s := &effort
		if isModel {
			s = &model
		}
		previous := ""
		if changes {
			previous, s.own = s.current(), ""
			if err := s.set(typed); err != nil {
				return "", err
			}
			if err := call.Chat.Choose(model.own, effort.own); err != nil {
				return "", err
			}
		}
		if status != "list" || !isModel {
			t.Send(event.Result{Command: call.Name, Data: s.result(status, previous)})
		}
		if status == "list" {
			return s.offer(t), nil
		}
		return s.sentence(), nil
	}
	return plan
}

func planSettings(call Call) Plan {
	plan := Plan{Lane: chat.Background, Empty: event.Result{Command: "settings", Data: event.Settings{}}}
	a, err := parse(call, "model=", "reasoning=", "effort=")
	wantModel, wantEffort := a.flags["model"], cmp.Or(a.flags["reasoning"], a.flags["effort"])
	switch {
	case err != nil:
		return plan.failing(err)
	case call.Text == "":
		plan.Run = func(ctx context.Context, t *chat.Turn) (string, error) {
			model, effort, err := currentSettings(ctx, t)
			result := event.Settings{Model: model.result("", ""), Effort: effort.result("", "")}
			if err != nil {
				result.ListError = err.Error()
				t.Note(err.Error())
			}
			t.Send(event.Result{Command: "settings", Data: result})
			return model.sentence() + " " + effort.sentence() + " Change them with `/model` and `/reasoning`.", nil
		}
	case len(a.words) == 1 && strings.EqualFold(a.words[0], "apply") && wantModel+wantEffort != "":
		plan.Lane = chat.Queued
		plan.Run = func(ctx context.Context, t *chat.Turn) (string, error) { return apply(ctx, t, wantModel, wantEffort) }
	default:
		return plan.failing(errors.New("Nothing was changed. Use `/settings apply --model NAME --reasoning EFFORT`, with one of the two or both."))
	}
	return plan
}

// apply changes both or neither.
func apply(ctx context.Context, t *chat.Turn, wantModel, wantEffort string) (string, error) {
	model, effort, err := currentSettings(ctx, t)
	if err != nil {
		return "", err
	}
	modelBefore, effortBefore := model.own, effort.own
	if err := cmp.Or(model.set(wantModel), effort.set(wantEffort)); err != nil {
		return "", err
	}
	if err := t.Chat().Choose(model.own, effort.own); err != nil {
		return "", err
	}
	t.Send(event.Result{Command: "settings", Data: event.Settings{Model: model.result("set", modelBefore), Effort: effort.result("set", effortBefore), Applied: true}})
	return model.sentence() + " " + effort.sentence(), nil
}
