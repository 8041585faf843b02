package telegram

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"slices"
	"strings"

	"github.com/go-telegram/bot/models"

	"linco-tray/bridge/channel"
)

// User is a Telegram account. Its owner chooses the names, so only the ID proves anything.
type User struct {
	ID             int64
	Name, Username string
}

type invite struct {
	code    string
	claimed chan User
}

// Invite makes a code that works once, until ctx ends or there is a newer one. Whoever sends it to the bot is passed
// on, and is not paired by that: the caller confirms them at this computer, and then adds them to Config.Paired.
func (c *Channel) Invite(ctx context.Context) (code string, claimed <-chan User) {
	in := &invite{code: rand.Text()[:10], claimed: make(chan User, 1)} // 50 bits
	c.mu.Lock()
	defer c.mu.Unlock()
	c.invite = in
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.invite == in {
			c.invite = nil
		}
	})
	return in.code, in.claimed
}

// claim reports whether a message held the code. A wrong one gets no answer.
func (c *Channel) claim(m *incoming) bool {
	if m.From == nil || m.From.IsBot || m.Chat.ID != m.From.ID {
		return false
	}
	code := strings.ToUpper(strings.TrimSpace(strings.TrimPrefix(m.Text, "/start")))
	code = strings.NewReplacer("0", "O", "1", "I", "8", "B").Replace(code) // no code has these digits
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.invite == nil || subtle.ConstantTimeCompare([]byte(code), []byte(c.invite.code)) != 1 {
		return false
	}
	c.invite.claimed <- User{ID: m.From.ID, Name: strings.TrimSpace(m.From.FirstName + " " + m.From.LastName), Username: m.From.Username}
	c.invite = nil
	// This is all that someone unpaired is ever sent, so it is the one message that does not go through deliver.
	c.spawn(func() {
		err := c.api.call(c.ctx, "sendMessage", params{"chat_id": m.Chat.ID, "text": "The code is right. Now confirm at the computer."}, nil)
		c.note("cannot answer a pairing code", err)
	})
	return true
}

// Welcome greets someone who has just been paired.
func (c *Channel) Welcome(user int64) {
	to := route{Chat: user, User: user}
	c.say(to, "Paired. "+c.greeting(to))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spawn(func() { c.offerCommands(to) })
}

func (c *Channel) greeting(to route) string {
	return "What you write here goes to " + c.agentOf(to) + " on the computer. /project chooses a folder, /use another agent, and /help lists the rest."
}

func (c *Channel) paired(user int64) bool { return slices.Contains(c.cfg.Paired(), user) }

// StopUnpaired stops each chat that is working for someone who is no longer paired, and drops its waiting messages.
// Call it when Config.Paired has changed.
func (c *Channel) StopUnpaired() {
	select {
	case <-c.started:
	default:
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

// heard reports whether a message is a paired person's own. One sent in a chat's name has a made-up sender.
func (c *Channel) heard(m *incoming) bool {
	return m.From != nil && m.SenderChat == nil && c.paired(m.From.ID)
}

var errOverheard = errors.New("someone who is not paired could read it")

// audience fails with errOverheard unless all who can read a chat are paired.
func (c *Channel) audience(ctx context.Context, to route) error {
	if !to.group() {
		if !c.paired(to.Chat) {
			return errOverheard
		}
		return nil
	}
	var chat struct {
		Username  string
		Usernames []string `json:"active_usernames"`
		Linked    int64    `json:"linked_chat_id"`
		Location  any
	}
	if err := c.api.call(ctx, "getChat", params{"chat_id": to.Chat}, &chat); err != nil {
		return err
	}
	// A public group, or a channel's comments, can be read without joining.
	if chat.Username != "" || len(chat.Usernames) > 0 || chat.Linked != 0 || chat.Location != nil {
		return errOverheard
	}
	// A bot cannot list a group's members, but it can count them and ask after each person that it knows.
	known := 1 // the bot
	for _, user := range c.cfg.Paired() {
		var member struct {
			Status   models.ChatMemberType
			IsMember bool `json:"is_member"` // of a restricted one
		}
		err := c.api.call(ctx, "getChatMember", params{"chat_id": to.Chat, "user_id": user}, &member)
		switch {
		case err != nil && !refused(err):
			return err
		case err != nil:
		case member.IsMember, member.Status == models.ChatMemberTypeOwner, member.Status == models.ChatMemberTypeAdministrator, member.Status == models.ChatMemberTypeMember:
			known++
		}
	}
	var count int
	err := c.api.call(ctx, "getChatMemberCount", params{"chat_id": to.Chat}, &count)
	if err == nil && count != known {
		return errOverheard
	}
	return err
}

// admit reports whether a paired person may be served where they wrote. If not, they are told in private.
func (c *Channel) admit(ctx context.Context, to route) bool {
	err := c.retry(ctx, nil, func() error { return c.audience(ctx, to) })
	if refused(err) {
		c.warnOfGroup(to, "Nothing was done for your message in a group.")
	}
	return err == nil
}

func (c *Channel) warnOfGroup(to route, what string) {
	if to.group() {
		c.say(route{Chat: to.User, User: to.User}, what+" The bot works only in private groups whose members are all paired, with no other bot. "+
			"Remove the others, or pair them with `linco-tray telegram pair`.")
	}
}
