package main

import (
	"context"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"linco-tray/bridge/checkpoint"
	"linco-tray/bridge/git"
)

func init() {
	for name, files := range map[string]int{"checkpoint": 1000, "checkpoint-large": 100_000} {
		only := math.Inf(1)
		register(scenario{
			name: name, title: fmt.Sprintf("checkpoints of a repository of %d files, beside git status", files), order: 85 + files/100_000, noPeer: true,
			metrics: []metric{
				{"git status", "ms", only, 0}, {"before a turn", "ms", only, 0}, {"after four edits", "ms", only, 0},
				{"beyond twice git's", "ms", 20, 0}, {"after a restart", "ms", only, 0}, {"the very first", "ms", only, 0}, {"undo", "ms", only, 0},
			},
			run: func(r *run) []float64 { return checkpoints(r, files) },
		})
	}
}

func sourcePath(r *run, n int) string {
	return filepath.Join(r.project, fmt.Sprint("part", n/1000), fmt.Sprint("package", n/20), fmt.Sprintf("file%d.go", n))
}

// checkpoints calls the store itself, since a turn's other work would blur so short a time.
func checkpoints(r *run, files int) []float64 {
	ctx := context.Background()
	program := git.Program(func(_ context.Context, name string, args ...string) (*exec.Cmd, error) {
		cmd := exec.Command(name, args...)
		cmd.Env = r.env()
		return cmd, nil
	})
	plainGit := func(args ...string) {
		cmd, _ := program(ctx, "git", append([]string{"-C", r.project, "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"}, args...)...)
		r.check(cmd.Run())
	}
	write := func(n, version int) {
		r.write(sourcePath(r, n), fmt.Appendf(nil, "// File %d, version %d.\n%s", n, version, strings.Repeat("var line = 'about forty bytes of source'\n", 10+n%150)))
	}
	for n := range files {
		write(n, 0)
	}
	r.settle()
	time.Sleep(2 * time.Second) // both git and the store read a file again while it is this new
	plainGit("init", "-q")
	plainGit("add", "-A")
	plainGit("commit", "-qm", "files")
	r.settle()

	newStore := func() *checkpoint.Store {
		return checkpoint.New(filepath.Join(r.home, "checkpoints"), program, checkpoint.Usual)
	}
	store, turn := newStore(), new(checkpoint.Turn)
	oneTurn := func(version int) (before, after float64) {
		var open *checkpoint.Open
		var err error
		before = timed(func() { open, err = store.Begin(ctx, "chat", r.project) })
		r.check(err)
		for n := range 4 {
			write(n*files/4, version)
		}
		after = timed(func() { turn, err = open.End(ctx, "") })
		if r.check(err); turn == nil || len(turn.Changes) != 4 {
			r.Fatalf("the turn changed %+v", turn)
		}
		return before, after
	}
	first, _ := oneTurn(1)
	r.settle()
	var statuses, befores, afters []float64
	for version := range 9 {
		statuses = append(statuses, timed(func() { plainGit("status", "--porcelain") }))
		before, after := oneTurn(2 + version)
		befores, afters = append(befores, before), append(afters, after)
	}
	store.Close()
	store = newStore()
	defer store.Close()
	restarted, _ := oneTurn(20)
	undo := timed(func() {
		_, err := store.Restore(ctx, r.project, turn)
		r.check(err)
	})
	status, before, after := median(statuses), median(befores), median(afters)
	return []float64{status, before, after, max(before, after) - 2*status, restarted, first, undo}
}
