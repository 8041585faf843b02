package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/files"
	"linco-tray/bridge/journal"
	"linco-tray/bridge/status"
)

const cutShort = "linco-tray stopped before it had finished with this message. " +
	"Part of the work may have been done: check, then send it again."

// port is one running channel, and the hub as that channel sees it.
type port struct {
	hub     *Hub
	channel channel.Channel
	info    channel.Info
	link    atomic.Pointer[status.Link]

	// ctx is the parent of the channel's turns. It ends before the channel does, so that their outcomes can be sent.
	ctx       context.Context
	stopTurns context.CancelCauseFunc
	admitting sync.Mutex // keeps a turn from being added once detach waits for them
	turns     sync.WaitGroup
	stopRun   context.CancelCauseFunc
	ran       chan struct{}
}

// open begins a reply. Every event that reaches a channel goes through one.
func (p *port) open(turn channel.Turn, c *Chat) channel.Reply {
	if !p.canSend(turn) {
		return discard{}
	}
	return p.filtered(turn.Chat, c, p.channel.Open(turn))
}

func (p *port) allows(to channel.Turn) bool {
	guard, ok := p.channel.(channel.Guard)
	return p.ctx.Err() == nil && (!ok || guard.Allows(to))
}

func (p *port) canSend(turn channel.Turn) bool { return !turn.Unprompted || p.info.Push }

// showsAll reports whether the channel keeps each request in view, also one that comes between two messages.
func (p *port) showsAll() bool { return p.info.Buttons && p.info.Push }

// sendOwed sends the outcomes that never provably arrived, and the news that came while the channel was away.
func (p *port) sendOwed(entries []journal.Entry) {
	for _, owed := range entries {
		turn, end := *owed.Turn, event.End{Reason: event.Failed, Text: cutShort, Error: cutShort}
		if owed.End != nil {
			end = *owed.End
		}
		turn.Late = true
		c := p.hub.reach(p.info.ID, turn)
		p.open(turn, c).Send(end)
		p.holdIfUnsent(turn, c, end)
	}
	for _, c := range p.hub.loaded() {
		if p.info.Push && c.outbox.port() == p {
			c.Tell(c.outbox.takeNews(time.Now()))
		}
	}
}

// holdIfUnsent keeps an outcome that the channel could not send, for the chat's next reply.
func (p *port) holdIfUnsent(turn channel.Turn, c *Chat, end event.End) {
	if c != nil && !p.canSend(turn) {
		c.outbox.hold("Between messages:\n\n" + excerpt(end.Text))
		p.Delivered(turn)
	}
}

func (p *port) detach(cause error) {
	p.admitting.Lock()
	p.stopTurns(cause)
	p.admitting.Unlock()
	p.turns.Wait()
	p.hub.endAgents(cause, func(c *Chat) bool { return c.outbox.port() == p })
	p.hub.remove(p)
	p.stopRun(cause)
	<-p.ran
}

// admit counts one more turn for detach to wait for, unless it has begun.
func (p *port) admit() (done func(), err error) {
	p.admitting.Lock()
	defer p.admitting.Unlock()
	if p.ctx.Err() != nil {
		return func() {}, context.Cause(p.ctx)
	}
	p.turns.Add(1)
	return p.turns.Done, nil
}

// Receive implements channel.Host.
func (p *port) Receive(m channel.Message) { p.receive(m, Posted{}) }

func (p *port) receive(m channel.Message, posted Posted) {
	done, ending := p.admit()
	if m.ID == "" {
		m.ID = uuid.NewString()
	}
	c, refusal := p.hub.chat(m.Chat)
	var job Job
	var about string
	if c != nil {
		job = c.jobFor(m, p.info.Push && !m.Unprompted)
		if replies := p.hub.deps.Replies; m.RepliesTo != "" && job.Prompt != nil && replies != nil {
			job, about = replies(m.RepliesTo, *job.Prompt), m.RepliesTo
		}
		m.Command = job.Prompt == nil
	}
	err := p.hub.journal.Begin(p.info.ID, m.Turn)
	if errors.Is(err, journal.ErrRepeat) {
		files.Discard(m.Files)
		done()
		return
	}
	// An unrecorded prompt could run twice after a crash. Commands still work, so that a person can stop or deny.
	if err != nil && !m.Command {
		refusal = fmt.Errorf("The computer could not record this message, so it did not run: %w. Free some disk space there, then send it again.", err)
	}
	t := newTurn(p, c, m.Turn)
	t.job, t.input.files, t.meantFor, t.done = job, m.Files, posted.Dir, done
	t.about = about // so that a reply to the outcome goes the same way
	t.Note(posted.Note)
	if err := cmp.Or(refusal, ending); err != nil {
		t.end("", err)
		return
	}
	c.accept(t, m.Profiles)
}

// Reroute implements channel.Host.
func (p *port) Reroute(turn channel.Turn) {
	p.hub.warn("cannot record a route", p.hub.journal.Reroute(p.info.ID, turn))
}

// Delivered implements channel.Host.
func (p *port) Delivered(turn channel.Turn) {
	p.hub.warn("cannot record a delivery", p.hub.journal.Delivered(p.info.ID, turn.ID))
}

// Stop implements channel.Host.
func (p *port) Stop(addr channel.Address, turn string) {
	c := p.hub.find(addr.ID())
	switch {
	case c == nil:
	case turn == "":
		c.Stop()
	default:
		c.stop(func(t *Turn) bool { return t.address.ID == turn })
	}
}

// Answer implements channel.Host.
func (p *port) Answer(addr channel.Address, id string, kind approval.Kind, a approval.Answer) error {
	a.Origin = p.origin()
	r, err := p.request(addr.ID(), id, kind)
	if err == nil {
		err = p.hub.broker.Answer(r.ID, a)
	}
	if err == nil {
		return nil
	}
	// The channel shows the error, which may quote requests.
	return filteredError{err, p.hide(addr, p.hub.find(addr.ID()), event.End{Text: err.Error()}).Text}
}

func (p *port) origin() approval.Origin {
	return approval.Origin{Local: p.info.Local, Via: p.info.Name}
}

// Spool implements channel.Host.
func (p *port) Spool() (*os.File, error) {
	if err := os.MkdirAll(p.hub.spoolDir(), 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(p.hub.spoolDir(), "")
}

// Limits implements channel.Host.
func (p *port) Limits() channel.Limits { return p.hub.config.Load().Attachments }

// SetLink implements channel.Host.
func (p *port) SetLink(state channel.LinkState, detail string) {
	link := status.Link{ID: p.info.ID, Label: p.info.Label, Local: p.info.Local, State: state, Detail: detail}
	if old := p.link.Swap(&link); old != nil && *old != link {
		p.hub.Changed()
	}
}
