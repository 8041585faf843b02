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
)

// settingsResult names the result of /settings. Sent as a bare word, it is that command too.
const settingsResult = "getModelsAndReasons"

// dial is one of the two things that a chat chooses: its model or its effort.
type dial struct {
	word, command string
	own           string // the chat's choice
	fallback      string // what applies without one
	choices       []agent.Choice
	open          bool // names that are not listed work too
}

// dials reads the chat's model and effort, and what they can be. It returns usable dials even with an error.
func dials(ctx context.Context, t *chat.Turn) (model, effort dial, err error) {
	saved, setup := t.Chat().Saved(), t.Chat().Setup()
	m, err := as[agent.ModelLister](t).Models(ctx, saved.Profile)
	model = dial{"model", "/model", saved.Model, cmp.Or(setup.Model, m.DefaultModel), m.Models, m.AnyModel}
	effort = dial{"effort", "/reasoning", saved.Effort, cmp.Or(setup.Effort, m.DefaultEffort), m.Efforts, false}
	return model, effort, err
}

func (d dial) current() string { return cmp.Or(d.own, d.fallback) }

// pick finds what a typed name or number means.
func (d dial) pick(typed string) (string, error) {
	if n, err := strconv.Atoi(typed); err == nil && n >= 1 && n <= len(d.choices) {
		return d.choices[n-1].ID, nil
	}
	if d.word == "effort" && slices.Contains([]string{"extra", "extra-high", "x-high"}, strings.ToLower(typed)) {
		typed = "xhigh"
	}
	for _, c := range d.choices {
		if strings.EqualFold(c.ID, typed) || strings.EqualFold(c.Label, typed) {
			return c.ID, nil
		}
	}
	// A free name ends up among a program's arguments, so it must look like a model's and nothing else.
	plain := len(typed) <= 200 && unicode.IsLetter([]rune(typed)[0]) && !strings.ContainsFunc(typed, func(c rune) bool {
		return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("-_.:/@[]", c)
	})
	if d.open && plain {
		return typed, nil
	}
	return "", fmt.Errorf("The agent has no %s %s. `%s` lists those that it has.", d.word, chat.Code(fmt.Sprintf("%.60s", typed)), d.command)
}

func (d dial) items() []object {
	items := []object{}
	for _, c := range d.choices {
		item := object{"id": c.ID, "label": cmp.Or(c.Label, c.ID), "command": d.command + " " + quote(c.ID)}
		if c.Description != "" {
			item["description"] = c.Description
		}
		items = append(items, item)
	}
	return items
}

func (d dial) sentence() string {
	return fmt.Sprintf("The %s is %s.", d.word, codeOr(d.current(), "the agent's default"))
}

func (d dial) offer(t *chat.Turn) string {
	if len(d.choices) == 0 {
		return fmt.Sprintf("%s The agent lists no %s to choose.", d.sentence(), d.word)
	}
	var items []event.Choice
	for _, c := range d.choices {
		items = append(items, event.Choice{Label: cmp.Or(c.Label, c.ID), Value: c.ID, Command: d.command + " " + quote(c.ID), Current: c.ID == d.current()})
	}
	return offer(t, d.word, d.sentence(), items)
}

// parseDial reads the forms that /model and /reasoning share. The status is list, status, cleared or set.
func parseDial(call Call) (status, typed string, err error) {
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

// planDial plans /model or /reasoning. A change waits its turn, so that it applies to exactly the messages after it.
func planDial(call Call, isModel bool, result func(d dial, status, previous string) object) Plan {
	status, typed, err := parseDial(call)
	name := call.Name
	plan := Plan{Lane: chat.Background, Failure: failure(name, result(dial{}, "status", ""))}
	if err != nil {
		return plan.failing(err)
	}
	changes := status == "set" || status == "cleared"
	if changes {
		plan.Lane = chat.Queued
	}
	plan.Run = func(ctx context.Context, t *chat.Turn) (string, error) {
		model, effort, err := dials(ctx, t)
		if err != nil && status != "cleared" {
			return "", err
		}
		d := &effort
		if isModel {
			d = &model
		}
		previous := ""
		if changes {
			previous, d.own = d.current(), ""
			if status == "set" {
				if d.own, err = d.pick(typed); err != nil {
					return "", err
				}
			}
			if err := call.Chat.Choose(model.own, effort.own); err != nil {
				return "", err
			}
		}
		if status != "list" || !isModel {
			t.Send(event.Result{Command: name, Data: result(*d, status, previous)})
		}
		if status == "list" {
			return d.offer(t), nil
		}
		return d.sentence(), nil
	}
	return plan
}

func planModel(call Call) Plan {
	return planDial(call, true, func(d dial, status, previous string) object {
		return object{
			"agentType": call.Chat.Address().Agent, "status": status, "current": d.current(), "previous": previous,
			"defaultModel": d.fallback, "items": d.items(),
		}
	})
}

func planReasoning(call Call) Plan {
	return planDial(call, false, func(d dial, status, previous string) object {
		options := d.items()
		for _, o := range options {
			o["isCurrent"], o["isDefault"] = o["id"] == d.current(), o["id"] == d.fallback
		}
		return object{
			"agentType": call.Chat.Address().Agent, "status": status, "current": d.current(), "previous": previous,
			"defaultEffort": d.fallback, "options": options,
		}
	})
}

func planSettings(call Call) Plan {
	data := func(model, effort dial) object {
		return object{
			"agentType": call.Chat.Address().Agent,
			"reasoning": object{"current": effort.current(), "defaultEffort": effort.fallback, "model": model.current(), "options": effort.items()},
			"model":     object{"current": model.current(), "defaultModel": model.fallback, "items": model.items()},
		}
	}
	plan := Plan{Lane: chat.Background, Failure: failure(settingsResult, data(dial{}, dial{}))}
	a, err := parse(call, "model=", "reasoning=", "effort=")
	wantModel, wantEffort := a.flags["model"], cmp.Or(a.flags["reasoning"], a.flags["effort"])
	switch {
	case err != nil:
		return plan.failing(err)
	case call.Text == "":
		plan.Run = func(ctx context.Context, t *chat.Turn) (string, error) {
			model, effort, err := dials(ctx, t)
			result := data(model, effort)
			if err != nil {
				result["model"].(object)["listError"] = err.Error()
				t.Note(err.Error())
			}
			t.Send(event.Result{Command: settingsResult, Data: result})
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
	model, effort, err := dials(ctx, t)
	if err != nil {
		return "", err
	}
	data := object{"agentType": agentType(t), "status": "set"}
	for _, change := range []struct {
		key, typed string
		dial       *dial
	}{{"model", wantModel, &model}, {"reasoning", wantEffort, &effort}} {
		d, previous := change.dial, cmp.Or(change.dial.own, "(default)")
		if change.typed != "" {
			if d.own, err = d.pick(change.typed); err != nil {
				return "", err
			}
		}
		data[change.key] = object{"current": d.current(), "previous": previous}
	}
	if err := t.Chat().Choose(model.own, effort.own); err != nil {
		return "", err
	}
	t.Send(event.Result{Command: settingsResult, Data: data})
	return model.sentence() + " " + effort.sentence(), nil
}
