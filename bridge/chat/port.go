package chat

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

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
	receiving sync.RWMutex // read-held by Receive, so that no turn is added once detach waits
	turns     sync.WaitGroup
	stopRun   context.CancelCauseFunc
	ran       chan struct{}
}

// Attach runs a channel, after handing it the outcomes that an earlier run still owes it.
// The returned function ends the channel's turns and then the channel.
func (h *Hub) Attach(ch channel.Channel) (detach func()) {
	p := &port{hub: h, channel: ch, info: ch.Info(), ran: make(chan struct{})}
	p.ctx, p.stopTurns = context.WithCancelCause(h.ctx)
	run, stopRun := context.WithCancelCause(context.Background())
	p.stopRun = stopRun
	p.SetLink(channel.Connecting, "")

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return func() { stopRun(errShutdown) }
	}
	h.ports = append(h.ports, p)
	h.Changed()
	go func() {
		defer close(p.ran)
		p.payOwed()
		if err := ch.Run(run, p); err != nil && run.Err() == nil {
			p.SetLink(channel.Rejected, err.Error())
		}
	}()
	return func() { p.detach(channel.ErrReload) }
}

// port returns the running channel with this id, or nil.
func (h *Hub) port(id string) *port {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.ports, func(p *port) bool { return p.info.ID == id }); i >= 0 {
		return h.ports[i]
	}
	return nil
}

// Retry makes a link that is down try again now. It reads as connecting until that try has ended.
func (h *Hub) Retry(link string) {
	p := h.port(link)
	if p == nil {
		return
	}
	state := p.link.Load().State
	if retrier, ok := p.channel.(channel.Retrier); ok && (state == channel.Rejected || state == channel.Offline) {
		p.SetLink(channel.Connecting, "")
		retrier.Retry()
	}
}

func (p *port) payOwed() {
	for _, owed := range p.hub.journal.Owed(p.info.ID) {
		turn, end := *owed.Turn, event.End{Reason: event.Failed, Text: cutShort, Error: cutShort}
		if owed.End != nil {
			end = *owed.End
		}
		turn.Late = true
		p.channel.Open(turn).Send(end)
	}
}

func (p *port) detach(cause error) {
	p.receiving.Lock()
	p.stopTurns(cause)
	p.receiving.Unlock()
	p.turns.Wait()
	var wg sync.WaitGroup
	for _, c := range p.hub.loaded() {
		if c.via() == p {
			wg.Go(func() { c.endAgent(cause) })
		}
	}
	wg.Wait()
	p.stopRun(cause)
	<-p.ran

	p.hub.mu.Lock()
	defer p.hub.mu.Unlock()
	p.hub.ports = slices.DeleteFunc(p.hub.ports, func(other *port) bool { return other == p })
	p.hub.Changed()
}

// Receive implements channel.Host.
func (p *port) Receive(m channel.Message) {
	p.receiving.RLock()
	defer p.receiving.RUnlock()
	if m.ID == "" {
		m.ID = uuid.NewString()
	}
	c, refusal := p.hub.chat(m.Chat)
	var job Job
	if refusal == nil {
		job, m.Command = c.jobFor(m)
	}
	err := p.hub.journal.Begin(p.info.ID, m.Turn)
	if errors.Is(err, journal.ErrRepeat) {
		files.Discard(m.Files)
		return
	}
	// An unrecorded prompt could run twice after a crash. Commands still work, so that a person can stop or deny.
	if err != nil && !m.Command {
		refusal = fmt.Errorf("The computer could not record this message, so it did not run: %w. Free some disk space there, then send it again.", err)
	}
	t := newTurn(p, c, m, job)
	switch {
	case refusal != nil:
		t.end("", refusal)
	case p.ctx.Err() != nil:
		t.end("", context.Cause(p.ctx))
	default:
		p.turns.Add(1)
		t.awaited = true
		c.accept(t, m.Profiles)
	}
}

// Reroute implements channel.Host.
func (p *port) Reroute(turn channel.Turn) {
	if err := p.hub.journal.Reroute(p.info.ID, turn); err != nil {
		p.hub.deps.Log.Warn("cannot record a route", "error", err)
	}
}

// Delivered implements channel.Host.
func (p *port) Delivered(turn channel.Turn) {
	if err := p.hub.journal.Delivered(p.info.ID, turn.ID); err != nil {
		p.hub.deps.Log.Warn("cannot record a delivery", "error", err)
	}
}

// Stop implements channel.Host.
func (p *port) Stop(addr channel.Address, turn string) {
	c := p.hub.find(addr.ID())
	switch {
	case c == nil:
	case turn == "":
		c.Stop()
	default:
		c.stopTurns(errStopped, func(t *Turn) bool { return t.id == turn })
	}
}

// Answer implements channel.Host.
func (p *port) Answer(addr channel.Address, id string, kind approval.Kind, a approval.Answer) error {
	a.Origin = p.origin()
	r, err := p.request(addr.ID(), id, kind)
	if err != nil {
		return err
	}
	return p.hub.broker.Answer(r.ID, a)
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
