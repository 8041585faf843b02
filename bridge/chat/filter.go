package chat

import (
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// filtered puts in front of a reply what keeps secrets from a remote chat. c is nil if the chat is not in memory.
func (p *port) filtered(to channel.Address, c *Chat, reply channel.Reply) channel.Reply {
	if p.info.Local {
		return reply
	}
	if filter := p.hub.deps.Filter; filter != nil && c != nil {
		reply = filter(to, c.Saved().Workspace, reply)
	} else if filter != nil {
		reply = filter(to, peek(p.hub.chatDir(to)).workspace, reply)
	}
	return remoteReply{reply}
}

// hide returns an outcome as the chat would get it, for a text that leaves by another way than a reply.
func (p *port) hide(to channel.Address, c *Chat, end event.End) event.End {
	var shown keptOutcome
	p.filtered(to, c, &shown).Send(end)
	return shown.end
}

// keptOutcome is a reply that only keeps its outcome.
type keptOutcome struct{ end event.End }

func (k *keptOutcome) Send(e event.Event) { k.end, _ = e.(event.End) }

// filteredError is an error with the text that hide has made of its own.
type filteredError struct {
	cause error
	text  string
}

func (e filteredError) Error() string { return e.text }
func (e filteredError) Unwrap() error { return e.cause }

// remoteReply keeps from a remote chat the parts of a request that only this computer may see.
type remoteReply struct{ next channel.Reply }

func (r remoteReply) Send(e event.Event) {
	switch shown := e.(type) {
	case event.Asked:
		e = event.Asked{Request: shown.Request.ForRemote()}
	case event.Settled:
		e = event.Settled{Request: shown.Request.ForRemote(), Answer: shown.Answer}
	}
	r.next.Send(e)
}
