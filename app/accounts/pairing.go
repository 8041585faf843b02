package accounts

import (
	"context"
	"errors"
	"fmt"
	"time"

	"linco-tray/app/accounts/apps"
	"linco-tray/app/config"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
	"linco-tray/bridge/status"
)

// codeLife is how long a pairing code works.
const codeLife = 10 * time.Minute

// The control socket's calls for pairing. Both return a Pairing.
const (
	CallPair      = "pair"       // takes the ID of a bot's account
	CallAwaitPair = "pair.await" // takes the Pairing last seen, and waits for its next stage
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
	Account string `json:"account"` // its ID
	Bot     string `json:"bot"`     // as people know it: "@shop_bot"
	App     string `json:"app"`     // the chat app, for people
	Code    string `json:"code"`
	Link    string `json:"link"`           // opens the bot's chat with the code filled in; empty if there is no such link
	Join    string `json:"join,omitempty"` // adds the bot to a server of theirs, which must come first
	Who     string `json:"who,omitempty"`
	Request string `json:"request,omitempty"`
	Problem string `json:"problem,omitempty"`
}

type pairing struct {
	Pairing // guarded by Manager.mu
	cancel  context.CancelFunc
}

// StartPairing ends any earlier pairing, and makes a code.
func (m *Manager) StartPairing(ctx context.Context, id string) (Pairing, error) {
	if err := m.app.Reload(); err != nil { // the bot may have been saved a moment ago
		return Pairing{}, err
	}
	account, err := m.find(id)
	kind, _ := apps.Find(account.Channel)
	bot := m.bot(account)
	if err != nil || bot == nil {
		return Pairing{}, errors.New("That bot is not in use. `linco-tray doctor` says why.")
	}
	if link := m.settledLink(ctx, bot.Info().ID); link.State != channel.Connected {
		return Pairing{}, fmt.Errorf("The bot is saved, but cannot be paired until it is connected. %s", link.Detail)
	}

	lasting, cancel := context.WithCancel(m.app.Ctx)
	inviting, expire := context.WithTimeout(lasting, codeLife)
	code, claimed := bot.Invite(inviting)
	first := Pairing{Stage: CodeShown, Account: id, Bot: Mention(account), App: kind.Label, Code: code}
	if kind.InviteLink != nil {
		first.Link = kind.InviteLink(account.Name, code)
	}
	if _, botID, _ := kind.Read(account.Login); kind.JoinLink != nil {
		first.Join = kind.JoinLink(botID)
	}
	p := &pairing{first, cancel}
	m.mu.Lock()
	if m.pairing != nil {
		m.pairing.cancel()
	}
	m.pairing = p
	m.mu.Unlock()
	m.app.Hub.Changed()

	go func() {
		defer cancel()
		defer expire()
		err := errors.New("The code was not used within ten minutes. Start pairing again.")
		select {
		case user := <-claimed:
			if err = m.confirmPairing(lasting, p, account, user); err != nil {
				bot.TurnAway(user.ID)
			}
		case <-inviting.Done():
		}
		if err != nil && lasting.Err() != nil {
			err = errors.New("Pairing was cancelled, so nobody was paired.")
		}
		m.changePairing(func() {
			if p.Stage = Paired; err != nil {
				p.Stage, p.Problem = NotPaired, err.Error()
			}
		})
	}()
	return first, nil
}

func (m *Manager) changePairing(change func()) {
	m.mu.Lock()
	change()
	m.mu.Unlock()
	m.app.Hub.Changed()
}

// pairRequest starts with the id, because the rest is whatever the sender has chosen to be called.
func pairRequest(bot, app, who string) approval.Request {
	return approval.Request{
		Kind: approval.Danger, Tool: "Pair with " + bot, LocalOnly: true, Once: true,
		Detail:  "The code was sent by " + app + " " + who + ".\nApprove only if that is you, or someone you would give this computer to.",
		Dangers: []string{"lets this account run agents on this computer and approve their commands"},
	}
}

func (m *Manager) confirmPairing(ctx context.Context, p *pairing, account config.Account, user messenger.Person) error {
	name := render.Line(user.Name, 64)
	if user.Username != "" {
		name += " (@" + user.Username + ")"
	}
	who := fmt.Sprintf("user %s, %s", user.ID, name)
	answer := m.app.Hub.Raise(ctx, pairRequest(p.Bot, p.App, who), func(id string) {
		m.changePairing(func() { p.Stage, p.Who, p.Request = Confirming, who, id })
	})
	if !answer.Allowed() {
		return fmt.Errorf("The request was %s, so nobody was paired.", answer.Verdict.Past())
	}
	if err := config.Pair(m.app.Config().Home, account, config.Person{ID: user.ID, Name: name}); err != nil {
		return err
	}
	if err := m.app.Reload(); err != nil {
		return err
	}
	m.app.Log.Info("paired", "account", account.ID(), "user", user.ID)
	if bot := m.bot(account); bot != nil {
		bot.Welcome(user.ID)
	}
	return nil
}

func (m *Manager) latestPairing() Pairing {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pairing == nil {
		return Pairing{}
	}
	return m.pairing.Pairing
}

// OpenPairing returns the pairing that is under way, or nil.
func (m *Manager) OpenPairing() *Pairing {
	if p := m.latestPairing(); p.Stage == CodeShown || p.Stage == Confirming {
		return &p
	}
	return nil
}

// CancelPairing makes the code useless, and withdraws its request.
func (m *Manager) CancelPairing() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pairing != nil {
		m.pairing.cancel()
	}
}

// AwaitPairing returns the pairing once it has left the stage that was seen.
func (m *Manager) AwaitPairing(ctx context.Context, seen Pairing) (now Pairing, err error) {
	moved := m.app.Await(ctx, func(status.Snapshot) bool {
		now = m.latestPairing()
		return now.Code == "" || now.Code != seen.Code || now.Stage != seen.Stage
	})
	switch {
	case !moved:
		return seen, errors.New("Pairing was interrupted. Start it again.")
	case now.Code == "" || now.Code != seen.Code:
		return seen, errors.New("This code no longer works, because pairing was started again.")
	}
	return now, nil
}
