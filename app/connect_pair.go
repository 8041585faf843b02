package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"linco-tray/app/config"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/telegram"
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
	Pairing // guarded by bots.mu
	cancel  context.CancelFunc
}

// startPairing ends any earlier pairing, and makes a code.
func (a *App) startPairing(ctx context.Context, name string) (Pairing, error) {
	if err := a.reload(); err != nil { // the bot may have been saved a moment ago
		return Pairing{}, err
	}
	matches := slices.DeleteFunc(slices.Clone(a.config.Load().Accounts), func(account config.Account) bool {
		return account.Channel != config.TelegramChannel || name != "" && !strings.EqualFold(account.Name, strings.TrimPrefix(name, "@"))
	})
	switch {
	case len(matches) == 0:
		return Pairing{}, errors.New("No such bot is in use. Add one with `linco-tray telegram add`, or see `linco-tray telegram list`.")
	case len(matches) > 1:
		return Pairing{}, errors.New("There are several bots. Name one from `linco-tray telegram list`.")
	}
	account, bot := matches[0], a.bot(matches[0])
	if link := a.settledLink(ctx, bot.Info().ID); link.State != channel.Connected {
		return Pairing{}, fmt.Errorf("The bot is saved, but cannot be paired until it is connected. %s", link.Detail)
	}

	lasting, cancel := context.WithCancel(a.ctx)
	inviting, expire := context.WithTimeout(lasting, codeLife)
	code, claimed := bot.Invite(inviting)
	first := Pairing{Stage: CodeShown, Bot: account.Name, Code: code, Link: "https://t.me/" + account.Name + "?start=" + code}
	p := &pairing{first, cancel}
	a.bots.mu.Lock()
	if a.bots.pairing != nil {
		a.bots.pairing.cancel()
	}
	a.bots.pairing = p
	a.bots.mu.Unlock()
	a.hub.Changed()

	go func() {
		defer cancel()
		defer expire()
		err := errors.New("The code was not used within ten minutes. Start pairing again.")
		select {
		case user := <-claimed:
			err = a.confirmPairing(lasting, p, account, user)
		case <-inviting.Done():
		}
		a.changePairing(func() {
			if p.Stage = Paired; err != nil {
				p.Stage, p.Problem = NotPaired, err.Error()
			}
		})
	}()
	return first, nil
}

func (a *App) changePairing(change func()) {
	a.bots.mu.Lock()
	change()
	a.bots.mu.Unlock()
	a.hub.Changed()
}

// pairRequest starts with the id, because the rest is whatever the sender has chosen to be called.
func pairRequest(p Pairing) approval.Request {
	return approval.Request{
		Kind: approval.Danger, Tool: "Pair with @" + p.Bot, LocalOnly: true, Once: true,
		Detail:  "The code was sent by Telegram " + p.Who + ".\nApprove only if that is you, or someone you would give this computer to.",
		Dangers: []string{"lets this account run agents on this computer and approve their commands"},
	}
}

func (a *App) confirmPairing(ctx context.Context, p *pairing, account config.Account, user telegram.User) error {
	name := fmt.Sprintf("%.64s", strings.Join(strings.Fields(approval.Visible(user.Name)), " "))
	if user.Username != "" {
		name += " (@" + user.Username + ")"
	}
	var request approval.Request
	a.changePairing(func() {
		p.Who = fmt.Sprintf("user %d, %s", user.ID, name)
		request = pairRequest(p.Pairing)
	})
	if answer := a.hub.Ask(ctx, request); !answer.Allowed() {
		return fmt.Errorf("The request was %s, so nobody was paired.", answer.Verdict.Past())
	}
	if err := config.Pair(a.config.Load().Home, account, config.Person{ID: user.ID, Name: name}); err != nil {
		return err
	}
	if err := a.reload(); err != nil {
		return err
	}
	a.log.Info("paired", "chat", chatID(account, user.ID))
	a.bot(account).Welcome(user.ID)
	return nil
}

// awaitPairing returns the pairing once it has left the stage that was seen.
func (a *App) awaitPairing(ctx context.Context, seen Pairing) (Pairing, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for changes := a.hub.Watch(ctx); ; {
		select {
		case <-ctx.Done():
			return seen, errors.New("Pairing was interrupted. Start it again.")
		case <-changes:
		}
		var now Pairing
		a.bots.mu.Lock()
		if a.bots.pairing != nil {
			now = a.bots.pairing.Pairing
		}
		a.bots.mu.Unlock()
		if now.Code == "" || now.Code != seen.Code {
			return seen, errors.New("This code no longer works, because pairing was started again.")
		}
		if now.Stage == CodeShown && now.Who != "" {
			open, ours := a.hub.Snapshot().Requests, pairRequest(now)
			i := slices.IndexFunc(open, func(r approval.Request) bool { return r.Chat == "" && r.Tool == ours.Tool && r.Detail == ours.Detail })
			if i < 0 { // it is about to open, or has just been answered
				continue
			}
			now.Stage, now.Request = Confirming, open[i].ID
		}
		if now.Stage != seen.Stage {
			return now, nil
		}
	}
}
