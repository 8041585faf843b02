package codex

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
)

// Usage has no cost, which Codex does not tell.
func (s *session) Usage(ctx context.Context) (agent.Usage, error) {
	asked, _ := s.call(ctx, "account/rateLimits/read", object{}) // refused unless the login is a ChatGPT plan
	s.mu.Lock()
	defer s.mu.Unlock()
	if snapshot := asked.Get("rateLimits"); snapshot.IsObject() {
		s.noteLimits(snapshot)
	}
	usage := s.used
	usage.Limits = slices.Clone(usage.Limits)
	return usage, ctx.Err()
}

// noteLimits keeps the windows of the plan's main allowance. An update may leave them out. The caller holds the lock.
func (s *session) noteLimits(snapshot gjson.Result) {
	var limits []agent.Limit
	for _, window := range snapshot.Get("[primary,secondary]").Array() {
		if window.IsObject() {
			limits = append(limits, agent.Limit{
				Label: windowLabel(window.Get("windowDurationMins").Int()), Percent: window.Get("usedPercent").Float(), Resets: wire.UnixTime(window.Get("resetsAt")),
			})
		}
	}
	if id := snapshot.Get("limitId").Str; limits != nil && (id == "" || id == "codex") {
		s.used.Limits = limits
	}
}

func windowLabel(minutes int64) string {
	switch hours := (minutes + 30) / 60; {
	case hours >= 48:
		return fmt.Sprint((hours+12)/24, " days")
	case hours >= 2:
		return fmt.Sprint(hours, " hours")
	case minutes > 0:
		return fmt.Sprint(minutes, " minutes")
	}
	return "the plan"
}

// failure explains a failed turn.
func (s *session) failure(cause gjson.Result) error {
	if cause.Get("codexErrorInfo").Str != "usageLimitExceeded" {
		return wording.ModelError(label, cause.Get("message").Str, signIn)
	}
	hit := &agent.LimitError{Text: label + ": " + wording.Reason(cause.Get("message").Str) + "."}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, limit := range s.used.Limits {
		if limit.Percent >= 100 && limit.Resets.After(hit.Resets) {
			hit.Resets = limit.Resets
		}
	}
	return hit
}
