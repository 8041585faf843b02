// Soak runs the built program through many turns and faults, on loopback and with its tray up.
//
//	make soak
//	make soak SOAK='-turns 2000 -seed 7'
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
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"time"
)

const (
	chats  = 50
	rounds = 10
)

func main() {
	app := flag.String("app", "bin/linco-tray", "the program to run")
	turns := flag.Int("turns", 10_000, "how many turns, in steps of 500")
	seed := flag.Uint64("seed", 1, "chooses the turns and the faults")
	limit := flag.Duration("limit", 20*time.Minute, "fail after this long")
	flag.Parse()

	s := &stage{}
	if runtime.GOOS != "linux" {
		s.Fatalf("the soak reads /proc, so it needs Linux")
	}
	time.AfterFunc(*limit, func() { s.Fatalf("not finished after %v", *limit) })
	s.open(*app)
	s.check(soak(s, max(1, *turns/chats/rounds), *seed))
	s.close()
	os.RemoveAll(s.home)
	fmt.Println("Passed.")
}

func soak(s *stage, perRound int, seed uint64) error {
	began := time.Now()
	people := make([]*person, chats)
	for i := range people {
		people[i] = &person{stage: s, chat: fmt.Sprint("chat", i), dice: rand.New(rand.NewPCG(seed, uint64(i)))}
	}
	trouble := newTrouble(s, rand.New(rand.NewPCG(seed, chats)))

	var samples []sample
	printHeading()
	for round := range rounds {
		ticks := make(chan struct{}, chats) // short, so that the faults cannot fall behind the turns
		var talking, striking sync.WaitGroup
		striking.Go(func() { trouble.strike(ticks, round == 0 || round == rounds-1) })
		for i, p := range people {
			talking.Go(func() {
				for n := range perRound {
					p.take((round*chats+i)*perRound + n)
					ticks <- struct{}{}
				}
			})
		}
		talking.Wait()
		close(ticks)
		striking.Wait()
		samples = append(samples, trouble.sample((round+1)*chats*perRound))
		samples[round].print(time.Since(began))
	}
	s.stop()

	var outcomes []outcome
	runs := s.ledger()
	for _, p := range people {
		for _, t := range p.turns {
			outcomes = append(outcomes, t.outcome(runs[t.Number], trouble))
		}
	}
	printTotals(outcomes, trouble)
	return errors.Join(judgeTurns(outcomes), judgeProcesses(samples, len(s.agents())), judgeGrowth(samples[1:rounds-1]))
}
