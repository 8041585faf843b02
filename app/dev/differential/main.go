// Differential compares the language tools' answers with a project's own compiler and tests, over seeded random
// edits, checkouts, rebuilds and renames. "Clean" must mean that the compiler accepts the project, and "applied"
// that it still builds and passes its tests. It works on a copy of the folder. docs/performance.md has the results.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
)

func main() {
	var p project
	flag.StringVar(&p.dir, "dir", "", "the repository's folder, with its dependencies installed")
	sources := flag.String("sources", "", "git pathspecs of the files that -check covers, with spaces between them")
	flag.StringVar(&p.build, "build", "", "a shell command that brings generated files up to date, run after each change")
	flag.StringVar(&p.check, "check", "", "a shell command that succeeds if the compiler accepts the project")
	flag.StringVar(&p.test, "test", "true", "a shell command that succeeds if the project behaves as it should")
	flag.BoolVar(&p.lax, "lax", false, "-check sees less than a type checker, so an error that it misses is no disagreement")
	steps := flag.Int("steps", 200, "how many steps to take")
	seed := flag.Uint64("seed", 1, "the same seed takes the same steps")
	flag.Parse()
	if p.sources = strings.Fields(*sources); p.dir == "" || p.check == "" || len(p.sources) == 0 {
		fmt.Fprintln(os.Stderr, "Give -dir, -sources and -check. -help describes them.")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	t, err := compare(ctx, p, *seed, *steps, func(line string) { fmt.Println(line) })
	stop()
	if fmt.Println(t); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	if err != nil || len(t.disagreements) > 0 {
		os.Exit(1)
	}
}
