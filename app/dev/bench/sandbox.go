package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/pinned"
)

func init() {
	register(scenario{name: "sandbox", title: "what the sandbox adds to each of Claude Code's commands, over 30 in auto mode and 30 in yolo", order: 32, runs: 3, noPeer: true,
		metrics: []metric{{"time", "ms", 50, 0}}, run: func(r *run) []float64 { return confinementCost(r, "bwrap") }})
	register(scenario{name: "sandbox-large", title: "the same in a project of 100,000 files in 5,000 folders", order: 33, noPeer: true,
		metrics: []metric{{"time", "ms", 50, 0}}, run: func(r *run) []float64 {
			for n := range 100_000 {
				r.write(sourcePath(r, n), nil)
			}
			r.settle()
			return confinementCost(r, "bwrap")
		}})
	register(scenario{name: "sandbox-fallback", title: "the first of these where bubblewrap is not installed", order: 33, runs: 3, noPeer: true,
		metrics: []metric{{"time", "ms", 50, 0}}, run: func(r *run) []float64 {
			programs := filepath.Join(r.home, "programs")
			r.check(os.Mkdir(programs, 0o700))
			r.check(pinned.LinkSystemPrograms(programs, "bwrap"))
			r.variables = []string{"PATH=" + programs}
			return confinementCost(r, "sh")
		}})
}

// confinementCost is told the name of the sandbox's first process, which shows what made it.
func confinementCost(r *run, first string) []float64 {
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
	r.server.Say("chat", scripted.Script(model.Shell("cat /proc/1/comm > first.log"), model.Say("Done."))).End()
	if name, _ := os.ReadFile(filepath.Join(r.project, "first.log")); string(name) != first+"\n" {
		r.Fatalf("the sandbox's first process is %q", name)
	}
	return []float64{(took["auto"] - took["yolo"]) / commands}
}
