package messenger

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"slices"
	"strings"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/render"
)

type invite struct {
	code    string
	over    <-chan struct{}
	claimed chan Person
}

// Invite makes a code that works once, until ctx ends or there is a newer one. Whoever sends it to the bot is passed
// on, and is not paired by that: the caller confirms them at this computer, and then adds them to Config.Paired.
func (c *Channel) Invite(ctx context.Context) (code string, claimed <-chan Person) {
	in := &invite{code: rand.Text()[:10], over: ctx.Done(), claimed: make(chan Person, 1)} // 50 bits
	c.mu.Lock()
	defer c.mu.Unlock()
	c.invite = in
	return in.code, in.claimed
}

// Inviting reports whether a pairing code is out, so that a stranger may have something to say.
func (in Inbox) Inviting() bool {
	in.c.mu.Lock()
	defer in.c.mu.Unlock()
	return in.c.invite != nil && !isClosed(in.c.invite.over)
}

// claim reports whether a message held the code. A wrong one gets no answer.
func (c *Channel) claim(m Incoming) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.invite == nil || m.Group() || isClosed(c.invite.over) {
		return false
	}
	code := strings.ToUpper(strings.TrimSpace(strings.TrimPrefix(m.Text, "/start")))
	code = strings.NewReplacer("0", "O", "1", "I", "8", "B").Replace(code) // no code has these digits
	if subtle.ConstantTimeCompare([]byte(code), []byte(c.invite.code)) != 1 {
		return false
	}
	c.invite.claimed <- Person{m.User, m.Name, m.Username}
	c.invite = nil
	c.tellUnpaired(m.Place, "The code is right. Now confirm at the computer.")
	return true
}

// TurnAway tells someone who has sent the code that they were not paired after all.
func (c *Channel) TurnAway(user string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tellUnpaired(Private(user), "The computer did not confirm it, so you are not paired. Ask there for a new code.")
}

// tellUnpaired sends the only messages that do not go through deliver, which is for those who are paired. The caller holds mu.
func (c *Channel) tellUnpaired(to Place, text string) {
	c.spawn(func() {
		_, err := c.service.Send(c.ctx, to, Message{Text: render.Literal(text)})
		c.note("cannot answer a pairing code", err)
	})
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// Welcome greets someone who has just been paired.
func (c *Channel) Welcome(user string) {
	to := Private(user)
	c.say(route{Place: to}, "Paired. "+c.greeting(to))
	c.offerCommands(to)
}

func (c *Channel) greeting(to Place) string {
	return "What you write here goes to " + c.agentOf(to) + " on the computer. /project chooses a folder, /use another agent, and /help lists the rest."
}

func (c *Channel) paired(user string) bool { return slices.Contains(c.cfg.Paired(), user) }

// StopUnpaired stops each chat that is working for someone who is no longer paired, and drops its waiting messages.
// Call it when Config.Paired has changed.
func (c *Channel) StopUnpaired() {
	if !isClosed(c.started) {
		return
	}
	chats := map[channel.Address]bool{}
	c.mu.Lock()
	for _, r := range c.replies {
		if !c.paired(r.to.User) {
			chats[r.turn.Chat] = true
		}
	}
	c.mu.Unlock()
	for chat := range chats {
		c.host.Stop(chat, "")
	}
}

// audience fails with Overheard unless all who can read a chat are paired, or the owner has allowed it.
func (c *Channel) audience(ctx context.Context, in Place) error {
	allowed := !in.Group() || c.cfg.Allowed != nil && slices.ContainsFunc(c.cfg.Allowed(), func(chat string) bool { return c.sameChat(Place{Chat: chat}, in) })
	switch {
	case !allowed:
		return c.service.Audience(ctx, in, c.cfg.Paired())
	case !c.paired(in.User):
		return Error{Cause: Overheard, Text: "the person is not paired"}
	}
	return nil
}

// admit reports whether a paired person may be served in the group where they wrote. If not, they are told in private.
func (c *Channel) admit(ctx context.Context, group Place) bool {
	err := c.retry(ctx, func() error {
		group.Chat = c.currentID(group.Chat)
		err := c.audience(ctx, group)
		if err != nil {
			c.record(group, err)
		}
		return err
	})
	if refused(err) {
		c.warnOfGroup(group, "Nothing was done for your message in a group.", err)
	}
	return err == nil
}

func (c *Channel) warnOfGroup(in Place, what string, why error) {
	text := what + " " + c.describe(why)
	if CauseOf(why) == Overheard {
		text += " To use the bot there although others can read along, run `linco-tray " + c.kind.Name + " allow-group -- " + c.firstID(in.Chat) + "` at the computer."
	}
	if in.Group() {
		c.say(route{Place: Private(in.User)}, text)
	}
}
