package main

import (
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"linco-tray/app/config"
	"linco-tray/app/dev/bench/gauge"
)

// trouble causes the faults, one at a time, and remembers those that may cut a turn short.
type trouble struct {
	*stage
	dice   *rand.Rand
	counts map[string]int

	killed   map[gauge.Process]bool
	kills    []span // of agents
	restarts []span // of the program, or of its accounts
	breaks   []span // of the links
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
	{"link cuts", 50, false, func(t *trouble) { t.breakLinks(0) }},
	{"outages", 400, false, func(t *trouble) { t.breakLinks(300 * time.Millisecond) }},
	{"agent kills", 40, false, func(t *trouble) {
		pick := t.dice.Float64()
		if agents := t.agents(); len(agents) > 0 {
			t.kill(agents[int(pick*float64(len(agents)))])
		}
	}},
	{"panel restarts", 600, false, func(t *trouble) { t.check(t.desktop.RestartPanel()) }},
	{"reloads", 200, false, func(t *trouble) { t.run("reload") }},
	{"reloads that reconnect", 600, false, (*trouble).changeAccounts},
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

// breakLinks cuts all links, and keeps them down for a while.
func (t *trouble) breakLinks(down time.Duration) {
	from := time.Now()
	if down == 0 {
		t.server.Cut()
		t.cutChatApps()
	} else {
		t.server.Down()
		for _, app := range t.apps {
			app.setDown(true)
		}
		t.cutChatApps()
		time.Sleep(down)
		t.server.Up()
		for _, app := range t.apps {
			app.setDown(false)
		}
	}
	t.breaks = append(t.breaks, span{from, time.Now()})
}

func (t *trouble) cutChatApps() {
	for _, app := range t.apps {
		app.cut()
	}
}

// changeAccounts changes a setting of each link, which ends the accounts' turns.
func (t *trouble) changeAccounts() {
	from := time.Now()
	t.check(config.Edit(t.data(), func(root *config.Object) error {
		root.Make("im").Set("heartbeatMs", 30_001+len(t.restarts))
		for name, app := range t.apps {
			bot := root.Child("channels", name, "agents", "claude", "accounts", app.bot)
			address, had := strings.CutSuffix(bot.Text(app.addressKey), "/")
			if !had {
				address += "/"
			}
			bot.Set(app.addressKey, address)
		}
		return nil
	}))
	t.run("reload")
	t.restarts = append(t.restarts, span{from, time.Now()})
}

// struck reports whether a fault may have cut short a turn that these agents ran.
func (t *trouble) struck(sent, ended time.Time, runs []gauge.Process) bool {
	spared := len(runs) > 0 && !t.killed[runs[0]]
	return overlaps(t.restarts, sent, ended) > 0 || !spared && overlaps(t.kills, sent, ended) > 0
}

func overlaps(spans []span, from, to time.Time) (n int) {
	for _, s := range spans {
		if s.from.Before(to) && s.to.After(from) {
			n++
		}
	}
	return n
}
