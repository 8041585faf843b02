package main

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"linco-tray/app/dev/bench/gauge"
)

// sample is what the program holds at rest, after a round.
type sample struct {
	turns float64
	warm  float64 // agents that were still alive
	// The rest is read once those have been ended too, so that one sample compares with the next.
	children, goroutines, descriptors float64
	memory                            float64 // private MiB
	files, disk                       float64 // count and KiB, without the records, checkpoints and attachments
	checkpoints                       float64 // KiB
	records                           float64 // KiB of journal, audit file and logs
}

// rest is longer than a stopped agent may take to end, and than the program waits before it gives memory back.
const rest = 4 * time.Second

func (t *trouble) sample(turns int) sample {
	t.awaitLinks()
	t.check(t.desktop.WaitIcon())
	time.Sleep(rest)
	agents := t.agents()
	for _, agent := range agents {
		t.kill(agent)
	}
	t.cutChatApps() // a pool keeps up to two spare connections, by chance
	time.Sleep(rest)
	t.awaitLinks()  // each link's return is a change, which puts off the giving back of memory
	t.run("reload") // the last change
	time.Sleep(rest)

	app := gauge.Process(t.process.Process.Pid)
	s := sample{turns: float64(turns), warm: float64(len(agents)), children: float64(len(app.Children()))}
	var err error
	s.memory, err = app.MiB(gauge.Private)
	t.check(err)
	s.descriptors, err = app.Descriptors()
	t.check(err)
	if s.goroutines = float64(t.status().Goroutines); s.goroutines == 0 {
		t.Fatalf("the program does not answer")
	}
	t.check(filepath.WalkDir(t.data(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		switch folder := filepath.Base(filepath.Dir(path)); {
		case err != nil, folder == "attachments": // kept for 30 days, by design
		case strings.HasPrefix(path, t.data("checkpoints")):
			s.checkpoints += float64(info.Size()) / 1024
		case folder == "logs", entry.Name() == "journal.jsonl", strings.HasPrefix(entry.Name(), "audit"):
			s.records += float64(info.Size()) / 1024
		default:
			s.files, s.disk = s.files+1, s.disk+float64(info.Size())/1024
		}
		return err
	}))
	return s
}

func printHeading() {
	fmt.Println("  turns  seconds  warm agents  children  goroutines  descriptors  private MiB  files  their KiB  records KiB  checkpoints KiB")
}

func (s sample) print(elapsed time.Duration) {
	fmt.Printf("%7.0f %8.0f %12.0f %9.0f %11.0f %12.0f %12.1f %6.0f %10.0f %12.0f %16.0f\n",
		s.turns, elapsed.Seconds(), s.warm, s.children, s.goroutines, s.descriptors, s.memory, s.files, s.disk, s.records, s.checkpoints)
}

func printTotals(service string, outcomes []outcome) {
	kinds, reasons := map[string]int{}, map[string]int{}
	for _, o := range outcomes {
		kinds[o.kind]++
		reasons[o.ends[0].reason]++
	}
	printCounts(fmt.Sprint(len(outcomes), " turns on ", service), kinds)
	printCounts("Their outcomes", reasons)
}

func printCounts(title string, counts map[string]int) {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[name], " ", name))
	}
	fmt.Printf("%s: %s.\n", title, strings.Join(parts, ", "))
}
