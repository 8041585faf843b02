package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"linco-tray/app/dev/bench/script"
	"linco-tray/app/dev/testkit/platform"
)

func init() {
	register(scenario{name: "token", title: "from the agent's first token to the server, median of 11 chats", order: 30,
		metrics: []metric{{"time", "ms", 1.02, 100}},
		run:     firstToken})

	register(scenario{name: "long", title: "a 100 KB answer in 5,000 deltas over 5 s", order: 40,
		metrics: []metric{{"sent", "MiB", 1.2, 100}, {"CPU", "ms", 300, 4}},
		run: func(r *run) []float64 {
			r.start()
			cpu := chats(r, 1, 5000, time.Millisecond)
			return []float64{float64(r.server.Bytes()) / (1 << 20), cpu}
		}})

	register(scenario{name: "chats", title: "50 chats at once, 500 deltas each over 5 s", order: 50,
		metrics: []metric{{"CPU", "ms", 667, 3}, {"peak memory", "MiB", 50, 2}},
		run: func(r *run) []float64 {
			r.start()
			return []float64{chats(r, 50, 500, 10*time.Millisecond), r.peakMemory()}
		}})

	registerSizes(scenario{name: "burst", title: "5 s after %d chats have each had a 100 KB answer at once", order: 260,
		metrics: []metric{inAll("memory left", "MiB")}}, 5, func(r *run, n int) []float64 {
		r.start()
		r.rest()
		before := r.memory()
		chats(r, n, 5000, 0)
		r.rest()
		return []float64{r.memory() - before}
	})
}

func firstToken(r *run) []float64 {
	r.start()
	var delays []float64
	for i := range 11 { // a chat each, because linco-connect does not end a chat's second turn
		turn := r.server.Say(fmt.Sprint("chat", i), script.Stamp)
		turn.End()
		for _, chunk := range turn.Frames("stream_chunk") {
			if written, err := strconv.ParseInt(strings.TrimSpace(chunk.Str("delta")), 10, 64); err == nil {
				delays = append(delays, ms(chunk.At.Sub(time.Unix(0, written))))
				break
			}
		}
		if len(delays) <= i {
			r.Fatalf("the token never came: %.300q", turn.Wait().Text)
		}
	}
	return []float64{median(delays)}
}

// chats streams an answer in each of n chats at once, and returns the CPU time that it took.
func chats(r *run, n, deltas int, gap time.Duration) float64 {
	prompt, answer := script.Stream(deltas, gap)
	before := r.cpu()
	var turns []*platform.Turn
	for i := range n {
		turns = append(turns, r.server.Say(fmt.Sprint("chat", i), prompt))
	}
	for _, turn := range turns {
		r.expect(turn, answer)
	}
	return r.cpu() - before
}
