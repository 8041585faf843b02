package acp

import (
	"context"
	"fmt"
	"slices"
	"sync"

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

// choices are the modes, models and efforts that the agent offers, and those in use.
type choices struct {
	conn    *connection
	applied modelchoice.Applied

	mu      sync.Mutex
	options gjson.Result // configOptions
	models  gjson.Result // the older way to offer models
	model   string       // the current one of those
}

// opened takes the reply that opened the conversation.
func (c *choices) opened(reply gjson.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.options, c.models, c.model = reply.Get("configOptions"), reply.Get("models"), reply.Get("models.currentModelId").Str
}

func (c *choices) setOptions(options gjson.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.options = options
}

func (c *choices) option(category string) selector {
	c.mu.Lock()
	defer c.mu.Unlock()
	option := c.options.Get(`#(category=="` + category + `")`)
	l := selector{id: option.Get("id").Str, current: option.Get("currentValue").Str}
	// The values may stand in groups.
	for _, o := range append(option.Get("options").Array(), option.Get("options.#.options|@flatten").Array()...) {
		if value := o.Get("value").Str; value != "" {
			l.choices = append(l.choices, agent.Choice{ID: value, Label: o.Get("name").Str, Description: o.Get("description").Str})
		}
	}
	return l
}

func (c *choices) selectors() (model, effort selector) {
	model, effort = c.option("model"), c.option("thought_level")
	if model.id == "" {
		c.mu.Lock()
		defer c.mu.Unlock()
		model.current = c.model
		for _, m := range c.models.Get("availableModels").Array() {
			model.choices = append(model.choices, agent.Choice{ID: m.Get("modelId").Str, Label: m.Get("name").Str, Description: m.Get("description").Str})
		}
	}
	return model, effort
}

func (c *choices) choose(ctx context.Context, l selector, value string) error {
	if value == "" || value == l.current {
		return nil
	}
	if l.id == "" {
		_, err := c.conn.call(ctx, "session/set_model", map[string]any{"sessionId": c.conn.id, "modelId": value})
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.model = value
		}
		return err
	}
	reply, err := c.conn.call(ctx, sdk.AgentMethodSessionSetConfigOption, sdk.SetSessionConfigOptionRequest{
		ValueId: &sdk.SetSessionConfigOptionValueId{SessionId: c.conn.id, ConfigId: sdk.SessionConfigId(l.id), Value: sdk.SessionConfigValueId(value)},
	})
	if options := reply.Get("configOptions"); options.IsArray() {
		c.setOptions(options)
	}
	return err
}

// askingMode leaves whichever mode the user's defaults or an earlier client chose for the one in which the agent asks.
func (c *choices) askingMode(ctx context.Context, modes gjson.Result) error {
	asking := c.conn.preset.mode
	if option := c.option("mode"); option.has(asking) {
		return c.choose(ctx, option, asking)
	}
	if slices.Contains(wire.Strings(modes.Get("availableModes.#.id")), asking) {
		if modes.Get("currentModeId").Str == asking {
			return nil
		}
		_, err := c.conn.call(ctx, sdk.AgentMethodSessionSetMode, sdk.SetSessionModeRequest{SessionId: c.conn.id, ModeId: sdk.SessionModeId(asking)})
		return err
	}
	if c.conn.preset.prepare != nil { // we know this agent, and that it should have the mode
		return fmt.Errorf("%s does not offer the mode in which it asks for approval, so it was not started. Update it and linco-tray.", c.conn.program.Label)
	}
	return nil
}

func (c *choices) apply(ctx context.Context, settings agent.Settings) error {
	return c.applied.Apply(settings, func(wanted modelchoice.Choice) error { return c.switchTo(ctx, wanted) })
}

func (c *choices) switchTo(ctx context.Context, wanted modelchoice.Choice) error {
	model, effort := c.selectors()
	if wanted.Model != "" && wanted.Model != model.current && !model.has(wanted.Model) {
		return fmt.Errorf("%s has no model called %s. Choose one with /model.", c.conn.program.Label, wanted.Model)
	}
	target, err := modelchoice.Resolve(c.conn.sys.Dir, string(c.conn.id), modelchoice.Choice{Model: model.current, Effort: effort.current}, wanted)
	if err == nil {
		err = c.choose(ctx, model, target.Model)
	}
	// Each model has efforts of its own, or none.
	if _, effort = c.selectors(); err == nil && effort.has(target.Effort) {
		err = c.choose(ctx, effort, target.Effort)
	} else if err == nil && wanted.Effort != "" && effort.id != "" {
		err = fmt.Errorf("This model has no effort called %s. Choose one with /reasoning.", wanted.Effort)
	}
	return err
}
