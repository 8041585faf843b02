// Package messenger is the channel for a bot in a chat app. It holds all that such apps share, and an adapter adds a
// Service. Only paired people are heard, and nothing is sent where anyone else could read it.
//
// What arrives goes from the Inbox to prompts or presses. What leaves goes from replies and cards through the sender.
// Each reply and each card has a goroutine of its own for as long as it has something to show. Each part guards its own
// state, and holds no lock across a call to the service.
package messenger

import (
	"context"
	"log/slog"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/safefile"
)

// Channel implements channel.Channel.
type Channel struct {
	*bot
	link    *link
	sender  *sender
	invites *invites
	replies *replies
	prompts *prompts
	presses *presses
	cursor  *cursor // made for the first Feed
}

// New returns a channel that is not yet connected, for a login that Read accepts.
func (k Kind) New(cfg Config, log *slog.Logger) *Channel {
	b := newBot(k, cfg, log)
	c := &Channel{bot: b, link: &link{bot: b, again: make(chan struct{}, 1), troubles: map[*chat]*trouble{}}, invites: &invites{bot: b}}
	c.sender = &sender{bot: b, link: c.link, chats: map[string]*chat{}}
	c.replies = newReplies(c.sender)
	c.prompts = newPrompts(c.replies)
	c.presses = &presses{b, c.replies, c.prompts}
	return c
}

// Info implements channel.Channel.
func (c *Channel) Info() channel.Info {
	return channel.Info{
		ID: c.kind.Name + "/" + c.botID, Name: c.kind.Name, Label: c.cfg.Account + " on " + c.kind.Label,
		Buttons: true, Push: true, FreshStart: true, MaxFile: c.traits.MaxUpload,
	}
}

// Run implements channel.Channel. It may be called once. A Service with a Close method is closed at the end.
func (c *Channel) Run(ctx context.Context, host channel.Host) error {
	safefile.RemoveUnfinished(c.file(".")) // which may hold old keys
	c.host = host
	close(c.started)
	c.prompts.backlog.askAgain()
	c.link.listen(ctx, Inbox{c, ctx})
	c.endTasks()
	if service, ok := c.service.(interface{ Close() }); ok {
		service.Close()
	}
	return nil
}

// Open implements channel.Channel.
func (c *Channel) Open(turn channel.Turn) channel.Reply { return c.replies.open(turn) }

// Retry implements channel.Retrier.
func (c *Channel) Retry() { c.link.tryAgain() }

// Allows implements channel.Guard.
func (c *Channel) Allows(turn channel.Turn) bool { return c.paired(decodeRoute(turn.Route).User) }

// Private addresses a paired person's private chat, for what nobody asked for there. Info has the channel's ID.
func (c *Channel) Private(user string) channel.Turn { return c.turnTo(route{Place: Private(user)}, "") }

// Invite makes a code that works once, until ctx ends or there is a newer one. Whoever sends it to the bot is passed
// on, and is not paired by that: the caller confirms them at this computer, and then adds them to Config.Paired.
func (c *Channel) Invite(ctx context.Context) (code string, claimed <-chan Person) {
	return c.invites.issue(ctx)
}

// TurnAway tells someone who has sent the code that they were not paired after all.
func (c *Channel) TurnAway(user string) {
	c.invites.tell(Private(user), "The computer did not confirm it, so you are not paired. Ask there for a new code.")
}

// Welcome greets someone who has just been paired.
func (c *Channel) Welcome(user string) {
	to := Private(user)
	c.replies.say(route{Place: to}, "Paired. "+c.prompts.agents.greeting(to))
	c.prompts.agents.offerCommands(to)
}

// StopUnpaired stops each chat that is working for someone who is no longer paired, and drops its waiting messages.
// Call it when Config.Paired has changed.
func (c *Channel) StopUnpaired() {
	stopped := map[channel.Address]bool{}
	for _, r := range c.replies.all() {
		if chat := r.turn.Chat; isClosed(c.started) && !c.paired(r.to.User) && !stopped[chat] {
			stopped[chat] = true
			c.host.Stop(chat, "")
		}
	}
}
