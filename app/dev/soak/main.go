// Soak runs the built program through many turns and faults, on loopback and with its tray up.
// Its chats are on Linco and in every chat app, at the same time.
//
//	make soak
//	make soak SOAK='-turns 2000 -seed 7 -apps telegram'
//
// The turns come in ten rounds. In the first and the last the program is killed again and again. Through the eight between,
// one process runs on, because a restart would hide a leak. Every other fault strikes in all ten.
//
// The seed fixes each chat's turns and the order of the faults, but not how they interleave.
// The exit status is 1 if a check in judge.go fails, and the program's home is then kept.
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	lincoChats = 50
	rounds     = 10
)

func main() {
	app := flag.String("app", "bin/linco-tray", "the program to run")
	turns := flag.Int("turns", 10_000, "how many turns on Linco, in steps of 500; a chat app takes up to a tenth as many")
	apps := flag.String("apps", strings.Join(slices.Sorted(maps.Keys(chatApps)), ","), "the chat apps to run beside Linco")
	seed := flag.Uint64("seed", 1, "chooses the turns and the faults")
	limit := flag.Duration("limit", 20*time.Minute, "fail after this long")
	flag.Parse()

	s := &stage{}
	if runtime.GOOS != "linux" {
		s.Fatalf("the soak reads /proc, so it needs Linux")
	}
	time.AfterFunc(*limit, func() { s.Fatalf("not finished after %v", *limit) })
	s.open(*app, strings.Split(*apps, ","))
	s.check(soak(s, max(1, *turns/lincoChats/rounds), *seed))
	s.close()
	os.RemoveAll(s.home)
	fmt.Println("Passed.")
}

// gather returns everyone who talks. A chat app allows a chat about one call a second and a group fewer, so its
// chats take fewer turns in a round of the same length.
func gather(s *stage, perRound int, seed uint64) (people []*person) {
	add := func(service string, c chat, turns int) {
		dice := rand.New(rand.NewPCG(seed, uint64(len(people))))
		project := filepath.Join(s.projects, fmt.Sprint("shop", len(people)))
		people = append(people, &person{stage: s, chat: c, service: service, project: project, perRound: max(1, turns), dice: dice})
	}
	for i := range lincoChats {
		add("Linco", lincoChat{s.server, fmt.Sprint("chat", i)}, perRound)
	}
	add("Linco", lincoChat{s.server, "schedules"}, perRound/4)
	people[len(people)-1].schedules = true
	for _, name := range slices.Sorted(maps.Keys(s.apps)) {
		app := s.apps[name]
		for i, r := range app.private {
			add(name, appChat{r, app.prefix}, perRound/4)
			people[len(people)-1].schedules = i == 1
		}
		for _, r := range app.groups {
			add(name, appChat{r, app.prefix}, perRound/10)
		}
	}
	return people
}

func soak(s *stage, perRound int, seed uint64) error {
	began := time.Now()
	people := gather(s, perRound, seed)
	var settling sync.WaitGroup
	for _, p := range people {
		settling.Go(p.chooseProject)
	}
	settling.Wait()
	trouble := newTrouble(s, rand.New(rand.NewPCG(seed, uint64(len(people)))))

	var samples []sample
	turns := 0
	printHeading()
	for round := range rounds {
		ticks := make(chan struct{}, lincoChats) // short, so that the faults cannot fall behind the turns
		var talking, striking sync.WaitGroup
		striking.Go(func() { trouble.strike(ticks, round == 0 || round == rounds-1) })
		for _, p := range people {
			first := turns
			turns += p.perRound
			talking.Go(func() {
				for n := range p.perRound {
					p.take(first + n)
					ticks <- struct{}{}
				}
			})
		}
		talking.Wait()
		close(ticks)
		striking.Wait()
		samples = append(samples, trouble.sample(turns))
		samples[round].print(time.Since(began))
	}
	s.stop()

	outcomes, runs := map[string][]outcome{}, s.ledger()
	for _, p := range people {
		for _, t := range p.turns {
			outcomes[p.service] = append(outcomes[p.service], t.outcome(runs[t.Number], trouble))
		}
	}
	printCounts("Faults", trouble.counts)
	problems := []error{judgeProcesses(samples, len(s.agents())), judgeGrowth(samples[1 : rounds-1])}
	for _, app := range s.apps {
		if app.judge != nil {
			problems = append(problems, app.judge())
		}
	}
	for _, service := range slices.Sorted(maps.Keys(outcomes)) {
		printTotals(service, outcomes[service])
		if err := judgeTurns(outcomes[service]); err != nil {
			problems = append(problems, fmt.Errorf("on %s: %w", service, err))
		}
	}
	return errors.Join(problems...)
}
