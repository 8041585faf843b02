package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"linco-tray/app/dev/bench/gauge"
	"linco-tray/app/dev/bench/script"
)

// chat is one conversation on a service, as the person there sees it.
type chat interface {
	// send sends a turn's text, with a file of this content unless that is empty.
	send(t *turn, text, file string) exchange
	// tell sends a command whose reply does not matter.
	tell(text string)
	// again is how long to wait before repeating what a fault may have undone.
	again() time.Duration
}

// exchange is one message and all that came of it.
type exchange interface {
	ended() bool
	// unheard reports that a broken link may have lost the message.
	unheard() bool
	// repeat has the service deliver the message once more.
	repeat()
	underWay() bool
	stop()
	// request returns the code of the turn's request, once that shows.
	request() string
	press(code string, allow bool)
	// report fills in what the service holds, and returns when the outcome came.
	report(*outcome) time.Time
}

// person sends one chat's turns, each after the last has ended.
type person struct {
	*stage
	chat
	service  string
	perRound int
	dice     *rand.Rand
	turns    []*turn
}

type turn struct {
	script.Task
	exchange
	sent time.Time
	kind string
	want string // in the answer, or the content of the file
}

// getKind is the one kind of turn that no agent takes part in.
const getKind = "/get"

func (t *turn) fileName() string { return fmt.Sprint(t.Number, ".txt") }

func (p *person) chooseProject() {
	p.until("a chat on "+p.service+" has its project", p.send(&turn{Task: script.Task{Number: -1}}, "/cd "+p.project, "").ended)
}

func (p *person) take(number int) {
	t := &turn{Task: script.Task{Number: number}, sent: time.Now()}
	content := fmt.Sprintf("%x", p.dice.Uint64())
	act := func() bool { return false } // what the person does once the turn is under way
	result, file := "", ""
	switch roll := p.dice.IntN(100); {
	case roll < 45:
		t.Act = script.Talk
	case roll < 70:
		t.Act = script.Tools
	case roll < 80:
		allow, way := p.dice.IntN(3) > 0, ways[p.dice.IntN(len(ways))]
		t.Act, t.kind, result = script.Ask, "ask by "+way.name, map[bool]string{true: "allow", false: "deny"}[allow]
		act = func() bool {
			code := t.request()
			if code != "" {
				way.answer(p, t, code, allow)
			}
			return code != ""
		}
	case roll < 86:
		t.Act, act = script.Hold, func() bool {
			underWay := t.underWay()
			if underWay {
				t.stop()
			}
			return underWay
		}
	case roll < 93:
		t.Act, result, file = script.Read, content, content
	default:
		t.kind, t.want = getKind, strings.Repeat(content, 500)
	}

	if t.kind == getKind {
		path := filepath.Join(p.project, t.fileName())
		p.check(os.WriteFile(path, []byte(t.want), 0o600))
		t.exchange = p.send(t, "/get "+path, "")
	} else {
		t.kind, t.want = cmp.Or(t.kind, string(t.Act)), t.Answer(result)
		t.exchange = p.send(t, t.Prompt(), file)
	}
	p.turns = append(p.turns, t)
	if p.dice.IntN(20) == 0 { // the service repeats itself
		p.turns[p.dice.IntN(len(p.turns))].repeat()
	}

	sent, acted := time.Now(), time.Time{}
	p.until(fmt.Sprintf("turn %d (%s on %s) has an outcome: it is lost", number, t.kind, p.service), func() bool {
		switch {
		case t.ended():
			return true
		case time.Since(sent) > p.again() && t.unheard():
			t.repeat()
			sent = time.Now()
		case time.Since(acted) > p.again() && act():
			acted = time.Now()
		}
		return false
	})
}

// ways are those of answering a request. Any may come too late, so only the turn's outcome tells whether it worked.
var ways = []struct {
	name   string
	answer func(p *person, t *turn, code string, allow bool)
}{
	{"button", func(_ *person, t *turn, code string, allow bool) { t.press(code, allow) }},
	{"chat", func(p *person, _ *turn, code string, allow bool) {
		p.tell(map[bool]string{true: "/allow ", false: "/deny "}[allow] + code)
	}},
	{"command line", func(p *person, t *turn, code string, allow bool) {
		p.life.RLock()
		defer p.life.RUnlock()
		_ = p.command(map[bool]string{true: "approve", false: "deny"}[allow], code).Run()
	}},
	{"menu", func(p *person, t *turn, _ string, allow bool) {
		p.life.RLock()
		defer p.life.RUnlock()
		menu, _ := p.desktop.Menu()
		if item, ok := menu.Find(t.Command(), map[bool]string{true: "Approve", false: "Deny"}[allow]); ok {
			_ = p.desktop.ClickID(item.ID)
		}
	}},
}

func (t *turn) outcome(runs []gauge.Process, trouble *trouble) outcome {
	o := outcome{number: t.Number, kind: t.kind, want: t.want, runs: len(runs)}
	ended := t.report(&o)
	o.struck = trouble.struck(t.sent, ended, runs)
	o.breaks = overlaps(trouble.breaks, t.sent, ended)
	return o
}
