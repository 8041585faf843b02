package claude

import (
	"context"
	"fmt"
)

// Plans implements agent.Planner.
func (*claude) Plans() {}

// planFirst puts Claude Code in plan mode, in which it only reads until its plan is approved. end leaves that mode,
// since a turn can also finish with a question or a refusal.
func (s *session) planFirst(ctx context.Context) (end func(), err error) {
	if _, err := s.request(ctx, "set_permission_mode", object{"mode": "plan"}); err != nil {
		return nil, fmt.Errorf("%s could not be set to plan first, so nothing ran. %w", label, err)
	}
	return func() {
		s.configuring.Lock()
		defer s.configuring.Unlock()
		mode := "default"
		if s.bypassing.Load() {
			mode = "bypassPermissions"
		}
		_, _ = s.request(s.ctx, "set_permission_mode", object{"mode": mode}) // if it fails, the stricter mode stays
	}, nil
}
