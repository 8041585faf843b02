package messenger

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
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
	began   time.Time
	draft   int64
	wake    chan struct{}
	end     context.CancelFunc // the turn has ended
	stopped chan struct{}      // the message is no longer being edited

	// Channel.mu guards the rest.
	running   bool // the agent has the prompt
	status    string
	steps     []string
	text      []byte
	cut       bool // text has lost its start, so it is no longer Markdown
	textEnded bool // a step has followed the text
}

// startProgress is called with mu held.
func (r *reply) startProgress() *progress {
	c := r.c
	ctx, end := context.WithCancel(c.open)
	p := &progress{
		message: message{c: c, to: r.to, priority: forProgress, quiet: true}, began: time.Now(),
		draft: 1 + rand.Int64N(1<<30), wake: make(chan struct{}, 1), end: end, stopped: make(chan struct{}),
	}
	before := r.earlierOutcomes()
	c.spawn(func() {
		defer close(p.stopped)
		awaitAll(before)
		p.follow(ctx, r)
	})
	return p
}

func (p *progress) take(e event.Event) {
	p.status = ""
	switch e := e.(type) {
	case event.Started:
		p.running = true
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

func (p *progress) follow(ctx context.Context, r *reply) {
	c := p.c
	drafter, drafts := c.service.(Drafter)
	drafts = drafts && !p.to.Group()
	var renew <-chan time.Time
	for last := p.began; ; last = time.Now() {
		select {
		case <-ctx.Done():
			return
		case <-p.wake:
		case <-renew:
		}
		c.mu.Lock()
		drafting := drafts && p.running && p.id == ""
		c.mu.Unlock()
		for wait := p.untilDue(last, drafting); wait > 0; wait = p.untilDue(last, drafting) {
			if !Sleep(ctx, wait) {
				return
			}
		}
		var err error
		switch renew = nil; {
		case p.waitsForPerson(r): // the request's message says what the turn is doing
		case drafting:
			renew = time.After(slowest * c.cfg.Second)
			err = c.attempt(ctx, p.to.Place, func(to Place) error { return drafter.Draft(c.ctx, to, p.draft, p.view()) })
			if CauseOf(err) == Refused { // a server that has no drafts
				drafts = false
			}
		default:
			if err = p.edit(ctx, r); refused(err) {
				c.note("cannot show progress", err)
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

func (p *progress) waitsForPerson(r *reply) bool {
	p.c.mu.Lock()
	defer p.c.mu.Unlock()
	return slices.ContainsFunc(r.cards, func(k *card) bool { return k.outcome == "" })
}

// untilDue is how long until the next update. They grow rarer as the turn goes on, and as more threads share the chat:
// services ban a bot that edits every second for long.
func (p *progress) untilDue(last time.Time, drafting bool) time.Duration {
	c := p.c
	c.mu.Lock()
	defer c.mu.Unlock()
	l, second, age := c.lane(p.to.Place), c.cfg.Second, last.Sub(p.began)
	shared := second * time.Duration(c.working(l)) // a second for each thread
	gap := max(2*shared, min(age/10, slowest*second))
	if age == 0 && !p.to.Group() { // the first word comes at once
		gap = 0
	} else if drafting {
		gap = max(shared, min(age/30, slowest*second/4))
	}
	return max(time.Until(last.Add(gap)), time.Until(l.paused))
}

func (p *progress) edit(ctx context.Context, r *reply) error {
	if err := p.c.awaitTurn(ctx, p.to.Place, forProgress); err != nil {
		return err
	}
	known := p.id
	err := p.show(p.view(), [][]Button{{button("Stop", stopButton, r.tag)}})
	if err == nil && p.id != known { // so that the next run can remove it, if this one is killed
		turn, to := r.turn, p.to
		to.Progress = p.id
		turn.Route = to.encode()
		p.c.host.Reroute(turn)
	}
	return err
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
	foot := p.c.withPrefix(b.Text())
	return render.Join(2, p.c.traits.Text.Beside(foot).End(body), foot)
}

// redraw brings back a chat's drafts, which any message of ours removes. The caller holds mu.
func (c *Channel) redraw(in Place) {
	for _, r := range c.replies {
		if r.progress != nil && r.progress.running && r.to.Place == in && !in.Group() {
			nudge.Send(r.progress.wake)
		}
	}
}

// StopDraft takes a press on a draft's stop button.
func (in Inbox) StopDraft(by Place, draft int64) <-chan struct{} {
	c := in.c
	return in.take(by, func() {
		var found *reply
		c.mu.Lock()
		for _, r := range c.replies {
			if r.progress != nil && r.progress.draft == draft && r.to.Chat == by.Chat {
				found = r
			}
		}
		c.mu.Unlock()
		if found != nil {
			c.host.Stop(found.turn.Chat, found.turn.ID)
		}
	})
}
