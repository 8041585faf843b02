package claude

import (
	"context"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wire"
)

// limitWindows are the plan's allowances: Claude Code's name for each, and ours.
var limitWindows = [][2]string{{"five_hour", "5 hours"}, {"seven_day", "7 days"}, {"seven_day_opus", "7 days of Opus"}, {"seven_day_sonnet", "7 days of Sonnet"}}

func (s *session) Usage(ctx context.Context) (agent.Usage, error) {
	// Without these options, one reads a week of transcripts and the other makes dozens of calls to the API.
	account, err := s.request(ctx, "get_usage", object{"skip_behaviors": true})
	if err != nil {
		return agent.Usage{}, err
	}
	window, err := s.request(ctx, "get_context_usage", object{"detail": "summary"})
	usage := agent.Usage{
		CostUSD:       account.Get("session.total_cost_usd").Float(),
		ContextTokens: window.Get("totalTokens").Int(), ContextWindow: window.Get("maxTokens").Int(),
	}
	s.output.mu.Lock()
	limits := s.output.limits
	s.output.mu.Unlock()
	for _, names := range limitWindows {
		// Some logins cannot ask for their limits, but learn of them from the model's responses.
		asked, heard := account.Get("rate_limits."+names[0]), limits.Get("unifiedWindows."+names[0])
		if used := asked.Get("utilization"); used.Type == gjson.Number {
			usage.Limits = append(usage.Limits, agent.Limit{Label: names[1], Percent: used.Float(), Resets: asked.Get("resets_at").Time()})
		} else if resets := wire.UnixTime(heard.Get("resetsAt")); resets.After(time.Now()) {
			usage.Limits = append(usage.Limits, agent.Limit{Label: names[1], Percent: 100 * heard.Get("utilization").Float(), Resets: resets})
		}
	}
	return usage, err
}
