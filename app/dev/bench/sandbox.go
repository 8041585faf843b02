package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/app/dev/testkit/model"
)

func init() {
	register(scenario{name: "sandbox", title: "what the sandbox adds to each of Claude Code's commands, over 30 in auto mode and 30 in yolo", order: 32, runs: 3, noPeer: true,
		metrics: []metric{{"time", "ms", 50, 0}}, run: confinementCost})
	register(scenario{name: "sandbox-large", title: "the same in a project of 100,000 files in 5,000 folders", order: 33, noPeer: true,
		metrics: []metric{{"time", "ms", 50, 0}}, run: func(r *run) []float64 {
			for n := range 100_000 {
				r.write(sourcePath(r, n), nil)
			}
			r.settle()
			return confinementCost(r)
		}})
}

func confinementCost(r *run) []float64 {
	const commands = 30
	scripted := r.startWithClaude()
	r.server.Command("chat", "/cd "+r.project).End()
	took := map[string]float64{}
	for _, mode := range []string{"yolo", "auto"} {
		r.cli("mode", mode)
		turn := func(n int) {
			steps := slices.Repeat([]model.Step{model.Shell("echo confined=$LINCO_SANDBOXED >> " + mode + ".log")}, n)
			r.server.Say("chat", scripted.Script(append(steps, model.Say("Done."))...)).End()
		}
		turn(1) // which starts the agent and the sandbox
		took[mode] = timed(func() { turn(commands) })
		log, err := os.ReadFile(filepath.Join(r.project, mode+".log"))
		r.check(err)
		if want := map[string]string{"yolo": "confined=\n", "auto": "confined=1\n"}[mode]; string(log) != strings.Repeat(want, commands+1) {
			r.Fatalf("the commands of %s mode wrote %q", mode, log)
		}
	}
	return []float64{(took["auto"] - took["yolo"]) / commands}
}
