package main

import (
	"time"

	"linco-tray/app/dev/bench/gauge"
)

func init() {
	// The ten seconds end before the first heartbeat. A timer as slow as one a second would show.
	resting := []metric{{"memory", "MiB", 32, 0}, {"of it private", "MiB", 8, 0}, {"wake-ups in 10 s", "", 5, 0}}
	register(scenario{name: "idle", title: "connected, with nothing to do", order: 10, metrics: resting, run: idle})
	register(scenario{name: "idle-tls", title: "the same over wss://", order: 11, metrics: resting, run: overTLS(idle)})
	register(scenario{name: "idle-cores", title: "the same, with Go told of 16 cores", order: 12, noPeer: true, metrics: resting,
		run: overTLS(func(r *run) []float64 {
			r.variables = []string{"GOMAXPROCS=16"}
			return idle(r)
		})})

	starting := []metric{{"time", "ms", 22, 5}}
	register(scenario{name: "launch", title: "from launch to the first frame at the server", order: 20, runs: 9, metrics: starting, run: launch})
	register(scenario{name: "launch-tls", title: "the same over wss://", order: 21, runs: 9, metrics: starting, run: overTLS(launch)})
}

func overTLS(work func(*run) []float64) func(*run) []float64 {
	return func(r *run) []float64 {
		r.secure()
		return work(r)
	}
}

func idle(r *run) []float64 {
	r.start()
	r.rest()
	mapped := r.must(r.gauge().MiB(gauge.Mapped))
	time.Sleep(12 * time.Second) // past what runs once after a start; the runtime even wakes for the connect timeout that was called off
	before := r.wakeUps()
	time.Sleep(10 * time.Second)
	figures := []float64{r.memory(), r.must(r.gauge().MiB(gauge.Private)), r.wakeUps() - before}
	if r.must(r.gauge().MiB(gauge.Mapped)) < mapped { // a virtual machine may do so when it is idle
		r.Fatalf("the system took back pages of the program, so the figure would be too low. Run it again")
	}
	return figures
}

func launch(r *run) []float64 { return []float64{ms(r.start())} }
