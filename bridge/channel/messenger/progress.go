package messenger

import (
	"cmp"
	"strings"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/nudge"
	"linco-tray/bridge/render"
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
	l := c.lane(r.to.Place)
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
		if p.text = append(p.text, e.Delta...); len(p.text) > render.MaxMarkdown {
			p.text, p.cut = append(p.text[:0], p.text[len(p.text)-render.MaxMarkdown/4:]...), true
		}
	case event.ToolCall:
		step := strings.Join(strings.Fields(render.Head(e.Name+" "+e.Input, 400)), " ")
		p.steps = append(p.steps[max(0, len(p.steps)+1-maxSteps):], render.Shorten(approval.Visible(step), 80))
		p.outdone = true
	case event.Notice:
		p.status = render.Shorten(e.Text, 200)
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
		known := p.id
		if err := p.show(p.view(), [][]Button{{button("Stop", stopButton, r.tag)}}); err != nil {
			p.c.note("cannot show progress", err)
			return
		}
		if p.id != known { // so that the next run can remove it, if this one is killed
			turn, to := r.turn, r.to
			to.Progress = p.id
			turn.Route = to.encode()
			p.c.host.Reroute(turn)
		}
	}
}

func (p *progress) view() render.Text {
	p.c.mu.Lock()
	text, cut, steps, status := string(p.text), p.cut, strings.Join(p.steps, "\n"), cmp.Or(p.status, "Working…")
	p.c.mu.Unlock()

	body := render.Literal(text)
	if !cut {
		body = render.Markdown(text)
	}
	var b render.Builder
	b.Block(steps, "")
	b.Gap(2)
	b.Styled(render.Italic, func() { b.Write(status) })
	foot := b.Text()
	return render.Join(2, p.c.traits.Text.Beside(foot).End(body), foot)
}
