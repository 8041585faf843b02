package command

import (
	"context"
	"fmt"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
)

func planUsage(call Call) Plan {
	// An agent that has been let go must start again to tell, and that is a turn in line.
	lane := chat.Background
	if !call.Chat.Status().Busy() && call.Chat.Saved().Conversation != "" {
		lane = chat.Queued
	}
	return Plan{Lane: lane, Run: func(ctx context.Context, t *chat.Turn) (string, error) {
		told, err := t.Agent().Measure(ctx)
		if err != nil {
			t.Note("The agent did not tell its cost, context or limits. " + err.Error())
		}
		return describeUsage(told, call.Chat.Saved().Usage, time.Now()), nil
	}}
}

func describeUsage(told agent.Usage, counted chat.Usage, now time.Time) string {
	var pairs []string
	if told.CostUSD > 0 {
		pairs = append(pairs, "Cost", fmt.Sprintf("$%.2f, by the agent's estimate", max(told.CostUSD, 0.01)))
	}
	if used, window := told.ContextTokens, told.ContextWindow; window > 0 {
		pairs = append(pairs, "Context", fmt.Sprintf("%d%% full, %s of %s tokens", 100*used/window, grouped(used), grouped(window)))
	} else if used > 0 {
		pairs = append(pairs, "Context", grouped(used)+" tokens")
	}
	for _, limit := range told.Limits {
		text := fmt.Sprintf("%.0f%% used", limit.Percent)
		if !limit.Resets.IsZero() {
			text += ", resets " + When(limit.Resets, now)
		}
		pairs = append(pairs, "Limit for "+limit.Label, text)
	}
	pairs = append(pairs, "Turns", fmt.Sprint(counted.Turns))
	if counted.Input+counted.Output+counted.CacheRead+counted.CacheWrite == 0 {
		return facts(append(pairs, "Tokens", "none reported in this chat")...)
	}
	return facts(append(pairs,
		"Input tokens", grouped(counted.Input), "Output tokens", grouped(counted.Output),
		"Read from cache", grouped(counted.CacheRead), "Written to cache", grouped(counted.CacheWrite),
	)...)
}

// grouped writes a count with commas between its thousands.
func grouped(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

// When words a moment by the computer's clock. It names the zone, because the phone may be in another.
func When(t, now time.Time) string {
	t = t.In(now.Location())
	day := t.Format("on Mon 2 Jan 2006")
	switch t.Format(time.DateOnly) {
	case now.Format(time.DateOnly):
		day = "today"
	case now.AddDate(0, 0, 1).Format(time.DateOnly):
		day = "tomorrow"
	}
	return day + t.Format(" at 15:04 MST")
}
