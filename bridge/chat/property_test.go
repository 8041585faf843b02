package chat_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// TestRandomInterleavings holds: one outcome for each message, nothing run twice or without a recorded approval,
// every shown request withdrawn again, and no agent or request left behind.
func TestRandomInterleavings(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			interleave(t, rand.New(rand.NewPCG(seed, 0)))
		})
	}
}

func interleave(t *testing.T, rng *rand.Rand) {
	b, steered := withSteering(t, func(b *fake.Bridge) {
		b.Config.MaxQueue, b.Config.MaxWorking, b.Config.MaxIdle = 3, 2, 1
		b.Chat.Traits.Buttons, b.Chat.Traits.Push = rng.IntN(2) == 0, rng.IntN(2) == 0
	})
	pick := func(options ...string) string { return options[rng.IntN(len(options))] }
	channels := []*fake.Channel{b.Chat}
	var sent []channel.Message
	for step := range 150 {
		steered.closed.Store(rng.IntN(2) == 0)
		key := pick("a", "b", "c")
		say := func(text string) {
			m := channel.Message{Turn: channel.Turn{Chat: b.Chat.Address(key), ID: fmt.Sprint("m", step)}, Text: text}
			sent = append(sent, m)
			b.Chat.Deliver(m)
		}
		switch n := rng.IntN(20); {
		case n < 6:
			say(fmt.Sprintf(pick("hello %d", "run touch %d", "run touch %[1]d.a; touch %[1]d.b", "hold %d", "crash %d", "/steer %d", "/queue %d"), step))
		case n < 9:
			say(pick("/stop", "/reload", "/status", "/compact", "/last", "", "/approve auto", "/approve manual", "/approve yolo", "/get ~/x"))
		case n < 14:
			if open := b.Hub.Snapshot().Requests; len(open) > 0 {
				_ = b.Answer(open[rng.IntN(len(open))].ID, approval.Verdict(pick("allow", "deny", "allow-for-chat"))) // the request may be over by now
			}
		case n < 15:
			need.Must(t, b.Hub.SetMode(approval.Mode(pick("manual", "manual", "auto", "yolo")), fake.Desk))
		case n < 17 && len(sent) > 0:
			m := sent[rng.IntN(len(sent))]
			b.Chat.Deliver(m)
			b.Chat.Stop(m.Chat, pick("", m.ID))
		case n < 18:
			select {
			case b.Agent.Release <- struct{}{}:
			default:
			}
		case step%3 == 0:
			b.Chat.Replies()
			b.Chat.Lossy.Store(rng.IntN(2) == 0)
			[]func(){b.Restart, b.Reattach}[rng.IntN(2)]()
			channels = append(channels, b.Chat)
		}
		for range rng.IntN(200) {
			runtime.Gosched()
		}
	}
	b.Restart()
	channels = append(channels, b.Chat)
	b.Hub.Close()

	arrived := map[string]int{}
	for _, ch := range channels {
		for _, r := range ch.Replies() {
			if !r.Ended() {
				t.Errorf("%s has no outcome", r.Turn.ID)
			}
			if !ch.Lossy.Load() {
				arrived[r.Turn.ID]++
			}
			if shown, hidden := len(fake.All[event.Asked](r)), len(fake.All[event.Settled](r)); shown != hidden && !r.Turn.Command {
				t.Errorf("%s showed %d requests and withdrew %d", r.Turn.ID, shown, hidden)
			}
		}
	}
	for _, m := range sent {
		if arrived[m.ID] != 1 {
			t.Errorf("%q got %d outcomes", m.Text, arrived[m.ID])
		}
	}
	prompts := slices.Sorted(slices.Values(append(b.Agent.Prompts(), steered.Taken()...)))
	if len(slices.Compact(slices.Clone(prompts))) != len(prompts) {
		t.Errorf("a prompt ran twice: %s", strings.Join(prompts, ", "))
	}
	for _, command := range b.Agent.Ran() {
		if !slices.ContainsFunc(b.Audit(), func(r approval.Record) bool {
			return r.Subject == command && approval.Answer{Verdict: r.Verdict}.Allowed()
		}) {
			t.Errorf("%q ran without a recorded approval", command)
		}
	}
	if open := b.Hub.Snapshot().Requests; len(open) > 0 {
		t.Errorf("requests left open: %+v", open)
	}
}
