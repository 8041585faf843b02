// Bench measures the built program from outside: it is the Linco server on one side and the agent on the other.
//
//	make bench
//	make bench BENCH='-only launch,idle -runs 5'
//	PEER='node /path/to/bin/linco-connect.js' make bench
//	LSP_PEER=/path/to/mcp-language-server make bench BENCH='-only lsp-go-peer'
//
// PEER is another connector's command, split at spaces, to which "start" is added. It gets the same work, and the targets
// are then ratios. The exit status is 1 if a target is missed or a scenario fails.
//
// To add a scenario, write a file that calls register.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"linco-tray/app/dev/bench/script"
	"linco-tray/app/dev/testkit/desktop"
)

// scenario is one piece of work and what is measured of it.
type scenario struct {
	name, title string
	order       int
	metrics     []metric
	runs        int  // how often it runs unless -runs says otherwise; the median counts
	noPeer      bool // a Linco connector cannot do this work
	sized       bool // made by registerSizes
	// run returns one value for each metric. It must check that the work was really done.
	run func(r *run) []float64
}

var scenarios []scenario

func register(s scenario) { scenarios = append(scenarios, s) }

// subject is a program under measurement.
type subject struct {
	name    string
	command []string     // without "start"
	flags   []string     // after "start"
	desktop *desktop.Rig // nil if it shows no tray icon
}

func main() {
	met, err := bench()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
	if err != nil || !met {
		os.Exit(1)
	}
}

func bench() (met bool, err error) {
	app := flag.String("app", "bin/linco-tray", "the program to measure")
	only := flag.String("only", "", "scenarios to run, with commas between them")
	runs := flag.Int("runs", 0, "how often to run each scenario; the median counts")
	headless := flag.Bool("headless", false, "measure without the tray")
	flag.Parse()
	if runtime.GOOS != "linux" {
		return false, errors.New("the benchmarks read /proc, so they need Linux")
	}
	chosen, err := choose(*only)
	if err != nil {
		return false, err
	}
	ours, err := newSubject("linco-tray", []string{*app})
	if err != nil {
		return false, err
	}
	peer, err := newSubject("peer", strings.Fields(os.Getenv("PEER")))
	if err != nil {
		return false, err
	}

	shared, err := os.MkdirTemp("", "bench")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(shared)
	if _, err := script.Build(shared); err != nil {
		return false, err
	}

	if !*headless {
		if ours.desktop, err = desktop.Start(desktop.Options{}); err != nil {
			fmt.Printf("No desktop: %v.\n", err)
		}
	}
	if ours.desktop != nil {
		defer ours.desktop.Close()
		fmt.Printf("linco-tray runs with its tray up, on %d cores.\n\n", runtime.NumCPU())
	} else {
		ours.flags = []string{"--headless"}
		fmt.Printf("linco-tray runs WITHOUT its tray, on %d cores.\n\n", runtime.NumCPU())
	}

	met = true
	printHeading(os.Stdout, peer != nil)
	earlier := map[string][]float64{}
	for _, s := range chosen {
		subjects := []*subject{ours}
		if peer != nil && !s.noPeer {
			subjects = append(subjects, peer)
		}
		medians, err := measure(s, subjects, cmp.Or(max(*runs, 0), s.runs, 1), shared)
		if met = printScenario(os.Stdout, withGrowthLimits(s, earlier), medians, err) && met; err == nil {
			earlier[s.name] = medians[0]
		}
	}
	return met, nil
}

func newSubject(name string, command []string) (*subject, error) {
	if len(command) == 0 {
		return nil, nil
	}
	path, err := exec.LookPath(command[0])
	if err == nil {
		command[0], err = filepath.Abs(path)
	}
	return &subject{name: name, command: command}, err
}

func choose(only string) ([]scenario, error) {
	byName := map[string]scenario{}
	for _, s := range scenarios {
		byName[s.name] = s
	}
	chosen := slices.Clone(scenarios)
	if only != "" {
		chosen = nil
		for name := range strings.SplitSeq(only, ",") {
			s, ok := byName[strings.TrimSpace(name)]
			if !ok {
				return nil, fmt.Errorf("there is no scenario %q. Choose from: %s", name, strings.Join(slices.Sorted(maps.Keys(byName)), ", "))
			}
			chosen = append(chosen, s)
		}
	}
	slices.SortStableFunc(chosen, func(a, b scenario) int { return a.order - b.order })
	return chosen, nil
}

// measure returns each subject's median for each metric. The subjects take turns, so that load strikes them alike.
func measure(s scenario, subjects []*subject, runs int, shared string) ([][]float64, error) {
	samples := make([][][]float64, len(subjects))
	for range runs {
		for i, subject := range subjects {
			values, err := runOnce(s, subject, shared)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", subject.name, err)
			}
			samples[i] = append(samples[i], values)
		}
	}
	medians := make([][]float64, len(subjects))
	for i := range subjects {
		for m := range s.metrics {
			var column []float64
			for _, values := range samples[i] {
				column = append(column, values[m])
			}
			medians[i] = append(medians[i], median(column))
		}
	}
	return medians, nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
