package codex

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/event"
)

// meter keeps what Codex has told of its context and the plan's limits.
type meter struct {
	mu   sync.Mutex
	used agent.Usage
}

// Usage has no cost, which Codex does not tell.
func (s *session) Usage(ctx context.Context) (agent.Usage, error) {
	asked, _ := s.call(ctx, "account/rateLimits/read", object{}) // refused unless the login is a ChatGPT plan
	s.meter.noteLimits(asked.Get("rateLimits"))
	return s.meter.read(), ctx.Err()
}

func (m *meter) read() agent.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	usage := m.used
	usage.Limits = slices.Clone(usage.Limits)
	return usage
}

func (m *meter) noteContext(tokens gjson.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used.ContextTokens, m.used.ContextWindow = tokens.Get("last.totalTokens").Int(), tokens.Get("modelContextWindow").Int()
}

func tokensUsed(count gjson.Result) event.Usage {
	used := event.Usage{Output: count.Get("outputTokens").Int(), CacheRead: count.Get("cachedInputTokens").Int(), CacheWrite: count.Get("cacheWriteInputTokens").Int()}
	used.Input = max(0, count.Get("inputTokens").Int()-used.CacheRead-used.CacheWrite)
	return used
}

// noteLimits keeps the windows of the plan's main allowance. An update may leave them out.
func (m *meter) noteLimits(snapshot gjson.Result) {
	var limits []agent.Limit
	for _, window := range snapshot.Get("[primary,secondary]").Array() {
		if window.IsObject() {
			limits = append(limits, agent.Limit{
				Label: windowLabel(window.Get("windowDurationMins").Int()), Percent: window.Get("usedPercent").Float(), Resets: wire.UnixTime(window.Get("resetsAt")),
			})
		}
	}
	if id := snapshot.Get("limitId").Str; limits != nil && (id == "" || id == "codex") {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.used.Limits = limits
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
func (m *meter) failure(cause gjson.Result) error {
	if cause.Get("codexErrorInfo").Str != "usageLimitExceeded" {
		return wording.ModelError(label, cause.Get("message").Str, signIn)
	}
	hit := &agent.LimitError{Text: label + ": " + wording.Reason(cause.Get("message").Str) + "."}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, limit := range m.used.Limits {
		if limit.Percent >= 100 && limit.Resets.After(hit.Resets) {
			hit.Resets = limit.Resets
		}
	}
	return hit
}
