package acp

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/modelchoice"
	"linco-tray/bridge/agent/wire"
)

// selector is one of the agent's lists to choose from.
type selector struct {
	id      string // of its config option; empty for models that are offered the older way
	current string
	choices []agent.Choice
}

func (l selector) has(id string) bool {
	return slices.ContainsFunc(l.choices, func(c agent.Choice) bool { return c.ID == id })
}

func (s *session) option(category string) selector {
	s.mu.Lock()
	defer s.mu.Unlock()
	option := s.options.Get(`#(category=="` + category + `")`)
	l := selector{id: option.Get("id").Str, current: option.Get("currentValue").Str}
	// The values may stand in groups.
	for _, o := range append(option.Get("options").Array(), option.Get("options.#.options|@flatten").Array()...) {
		if value := o.Get("value").Str; value != "" {
			l.choices = append(l.choices, agent.Choice{ID: value, Label: o.Get("name").Str, Description: o.Get("description").Str})
		}
	}
	return l
}

func (s *session) selectors() (model, effort selector) {
	model, effort = s.option("model"), s.option("thought_level")
	if model.id == "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		model.current = s.model
		for _, m := range s.models.Get("availableModels").Array() {
			model.choices = append(model.choices, agent.Choice{ID: m.Get("modelId").Str, Label: m.Get("name").Str, Description: m.Get("description").Str})
		}
	}
	return model, effort
}

func (s *session) choose(ctx context.Context, l selector, value string) error {
	if value == "" || value == l.current {
		return nil
	}
	if l.id == "" {
		_, err := s.call(ctx, "session/set_model", map[string]any{"sessionId": s.id, "modelId": value})
		if err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.model = value
		}
		return err
	}
	reply, err := s.call(ctx, sdk.AgentMethodSessionSetConfigOption, sdk.SetSessionConfigOptionRequest{
		ValueId: &sdk.SetSessionConfigOptionValueId{SessionId: s.id, ConfigId: sdk.SessionConfigId(l.id), Value: sdk.SessionConfigValueId(value)},
	})
	if options := reply.Get("configOptions"); options.IsArray() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.options = options
	}
	return err
}

// askingMode leaves whichever mode the user's defaults or an earlier client chose for the one in which the agent asks.
func (s *session) askingMode(ctx context.Context, modes gjson.Result) error {
	asking := s.preset.mode
	if option := s.option("mode"); option.has(asking) {
		return s.choose(ctx, option, asking)
	}
	if slices.Contains(wire.Strings(modes.Get("availableModes.#.id")), asking) {
		if modes.Get("currentModeId").Str == asking {
			return nil
		}
		_, err := s.call(ctx, sdk.AgentMethodSessionSetMode, sdk.SetSessionModeRequest{SessionId: s.id, ModeId: sdk.SessionModeId(asking)})
		return err
	}
	if s.preset.prepare != nil { // we know this agent, and that it should have the mode
		return fmt.Errorf("%s does not offer the mode in which it asks for approval, so it was not started. Update it and linco-tray.", s.program.Label)
	}
	return nil
}

// Configure tells the agent nothing of the mode: it always asks, and the chat answers by its mode.
func (s *session) Configure(ctx context.Context, settings agent.Settings) error {
	if err := s.configureSandbox(settings.Mode); err != nil {
		return err
	}
	return s.applyChoices(ctx, settings)
}

func (s *session) applyChoices(ctx context.Context, settings agent.Settings) error {
	return s.applied.Apply(settings, func(wanted modelchoice.Choice) error { return s.switchTo(ctx, wanted) })
}

func (s *session) switchTo(ctx context.Context, wanted modelchoice.Choice) error {
	model, effort := s.selectors()
	if wanted.Model != "" && wanted.Model != model.current && !model.has(wanted.Model) {
		return fmt.Errorf("%s has no model called %s. Choose one with /model.", s.program.Label, wanted.Model)
	}
	target, err := modelchoice.Resolve(s.sys.Dir, string(s.id), modelchoice.Choice{Model: model.current, Effort: effort.current}, wanted)
	if err == nil {
		err = s.choose(ctx, model, target.Model)
	}
	// Each model has efforts of its own, or none.
	if _, effort = s.selectors(); err == nil && effort.has(target.Effort) {
		err = s.choose(ctx, effort, target.Effort)
	} else if err == nil && wanted.Effort != "" && effort.id != "" {
		err = fmt.Errorf("This model has no effort called %s. Choose one with /reasoning.", wanted.Effort)
	}
	return err
}
