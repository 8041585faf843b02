package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"linco-tray/app/bench/gauge"
	"linco-tray/app/bench/script"
	"linco-tray/app/testkit/platform"
)

// person sends one chat's turns, each after the last has ended.
type person struct {
	*stage
	chat  string
	dice  *rand.Rand
	turns []*turn
}

type turn struct {
	script.Task
	*platform.Turn
	kind string
	want string // in the answer, or the content of the file
}

// getKind is the one kind of turn that no agent takes part in.
const getKind = "/get"

// again is how long a person waits before repeating what a broken link may have lost.
const again = time.Second

func (p *person) take(number int) {
	t := &turn{Task: script.Task{Number: number}}
	content := fmt.Sprintf("%x", p.dice.Uint64())
	var files []platform.File
	var act func() // what the person does once the turn is under way
	var cue string // the frame that shows that it is
	result := ""
	switch roll := p.dice.IntN(100); {
	case roll < 45:
		t.Act = script.Talk
	case roll < 70:
		t.Act = script.Tools
	case roll < 80:
		allow, way := p.dice.IntN(3) > 0, ways[p.dice.IntN(len(ways))]
		t.Act, t.kind, result = script.Ask, "ask by "+way.name, map[bool]string{true: "allow", false: "deny"}[allow]
		cue, act = "permission_request", func() { way.answer(p, t, t.Frames(cue)[0].Str("requestId"), allow) }
	case roll < 86:
		t.Act, cue, act = script.Hold, "stream_chunk", func() { t.Stop() }
	case roll < 93:
		t.Act, result, files = script.Read, content, []platform.File{{Name: script.Attachment, MIME: "text/plain", Data: []byte(content)}}
	default:
		t.kind, t.want = getKind, strings.Repeat(content, 500)
	}

	if t.kind == getKind {
		path := filepath.Join(p.project, fmt.Sprint(number, ".txt"))
		p.check(os.WriteFile(path, []byte(t.want), 0o600))
		t.Turn = p.server.Command(p.chat, "/get "+path)
	} else {
		t.kind, t.want = cmp.Or(t.kind, string(t.Act)), t.Answer(result)
		t.Turn = p.server.Say(p.chat, t.Prompt(), files...)
	}
	p.turns = append(p.turns, t)
	if p.dice.IntN(20) == 0 { // the platform repeats itself
		p.turns[p.dice.IntN(len(p.turns))].Resend()
	}

	sent, acted := time.Now(), time.Time{}
	p.until(fmt.Sprintf("turn %d (%s in %s) has an outcome: it is lost", number, t.kind, p.chat), func() bool {
		switch {
		case len(t.Frames("turn_end")) > 0:
			return true
		case time.Since(sent) > again && len(t.Frames()) == 0:
			t.Resend()
			sent = time.Now()
		case time.Since(acted) > again && act != nil && len(t.Frames(cue)) > 0:
			act()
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
	{"button", func(p *person, _ *turn, code string, allow bool) { p.server.Answer(p.chat, code, allow) }},
	{"chat", func(p *person, _ *turn, code string, allow bool) {
		p.server.Command(p.chat, map[bool]string{true: "/allow ", false: "/deny "}[allow]+code).Expire()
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
	ends := t.Frames("turn_end")
	for _, end := range ends {
		o.ends = append(o.ends, ending{end.Str("reason"), end.Str("text")})
	}
	o.struck = trouble.struck(t.Sent, ends[0].At, runs)
	if t.Done() {
		reply := t.Wait()
		if o.stored = reply.Text; reply.File != nil {
			o.stored = string(reply.File.Data)
		}
	}
	for _, step := range t.Steps() {
		if step.Status == "success" {
			o.steps++
		}
	}
	return o
}
