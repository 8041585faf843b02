package telegram

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/nudge"
)

// maxSteps is how many of the latest tool steps are shown.
const maxSteps = 5

// progress is the message that follows a running turn. It shows the latest steps, and the end of the latest text.
type progress struct {
	message
	began         time.Time
	wake          chan struct{}
	over, stopped chan struct{} // the turn has ended; the message is no longer being edited

	// Channel.mu guards the rest.
	status  string
	steps   []string
	text    []byte
	cut     bool // text has lost its start, so it is no longer Markdown
	outdone bool // a step has followed the text
}

// startProgress is called with mu held.
func (r *reply) startProgress() *progress {
	c := r.c
	p := &progress{
		message: message{c: c, to: r.to, quiet: true}, began: time.Now(),
		wake: make(chan struct{}, 1), over: make(chan struct{}), stopped: make(chan struct{}),
	}
	l := c.lane(r.to.Chat)
	before := l.last
	c.spawn(func() {
		defer close(p.stopped)
		<-before
		p.follow(l, r)
	})
	return p
}

func (p *progress) take(e event.Event) {
	p.status = ""
	switch e := e.(type) {
	case event.Text:
		if p.outdone {
			p.text, p.cut, p.outdone = p.text[:0], false, false
		}
		if p.text = append(p.text, e.Delta...); len(p.text) > maxSource {
			p.text, p.cut = append(p.text[:0], p.text[len(p.text)-maxText:]...), true
		}
	case event.ToolCall:
		step := strings.Join(strings.Fields(clip(e.Name+" "+e.Input, 400)), " ")
		p.steps = append(p.steps[max(0, len(p.steps)+1-maxSteps):], shorten(approval.Visible(step), 80))
		p.outdone = true
	case event.Notice:
		p.status = shorten(e.Text, 200)
	case event.Compaction:
		if e.Phase == event.CompactionStarted {
			p.status = "Compacting the conversation…"
		}
	}
	nudge.Send(p.wake)
}

func (p *progress) follow(l *lane, r *reply) {
	for {
		wake, spare := p.wake, (<-chan time.Time)(nil)
		for {
			select {
			case <-p.over:
				return
			case <-p.c.closing:
				return
			case <-wake:
			case <-spare:
			}
			wait := l.untilSpare()
			if wait <= 0 {
				break
			}
			wake, spare = nil, time.After(wait)
		}
		view, known := p.view(), p.id
		view.buttons = [][]key{{button("Stop", stopButton, r.tag)}}
		if err := p.show(view); err != nil {
			p.c.note("cannot show progress", err)
			return
		}
		if p.id != known { // so that the next run can remove it, if this one is killed
			turn, to := r.turn, r.to
			to.Progress = p.id
			turn.Route, _ = json.Marshal(to)
			p.c.host.Reroute(turn)
		}
	}
}

func (p *progress) view() page {
	p.c.mu.Lock()
	text, cut, steps, status := string(p.text), p.cut, strings.Join(p.steps, "\n"), p.status
	p.c.mu.Unlock()

	var body, d document
	if cut {
		body.write(strings.ToValidUTF8(text, ""))
	} else {
		body = render(text)
	}
	const room = maxText - 1500 // the steps and the status fit in the rest
	d.add(body.tail(room))
	if steps != "" {
		d.gap(2)
		d.block(steps, "")
	}
	if status == "" {
		status = "Working…"
	}
	d.gap(2)
	d.styled(italic, func() { d.write(status) })
	return d.page(0, len(d.units))
}

// shorten keeps at most n characters of a text, and marks a cut.
func shorten(text string, n int) string {
	if fmt.Sprintf("%.*s", n, text) == text {
		return text
	}
	return fmt.Sprintf("%.*s…", n-1, text)
}
