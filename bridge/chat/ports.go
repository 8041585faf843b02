package chat

import (
	"context"
	"errors"
	"slices"
	"sync"

	"linco-tray/bridge/channel"
)

// ErrUnreachable says that a saved route leads nowhere at present.
var ErrUnreachable = errors.New("the chat was removed, its account is not running, or its person is not paired")

// ports are the running channels. A chat knows its channel only by id, because a reload replaces the channel.
type ports struct {
	hub     *Hub
	mu      sync.Mutex
	running []*port
}

// Attach runs a channel, after handing it what an earlier run still owes it.
// The returned function ends the channel's turns and then the channel.
func (ps *ports) Attach(ch channel.Channel) (detach func()) {
	p := &port{hub: ps.hub, channel: ch, info: ch.Info(), ran: make(chan struct{})}
	p.ctx, p.stopTurns = context.WithCancelCause(ps.hub.ctx)
	run, stopRun := context.WithCancelCause(context.Background())
	p.stopRun = stopRun
	p.SetLink(channel.Connecting, "")

	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p.ctx.Err() != nil {
		return func() { stopRun(errShutdown) }
	}
	owed := ps.hub.journal.Owed(p.info.ID) // before a posted message can join them
	ps.running = append(ps.running, p)
	ps.hub.Changed()
	go func() {
		defer close(p.ran)
		p.sendOwed(owed)
		if err := ch.Run(run, p); err != nil && run.Err() == nil {
			p.SetLink(channel.Rejected, err.Error())
		}
	}()
	return func() { p.detach(channel.ErrReload) }
}

func (ps *ports) attached() []*port {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return slices.Clone(ps.running)
}

func (ps *ports) remove(p *port) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.running = slices.DeleteFunc(ps.running, func(other *port) bool { return other == p })
	ps.hub.Changed()
}

// port returns the running channel with this id, or nil.
func (ps *ports) port(id string) *port {
	for _, p := range slices.Backward(ps.attached()) {
		if p.info.ID == id {
			return p
		}
	}
	return nil
}

// Retry makes a link that is down try again now. It reads as connecting until that try has ended.
func (ps *ports) Retry(link string) {
	p := ps.port(link)
	if p == nil {
		return
	}
	state := p.link.Load().State
	if retrier, ok := p.channel.(channel.Retrier); ok && (state == channel.Rejected || state == channel.Offline) {
		p.SetLink(channel.Connecting, "")
		retrier.Retry()
	}
}

// Reachable reports whether a chat, and the route to it that to gives, can be used now.
func (ps *ports) Reachable(channelID string, to channel.Turn) bool {
	p := ps.port(channelID)
	return p != nil && p.allows(to)
}

// Posted is a message that no channel sent, such as a schedule's.
type Posted struct {
	Text string
	Dir  string // if set, it runs only while the chat works in this folder or below it
	Note string // goes under its outcome, to say where it came from
}

// Post takes such a message the same way as any other. to gives the chat, the route to it and an id, under which
// the message runs only once.
func (ps *ports) Post(channelID string, to channel.Turn, m Posted) error {
	p := ps.port(channelID)
	if p == nil || !p.allows(to) {
		return ErrUnreachable
	}
	to.Unprompted = true
	p.receive(channel.Message{Turn: to, Text: m.Text}, m)
	return nil
}

// TellIn gives news to a chat that need not have had a message in this run.
func (ps *ports) TellIn(channelID string, to channel.Turn, text string) {
	if c := ps.reach(channelID, to); c != nil {
		c.Tell(text)
	}
}

// reach loads a chat and gives it a route, or returns nil.
func (ps *ports) reach(channelID string, to channel.Turn) *Chat {
	c, err := ps.hub.chat(to.Chat)
	if ps.hub.warn("cannot reach a chat", err); c != nil {
		c.outbox.suggestRoute(channelID, to)
	}
	return c
}
