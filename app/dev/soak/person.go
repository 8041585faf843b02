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
	project  string // their own, since an undo takes back all that changed there
	perRound int
	// schedules says that they only schedule prompts, which another message of theirs might join.
	schedules bool
	dice      *rand.Rand
	turns     []*turn
}

type turn struct {
	script.Task
	exchange
	sent time.Time
	kind string
	want string // in the answer, or the content of the file
	// kept and gone are files that must and must not exist in the end, if it completes.
	kept, gone string
}

// The kinds of turn that are commands.
const (
	getKind      = "/get"
	undoKind     = "/undo"
	steerKind    = "/steer"
	scheduleKind = "/schedule"
)

func (t *turn) fileName() string { return fmt.Sprint(t.Number, ".txt") }

// follower is a second message that belongs to a turn. A fault that struck that may also have spoilt this one.
func (t *turn) follower(kind, want string) *turn {
	return &turn{Task: script.Task{Number: -2 - t.Number, Act: script.Talk}, sent: t.sent, kind: kind, want: want}
}

func (p *person) chooseProject() {
	p.check(os.Mkdir(p.project, 0o700))
	p.until("a chat on "+p.service+" has its project", p.send(&turn{Task: script.Task{Number: -1}}, "/cd "+p.project, "").ended)
}

func (p *person) take(number int) {
	t := &turn{Task: script.Task{Number: number, Act: script.Talk}, sent: time.Now()}
	content := fmt.Sprintf("%x", p.dice.Uint64())
	switch roll := p.dice.IntN(100); {
	case p.schedules:
		t.kind, t.want = scheduleKind, "Scheduled."
		p.begin(t, "/schedule in 1s "+t.Prompt(), "")
	case roll < 38:
		p.prompt(t, script.Talk, "", "")
	case roll < 60:
		p.prompt(t, script.Tools, "", "")
	case roll < 65:
		p.steer(t)
	case roll < 70:
		p.write(t)
	case roll < 80:
		p.approve(t)
	case roll < 86:
		p.prompt(t, script.Hold, "", "")
		p.await(t, t.ended, func() bool {
			underWay := t.underWay()
			if underWay {
				t.stop()
			}
			return underWay
		})
	case roll < 93:
		p.prompt(t, script.Read, content, content)
	default:
		t.kind, t.want = getKind, strings.Repeat(content, 500)
		path := filepath.Join(p.project, t.fileName())
		p.check(os.WriteFile(path, []byte(t.want), 0o600))
		p.begin(t, "/get "+path, "")
	}
	p.await(t, t.ended, nil)
}

func (p *person) prompt(t *turn, act script.Act, result, file string) {
	t.Act, t.kind, t.want = act, cmp.Or(t.kind, string(act)), t.Answer(result)
	p.begin(t, t.Prompt(), file)
}

func (p *person) begin(t *turn, text, file string) {
	t.exchange = p.send(t, text, file)
	p.turns = append(p.turns, t)
	if p.dice.IntN(20) == 0 { // the service repeats itself
		p.turns[p.dice.IntN(len(p.turns))].repeat()
	}
}

// await waits for a turn to get somewhere. act, which may be nil, is what the person does meanwhile once they can.
func (p *person) await(t *turn, met, act func() bool) {
	sent, acted := time.Now(), time.Time{}
	p.until(fmt.Sprintf("turn %d (%s on %s) has an outcome: it is lost", t.Number, t.kind, p.service), func() bool {
		switch {
		case met():
			return true
		case time.Since(sent) > p.again() && t.unheard():
			t.repeat()
			sent = time.Now()
		case act != nil && time.Since(acted) > p.again() && act():
			acted = time.Now()
		}
		return false
	})
}

func (p *person) approve(t *turn) {
	allow, way := p.dice.IntN(3) > 0, ways[p.dice.IntN(len(ways))]
	t.kind = "ask by " + way.name
	p.prompt(t, script.Ask, map[bool]string{true: "allow", false: "deny"}[allow], "")
	p.await(t, t.ended, func() bool {
		code := t.request()
		if code != "" {
			way.answer(p, t, code, allow)
		}
		return code != ""
	})
}

// steer adds a message to a running turn, whose answer then names it. If a fault ends that turn first, it runs alone.
func (p *person) steer(t *turn) {
	joining := t.follower(steerKind, "")
	p.prompt(t, script.Steer, fmt.Sprint(joining.Number), "")
	p.await(t, func() bool { return t.ended() || t.underWay() }, nil)
	p.begin(joining, "/steer "+joining.Prompt(), "")
	p.await(joining, joining.ended, nil)
}

// write has the agent make a file, and undoes half of those. An undo that ran twice would take an earlier one too.
func (p *person) write(t *turn) {
	undoes, path := p.dice.IntN(2) == 0, filepath.Join(p.project, t.File())
	p.prompt(t, script.Write, "", "")
	p.await(t, t.ended, nil)
	var o outcome
	if t.report(&o); !undoes || o.ends[0].reason != "completed" {
		t.kept = path
		return
	}
	undo := t.follower(undoKind, t.File())
	undo.gone = path
	p.begin(undo, "/undo", "")
	p.await(undo, undo.ended, nil)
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
	_, keptErr := os.Stat(cmp.Or(t.kept, "/"))
	_, goneErr := os.Stat(t.gone)
	o.wrongFiles = keptErr != nil || goneErr == nil
	if t.kind == scheduleKind {
		ended = ended.Add(rest) // by when its prompt has run
	}
	o.struck = trouble.struck(t.sent, ended, runs)
	o.breaks = overlaps(trouble.breaks, t.sent, ended)
	return o
}
