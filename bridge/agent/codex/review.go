package codex

import (
	"context"
	"errors"
	"strings"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
)

var reviewCommand = agent.Command{Name: "review", Description: "Review the uncommitted changes, or what you describe", Hint: "[instructions]"}

// review runs Codex's own reviewer. That never asks for approval, whatever the thread's policy. So our hook asks about
// its commands, and in manual mode it gets a read-only sandbox, under which Codex refuses what it would have asked about.
func (s *session) review(ctx context.Context, instructions string) error {
	settings := object{"threadId": s.threads.ours()}
	if err := s.applySettings(ctx, settings); err != nil {
		return err
	}
	switch policy := s.approver.policyInForce(); {
	case policy != approval.Yolo && !s.hooked:
		return errors.New("Codex's reviewer asks for no approval, and with Codex's hooks turned off nothing else can. Turn them on, or ask for a review in your own words.")
	case policy == approval.Manual:
		settings["sandboxPolicy"] = object{"type": "readOnly"}
	}
	if _, err := s.call(ctx, "thread/settings/update", settings); err != nil {
		return err
	}
	target := object{"type": "uncommittedChanges"}
	if strings.TrimSpace(instructions) != "" {
		target = object{"type": "custom", "instructions": instructions}
	}
	return s.run(ctx, startReview, object{"target": target})
}
