package main

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"linco-tray/app/bench/gauge"
	"linco-tray/bridge/private"
)

// trouble causes the faults, one at a time, and remembers those that may cut a turn short.
type trouble struct {
	*stage
	dice   *rand.Rand
	counts map[string]int

	killed   map[gauge.Process]bool
	kills    []span // of agents
	restarts []span // of the program, or of its account
}

type span struct{ from, to time.Time }

func newTrouble(s *stage, dice *rand.Rand) *trouble {
	return &trouble{stage: s, dice: dice, counts: map[string]int{}, killed: map[gauge.Process]bool{}}
}

var faults = []struct {
	name  string
	every int // turns, on average
	fatal bool
	cause func(*trouble)
}{
	{"link cuts", 50, false, func(t *trouble) { t.server.Cut() }},
	{"outages", 400, false, func(t *trouble) {
		t.server.Down()
		time.Sleep(300 * time.Millisecond)
		t.server.Up()
	}},
	{"agent kills", 40, false, func(t *trouble) {
		pick := t.dice.Float64()
		if agents := t.agents(); len(agents) > 0 {
			t.kill(agents[int(pick*float64(len(agents)))])
		}
	}},
	{"panel restarts", 600, false, func(t *trouble) { t.check(t.desktop.RestartPanel()) }},
	{"reloads", 200, false, func(t *trouble) { t.run("reload") }},
	{"reloads that reconnect", 600, false, (*trouble).changeAccount},
	{"program kills", 120, true, (*trouble).crash},
}

// strike rolls for each fault at each tick. It causes the fatal ones only if that is allowed.
func (t *trouble) strike(ticks <-chan struct{}, fatal bool) {
	for range ticks {
		for _, f := range faults {
			if t.dice.IntN(f.every) == 0 && (fatal || !f.fatal) {
				t.counts[f.name]++
				f.cause(t)
			}
		}
	}
}

func (t *trouble) kill(agent gauge.Process) {
	from := time.Now()
	if process, err := os.FindProcess(int(agent)); err == nil {
		_ = process.Kill() // it may just have ended
		_ = process.Release()
	}
	t.killed[agent] = true
	t.kills = append(t.kills, span{from, time.Now().Add(time.Second)}) // the program may not have noticed yet
}

func (t *trouble) crash() {
	t.life.Lock()
	defer t.life.Unlock()
	from := time.Now()
	t.check(t.process.Process.Kill())
	_ = t.process.Wait() // says that it was killed
	t.start()
	t.restarts = append(t.restarts, span{from, time.Now()})
}

// changeAccount changes a setting of the link, which ends the account's turns.
func (t *trouble) changeAccount() {
	from, path := time.Now(), t.data("config.json")
	data, err := os.ReadFile(path)
	t.check(err)
	var config map[string]any
	t.check(json.Unmarshal(data, &config))
	config["im"] = map[string]int{"heartbeatMs": 30_001 + len(t.restarts)}
	data, err = json.Marshal(config)
	t.check(err)
	t.check(private.Replace(path, data, 0o600))
	t.run("reload")
	t.restarts = append(t.restarts, span{from, time.Now()})
}

// struck reports whether a fault may have cut short a turn that these agents ran.
func (t *trouble) struck(sent, ended time.Time, runs []gauge.Process) bool {
	during := func(s span) bool { return s.from.Before(ended) && s.to.After(sent) }
	if len(runs) > 0 && !t.killed[runs[0]] {
		return slices.ContainsFunc(t.restarts, during)
	}
	return slices.ContainsFunc(t.restarts, during) || slices.ContainsFunc(t.kills, during)
}
