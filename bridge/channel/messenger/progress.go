package messenger

import (
	"cmp"
	"context"
	"strings"
	"time"

	"linco-tray/bridge/event"
	"linco-tray/bridge/nudge"
	"linco-tray/bridge/render"
)

const (
	// maxSteps is how many of the latest tool steps are shown.
	maxSteps = 5
	// slowest is the most seconds between two updates of a lone turn. A draft must be renewed that often.
	slowest = 20
)

// progress follows a running turn, in a draft or else in a message that is edited. It shows the latest steps, and the
// end of the latest text. It is the first thing to be dropped: no update is repeated, and none delays anything else.
type progress struct {
	message
	reply   *reply
	began   time.Time
	wake    chan struct{}
	end     context.CancelFunc // the turn has ended
	stopped chan struct{}      // the message is no longer being edited

	// reply.mu guards the rest.
	prompted  bool // the agent has the prompt
	status    string
	steps     []string
	text      []byte
	cut       bool // text has lost its start, so it is no longer Markdown
	textEnded bool // a step has followed the text
}

func (r *reply) startProgress() *progress {
	ctx, end := context.WithCancel(r.running)
	p := &progress{
		message: message{sender: r.replies.sender, to: r.to, priority: forProgress, quiet: true}, began: time.Now(),
		reply: r, wake: make(chan struct{}, 1), end: end, stopped: make(chan struct{}),
	}
	awaitEarlier := r.earlierOutcomes()
	r.spawn(func() {
		defer close(p.stopped)
		awaitEarlier()
		p.follow(ctx)
	})
	return p
}

func (p *progress) take(e event.Event) {
	p.status = ""
	switch e := e.(type) {
	case event.Started:
		p.prompted = true
	case event.Text:
		if p.textEnded {
			p.text, p.cut, p.textEnded = p.text[:0], false, false
		}
		if p.text = append(p.text, e.Delta...); len(p.text) > render.MaxMarkdown {
			p.text, p.cut = append(p.text[:0], render.Tail(string(p.text), render.MaxMarkdown/4)...), true
		}
	case event.ToolCall:
		p.steps = append(p.steps[max(0, len(p.steps)+1-maxSteps):], render.Step(e))
		p.textEnded = true
	case event.Notice:
		p.status = render.Shorten(render.Plain(e.Text), 200)
	case event.Compaction:
		if e.Phase == event.CompactionStarted {
			p.status = "Compacting the conversation…"
		}
	}
	nudge.Send(p.wake)
}

func (p *progress) follow(ctx context.Context) {
	r := p.reply
	drafter, drafts := r.service.(Drafter)
	if drafts = drafts && !p.to.Group(); drafts { // any message of ours removes a draft
		defer r.chat.history.watch(p.to.Thread, p.wake)()
	}
	var renew <-chan time.Time
	for last := p.began; ; last = time.Now() {
		select {
		case <-ctx.Done():
			return
		case <-p.wake:
		case <-renew:
		}
		r.mu.Lock()
		drafting := drafts && p.prompted && p.id == ""
		r.mu.Unlock()
		for wait := p.untilDue(last, drafting); wait > 0; wait = p.untilDue(last, drafting) {
			if !Sleep(ctx, wait) {
				return
			}
		}
		var err error
		switch renew = nil; {
		case r.waitsForPerson(): // the request's message says what the turn is doing
		case drafting:
			renew = time.After(slowest * r.cfg.Second)
			err = p.sender.attempt(ctx, p.to.Place, func(to Place) error { return drafter.Draft(r.ctx, to, r.draft, p.view()) })
			if CauseOf(err) == Refused { // a server that has no drafts
				drafts = false
			}
		default:
			if err = p.edit(ctx); refused(err) {
				r.note("cannot show progress", err)
				return
			}
		}
		if CauseOf(err) == Overheard || CauseOf(err) == Rejected {
			return
		} else if err != nil {
			nudge.Send(p.wake)
		}
	}
}

// untilDue is how long until the next update. They grow rarer as the turn goes on, and as more threads share the chat:
// services ban a bot that edits every second for long.
func (p *progress) untilDue(last time.Time, drafting bool) time.Duration {
	threads, paused := p.reply.chat.lane.load()
	second, age := p.reply.cfg.Second, last.Sub(p.began)
	shared := second * time.Duration(threads) // a second for each thread
	gap := max(2*shared, min(age/10, slowest*second))
	if age == 0 && !p.to.Group() { // the first word comes at once
		gap = 0
	} else if drafting {
		gap = max(shared, min(age/30, slowest*second/4))
	}
	return max(time.Until(last.Add(gap)), time.Until(paused))
}

func (p *progress) edit(ctx context.Context) error {
	r := p.reply
	if err := r.chat.lane.awaitTurn(ctx, forProgress); err != nil {
		return err
	}
	known := p.id
	err := p.show(p.view(), [][]Button{{button("Stop", stopButton, r.tag)}})
	if err == nil && p.id != known { // so that the next run can remove it, if this one is killed
		r.saveRoute(nil)
	}
	return err
}

func (p *progress) view() render.Text {
	p.reply.mu.Lock()
	text, cut, steps, status := string(p.text), p.cut, strings.Join(p.steps, "\n"), cmp.Or(p.status, "Working…")
	p.reply.mu.Unlock()

	body := render.Literal(text)
	if !cut {
		body = render.Markdown(text)
	}
	var b render.Builder
	b.Block(steps, "")
	b.Gap(2)
	b.Styled(render.Italic, func() { b.Write(status) })
	foot := p.reply.syntax.withPrefix(b.Text())
	return render.Join(2, p.reply.traits.Text.Beside(foot).End(body), foot)
}
