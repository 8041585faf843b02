package claude

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"linco-tray/bridge/agent"
)

// settings are the permission mode, model and effort that a running Claude Code has from us.
type settings struct {
	process        *process
	launchedBypass bool // only then can its own bypass be turned on again
	bypassing      atomic.Bool

	mu            sync.Mutex // held while they change, and taken before the output's
	model, effort string
}

// overrule turns off the settings with which Claude Code would settle a request in our place, and passes on the
// project's rules that it would ignore. Not with --settings, after which the paths in those rules no longer match.
func (s *settings) overrule(ctx context.Context, rules map[string][]string) error {
	values := object{
		"disableAutoMode": "disable", // the model may start planning unasked, and a classifier would then answer
		"sandbox":         object{"autoAllowBashIfSandboxed": false},
		"permissions":     rules,
	}
	if !s.launchedBypass {
		values["disableSkillShellExecution"] = true // a command's inline shell runs with no request and no hook
	}
	if _, err := s.process.request(ctx, "apply_flag_settings", object{"settings": values}); err != nil {
		return fmt.Errorf("%s could not be set to ask for approval. Update it, and check the rules in the project's .claude/settings.json. %w", label, err)
	}
	return nil
}

// switchBypass turns Claude Code's own bypass on or off, if this process can. The caller holds the lock.
func (s *settings) switchBypass(ctx context.Context, bypass bool) error {
	if !s.launchedBypass || bypass == s.bypassing.Load() {
		return nil
	}
	err := s.setMode(ctx, bypass)
	if err == nil {
		s.bypassing.Store(bypass)
	}
	return err
}

func (s *settings) setMode(ctx context.Context, bypass bool) error {
	_, err := s.process.request(ctx, "set_permission_mode", object{"mode": map[bool]string{true: "bypassPermissions", false: "default"}[bypass]})
	return err
}

// switchModel changes the model and the effort. When it fails, a new process can take them or say what is wrong.
// The caller holds the lock.
func (s *settings) switchModel(ctx context.Context, want agent.Settings) error {
	if err := checkSettings(want); err != nil {
		return err
	}
	if want.Model == "" && s.model != "" || want.Effort == "" && s.effort != "" {
		return errors.New("only a new process goes back to the user's own default")
	}
	if want.Model != s.model {
		if _, err := s.process.request(ctx, "set_model", object{"model": want.Model}); err != nil {
			return err
		}
		s.model = want.Model
	}
	if want.Effort != s.effort {
		if _, err := s.process.request(ctx, "apply_flag_settings", object{"settings": object{"effortLevel": want.Effort}}); err != nil {
			return err
		}
		s.effort = want.Effort
	}
	return nil
}

// Plans implements agent.Planner.
func (*claude) Plans() {}

// planFirst puts Claude Code in plan mode, in which it only reads until its plan is approved. end leaves that mode,
// since a turn can also finish with a question or a refusal.
func (s *settings) planFirst(ctx context.Context) (end func(), err error) {
	if _, err := s.process.request(ctx, "set_permission_mode", object{"mode": "plan"}); err != nil {
		return nil, fmt.Errorf("%s could not be set to plan first, so nothing ran. %w", label, err)
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		_ = s.setMode(s.process.ctx, s.bypassing.Load()) // if it fails, the stricter mode stays
	}, nil
}
