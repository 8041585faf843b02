package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"linco-tray/app/dev/bench/script"
	"linco-tray/bridge/checkpoint"
)

// outcome is all that is known of one turn when the run is over.
type outcome struct {
	number     int
	kind, want string
	runs       int      // how often an agent began it
	ends       []ending // more than one after a replay
	stored     string   // what the platform kept: the text, or the file
	steps      int      // tool steps that succeeded
	stepless   bool     // the service keeps none
	wrongFiles bool     // one that it wrote is gone, or one that it undid is not
	breaks     int      // how often the link broke meanwhile
	struck     bool     // a fault may have cut it short
}

type ending struct{ reason, text string }

// doubts spots what a /get says after a restart, when the program cannot know whether its file arrived.
func (o outcome) doubts(e ending) bool {
	return o.kind == getKind && strings.Contains(e.text, "before the file was known to have arrived")
}

// mustRun reports whether a turn that has completed must have reached an agent.
func (o outcome) mustRun() bool {
	if o.kind == steerKind || o.kind == scheduleKind { // they complete before it does
		return !o.struck
	}
	return o.kind != getKind && o.kind != undoKind
}

// downloadTries is how often the link must break before a file from a chat app is given up.
const downloadTries = 3

func (o outcome) fault() string {
	if len(o.ends) == 0 {
		return "is lost"
	}
	end, held := o.ends[0], o.kind == string(script.Hold)
	switch {
	case o.runs > 1:
		return "ran twice"
	case slices.ContainsFunc(o.ends, func(other ending) bool { return other != end && !o.doubts(other) }):
		return "has outcomes that differ"
	case strings.TrimSpace(end.text) == "":
		return "ended without a word"
	case o.breaks >= downloadTries && o.runs == 0 && strings.Contains(end.text, "could not be fetched"):
		return ""
	case end.reason != "completed" && !o.struck && (!held || end.reason != "cancelled"):
		return "was cut short for no reason"
	case end.reason != "completed":
		return ""
	case o.runs == 0 && o.mustRun():
		return "completed without running"
	case o.wrongFiles:
		return "left the wrong files"
	case !held && !strings.Contains(o.stored, o.want):
		return "left the wrong answer on the platform"
	case o.kind == string(script.Tools) && o.steps != script.Steps && !o.stepless && !o.struck: // only outcomes survive a restart
		return "lost tool steps"
	}
	return ""
}

func judgeTurns(outcomes []outcome) error {
	var problems []error
	counts, completed := map[string]int{}, 0
	for _, o := range outcomes {
		if fault := o.fault(); fault != "" {
			if counts[fault]++; counts[fault] <= 3 {
				problems = append(problems, fmt.Errorf("turn %d (%s) %s: it ended as %.200q, and the platform has %.200q", o.number, o.kind, fault, o.ends, o.stored))
			}
		} else if o.ends[0].reason == "completed" && (o.kind != scheduleKind || o.runs > 0) {
			completed++
		}
	}
	if len(counts) > 0 {
		problems = append(problems, fmt.Errorf("faulty turns in all: %v", counts))
	}
	if completed < len(outcomes)*2/3 {
		problems = append(problems, fmt.Errorf("only %d of %d turns completed, which is more than the faults explain", completed, len(outcomes)))
	}
	return errors.Join(problems...)
}

// maxWarm is the default of maxIdleAgents.
const maxWarm = 8

// judgeProcesses takes every sample, and the number of agents that outlived the program's stop.
func judgeProcesses(samples []sample, left int) error {
	for _, s := range samples {
		if s.warm > maxWarm || s.children > 0 {
			return fmt.Errorf("after %.0f turns %.0f agents were alive, and %.0f child processes stayed when those were ended", s.turns, s.warm, s.children)
		}
	}
	if left > 0 {
		return fmt.Errorf("%d agents outlived the program", left)
	}
	return nil
}

// growths say how much each figure may rise: by a fixed amount that covers noise, and by what each turn rightly leaves.
var growths = []struct {
	name          string
	of            func(sample) float64
	noise, byTurn float64
}{
	{"goroutines", func(s sample) float64 { return s.goroutines }, 2, 0},
	{"descriptors", func(s sample) float64 { return s.descriptors }, 1, 0},
	// A message's id is remembered for 48 hours.
	{"private MiB", func(s sample) float64 { return s.memory }, 1, 100.0 / (1 << 20)},
	{"files", func(s sample) float64 { return s.files }, 2, 0},
	{"KiB on disk", func(s sample) float64 { return s.disk }, 32, 0},
	// The store rightly keeps every turn's changes for days. Those here are a few small files.
	{"KiB of checkpoints", func(s sample) float64 { return s.checkpoints }, 64, 2},
	// The journal swings between rewrites. Each record has a limit of its own, far above this run.
	{"KiB of records", func(s sample) float64 { return s.records }, 128, 250.0 / 1024},
}

// judgeGrowth compares the first three samples of one process's life with its last three, by their medians.
func judgeGrowth(samples []sample) error {
	rise := func(of func(sample) float64) float64 {
		median := func(s []sample) float64 {
			return slices.Sorted(slices.Values([]float64{of(s[0]), of(s[1]), of(s[2])}))[1]
		}
		return median(samples[len(samples)-3:]) - median(samples)
	}
	turns := rise(func(s sample) float64 { return s.turns })
	var problems []error
	if kept := samples[len(samples)-1].checkpoints * 1024; kept > float64(checkpoint.Usual.TotalBytes) {
		problems = append(problems, fmt.Errorf("the checkpoints take %.0f bytes, which is over their limit", kept))
	}
	for _, g := range growths {
		if got, most := rise(g.of), g.noise+g.byTurn*turns; got > most {
			problems = append(problems, fmt.Errorf("%s rose by %.1f in %.0f turns; at most %.1f is flat", g.name, got, turns, most))
		}
	}
	return errors.Join(problems...)
}
