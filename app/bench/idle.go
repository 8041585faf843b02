package main

import (
	"time"

	"linco-tray/app/bench/gauge"
)

func init() {
	register(scenario{name: "idle", title: "connected, with nothing to do", order: 10,
		// The ten seconds end before the first heartbeat. A timer as slow as one a second would show.
		metrics: []metric{{"memory", "MiB", 20, 3.3}, {"of it private", "MiB", 6, 0}, {"wake-ups in 10 s", "", 5, 0}},
		run: func(r *run) []float64 {
			r.start()
			time.Sleep(17 * time.Second) // past what runs once after a start; the runtime even wakes for the connect timeout that was called off
			before := r.wakeUps()
			time.Sleep(10 * time.Second)
			return []float64{r.memory(), r.must(r.gauge().MiB(gauge.Private)), r.wakeUps() - before}
		}})

	register(scenario{name: "launch", title: "from launch to the first frame at the server", order: 20, runs: 9,
		metrics: []metric{{"time", "ms", 18.5, 10}},
		run:     func(r *run) []float64 { return []float64{ms(r.start())} }})
}
