package bots

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"linco-tray/app/config"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
)

// codeLife is how long a pairing code works.
const codeLife = 10 * time.Minute

// The control socket's calls for pairing. Both return a Pairing.
const (
	CallPair      = "telegram.pair"  // takes a bot's name, which may be empty if there is only one
	CallAwaitPair = "telegram.await" // takes the Pairing last seen, and waits for its next stage
)

// Stage is how far a pairing has come.
type Stage string

// The stages.
const (
	CodeShown  Stage = "code"    // the code waits to be sent to the bot
	Confirming Stage = "confirm" // Who has sent it, and Request is open
	Paired     Stage = "paired"
	NotPaired  Stage = "failed" // Problem says why
)

// Pairing is one attempt to pair a person with a bot.
type Pairing struct {
	Stage   Stage  `json:"stage"`
	Bot     string `json:"bot"`
	Code    string `json:"code"`
	Link    string `json:"link"` // opens the bot's chat with the code filled in
	Who     string `json:"who,omitempty"`
	Request string `json:"request,omitempty"`
	Problem string `json:"problem,omitempty"`
}

type pairing struct {
	Pairing // guarded by Bots.mu
	cancel  context.CancelFunc
}

// StartPairing ends any earlier pairing, and makes a code.
func (b *Bots) StartPairing(ctx context.Context, name string) (Pairing, error) {
	if err := b.deps.Reload(); err != nil { // the bot may have been saved a moment ago
		return Pairing{}, err
	}
	matches := slices.DeleteFunc(slices.Clone(b.deps.Config().Accounts), func(account config.Account) bool {
		return account.Channel != config.TelegramChannel || name != "" && !strings.EqualFold(account.Name, strings.TrimPrefix(name, "@"))
	})
	switch {
	case len(matches) == 0:
		return Pairing{}, errors.New("No such bot is in use. Add one with `linco-tray telegram add`, or see `linco-tray telegram list`.")
	case len(matches) > 1:
		return Pairing{}, errors.New("There are several bots. Name one from `linco-tray telegram list`.")
	}
	account, bot := matches[0], b.Channel(matches[0])
	if link := b.deps.Settled(ctx, bot.Info().ID); link.State != channel.Connected {
		return Pairing{}, fmt.Errorf("The bot is saved, but cannot be paired until it is connected. %s", link.Detail)
	}

	lasting, cancel := context.WithCancel(b.ctx)
	inviting, expire := context.WithTimeout(lasting, codeLife)
	code, claimed := bot.Invite(inviting)
	first := Pairing{Stage: CodeShown, Bot: account.Name, Code: code, Link: "https://t.me/" + account.Name + "?start=" + code}
	p := &pairing{first, cancel}
	b.mu.Lock()
	if b.pairing != nil {
		b.pairing.cancel()
	}
	b.pairing = p
	b.mu.Unlock()
	b.deps.Hub.Changed()

	go func() {
		defer cancel()
		defer expire()
		err := errors.New("The code was not used within ten minutes. Start pairing again.")
		select {
		case user := <-claimed:
			err = b.confirmPairing(lasting, p, account, user)
		case <-inviting.Done():
		}
		b.changePairing(func() {
			if p.Stage = Paired; err != nil {
				p.Stage, p.Problem = NotPaired, err.Error()
			}
		})
	}()
	return first, nil
}

func (b *Bots) changePairing(change func()) {
	b.mu.Lock()
	change()
	b.mu.Unlock()
	b.deps.Hub.Changed()
}

// pairRequest starts with the id, because the rest is whatever the sender has chosen to be called.
func pairRequest(bot, who string) approval.Request {
	return approval.Request{
		Kind: approval.Danger, Tool: "Pair with @" + bot, LocalOnly: true, Once: true,
		Detail:  "The code was sent by Telegram " + who + ".\nApprove only if that is you, or someone you would give this computer to.",
		Dangers: []string{"lets this account run agents on this computer and approve their commands"},
	}
}

func (b *Bots) confirmPairing(ctx context.Context, p *pairing, account config.Account, user messenger.Person) error {
	name := fmt.Sprintf("%.64s", strings.Join(strings.Fields(approval.Visible(user.Name)), " "))
	if user.Username != "" {
		name += " (@" + user.Username + ")"
	}
	who := fmt.Sprintf("user %s, %s", user.ID, name)
	answer := b.deps.Hub.Raise(ctx, pairRequest(account.Name, who), func(id string) {
		b.changePairing(func() { p.Stage, p.Who, p.Request = Confirming, who, id })
	})
	if !answer.Allowed() {
		return fmt.Errorf("The request was %s, so nobody was paired.", answer.Verdict.Past())
	}
	id, _ := strconv.ParseInt(user.ID, 10, 64)
	if err := config.Pair(b.deps.Config().Home, account, config.Person{ID: id, Name: name}); err != nil {
		return err
	}
	if err := b.deps.Reload(); err != nil {
		return err
	}
	b.deps.Log.Info("paired", "chat", chatID(account, id))
	b.Channel(account).Welcome(user.ID)
	return nil
}

// AwaitPairing returns the pairing once it has left the stage that was seen.
func (b *Bots) AwaitPairing(ctx context.Context, seen Pairing) (Pairing, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for changes := b.deps.Hub.Watch(ctx); ; {
		select {
		case <-ctx.Done():
			return seen, errors.New("Pairing was interrupted. Start it again.")
		case <-changes:
		}
		var now Pairing
		b.mu.Lock()
		if b.pairing != nil {
			now = b.pairing.Pairing
		}
		b.mu.Unlock()
		if now.Code == "" || now.Code != seen.Code {
			return seen, errors.New("This code no longer works, because pairing was started again.")
		}
		if now.Stage != seen.Stage {
			return now, nil
		}
	}
}
