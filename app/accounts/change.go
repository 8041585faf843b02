package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"linco-tray/app/accounts/apps"
	"linco-tray/app/config"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
	"linco-tray/bridge/status"
)

// lincoKind is the one kind of account that is no bot. Its channel may have any name.
const lincoKind = "linco"

// Kind is what a form needs to know of a kind of account.
type Kind struct {
	Name   string            `json:"name"`
	Label  string            `json:"label"`
	Help   string            `json:"help"`
	Fields []messenger.Field `json:"fields"`
}

// Kinds lists the chat apps, and then Linco.
func Kinds() (kinds []Kind) {
	for _, kind := range apps.All {
		kinds = append(kinds, Kind{kind.Name, kind.Label, kind.Help, kind.Asked()})
	}
	return append(kinds, Kind{lincoKind, "Linco", "In the Linco app, add a connection for your agent. Paste its token, or all the commands that it shows.",
		[]messenger.Field{{Key: "token", Label: "The token, or the commands", Secret: true}}})
}

// Listed is an account as people are shown it. It holds no credential.
type Listed struct {
	ID     string            `json:"id"`
	Kind   string            `json:"kind"`
	Label  string            `json:"label"`
	Agent  string            `json:"agent"`
	State  channel.LinkState `json:"state"`
	Detail string            `json:"detail,omitempty"`
	Pairs  bool              `json:"pairs"` // it answers only those who are paired
	People []config.Person   `json:"people"`
}

// List returns every enabled account. One whose settings cannot be used is listed as rejected, with the reason.
func (m *Manager) List() []Listed {
	cfg, running, links, list := m.app.Config(), m.running(), m.app.Hub.Snapshot().Links, []Listed{}
	add := func(account config.Account, link status.Link) {
		kind, isBot := apps.Find(account.Channel)
		list = append(list, Listed{
			ID: account.ID(), Kind: cmp.Or(kind.Name, lincoKind), Label: cmp.Or(link.Label, account.Name+" on "+cmp.Or(kind.Label, account.Channel)),
			Agent: account.Agent, State: cmp.Or(link.State, channel.Connecting), Detail: link.Detail,
			Pairs: isBot, People: append([]config.Person{}, cfg.Paired[account.ID()]...),
		})
	}
	for _, account := range cfg.Accounts {
		var link status.Link
		if r, ok := running[account.ID()]; ok {
			link = findLink(links, r.channel.Info().ID)
		}
		add(account, link)
	}
	for _, skipped := range cfg.Skipped {
		add(skipped.Account, status.Link{State: channel.Rejected, Detail: "It is not in use: " + skipped.Why})
	}
	return list
}

func findLink(links []status.Link, id string) status.Link {
	if i := slices.IndexFunc(links, func(l status.Link) bool { return l.ID == id }); i >= 0 {
		return links[i]
	}
	return status.Link{State: channel.Connecting}
}

// find returns an enabled account, also one that cannot be used.
func (m *Manager) find(id string) (config.Account, error) {
	cfg := m.app.Config()
	all := slices.Clone(cfg.Accounts)
	for _, skipped := range cfg.Skipped {
		all = append(all, skipped.Account)
	}
	if i := slices.IndexFunc(all, func(account config.Account) bool { return account.ID() == id }); i >= 0 {
		return all[i], nil
	}
	return config.Account{}, errors.New("That account is no longer in the settings.")
}

// Form is a new account, or with Replace the new token of the account with that ID.
type Form struct {
	Kind, Agent string
	Fields      messenger.Login
	Replace     string
}

// Saved is the outcome of a Form.
type Saved struct {
	Account Listed `json:"account"`
	Note    string `json:"note,omitempty"` // how it differs from what the form asked for
}

// Save has one rule for every kind: the service checks the login first, and the settings change only if it accepts.
func (m *Manager) Save(ctx context.Context, f Form) (saved Saved, err error) {
	var old, account config.Account
	if f.Replace != "" {
		if old, err = m.find(f.Replace); err != nil {
			return saved, err
		}
		f.Kind, f.Agent = old.Channel, old.Agent
	}
	if kind, isBot := apps.Find(f.Kind); isBot {
		account, err = m.saveBot(ctx, kind, f, old)
	} else {
		account, err = m.saveLinco(ctx, f, old)
	}
	if err == nil {
		err = m.app.Reload()
	}
	if err != nil {
		return saved, err
	}
	r, ok := m.running()[account.ID()]
	if !ok {
		return saved, errors.New("The account is saved, but not in use. `linco-tray doctor` says why.")
	}
	m.settledLink(ctx, r.channel.Info().ID)
	for _, listed := range m.List() {
		if listed.ID == account.ID() {
			saved.Account = listed
		}
	}
	if f.Agent != "" && account.Agent != f.Agent && saved.Account.Pairs {
		saved.Note = fmt.Sprintf("This bot was already saved, and its chats still start with %s. /use changes the agent of a chat.", account.Agent)
	}
	return saved, nil
}

func (m *Manager) saveBot(ctx context.Context, kind messenger.Kind, f Form, old config.Account) (config.Account, error) {
	home := m.app.Config().Home
	same, known := config.SavedBot(home, kind, f.Fields)
	if _, id, _ := kind.Read(f.Fields); id != "" && old.Login != nil && same.ID() != old.ID() {
		return old, fmt.Errorf("Nothing was saved. That token is not one of %s. Add it as a new account.", Mention(old))
	}
	if known {
		f.Agent = same.Agent
	}
	if err := m.checkAgent(f.Agent); err != nil {
		return old, err
	}
	return AddBot(ctx, home, kind, f.Fields, f.Agent)
}

func (m *Manager) saveLinco(ctx context.Context, f Form, old config.Account) (config.Account, error) {
	n, err := parseLincoSetup(f.Fields["token"])
	if err != nil {
		return old, err
	}
	n.Agent = strings.ToLower(cmp.Or(n.Agent, f.Agent))
	if f.Replace != "" {
		n.Channel, n.Agent, n.Name, n.Force = old.Channel, old.Agent, old.Name, true
	}
	if err := m.checkAgent(n.Agent); err != nil {
		return old, err
	}
	return m.addLinco(ctx, n)
}

func (m *Manager) checkAgent(name string) error {
	if !slices.ContainsFunc(m.botAgents(), func(installed messenger.Agent) bool { return installed.Name == name }) {
		return fmt.Errorf("The agent %q is not installed on this computer. Install it, then try again.", render.Shorten(name, 40))
	}
	return nil
}

// Remove deletes an account. Its chats stay on disk.
func (m *Manager) Remove(id string) error {
	return m.change(id, func(home string, account config.Account) error {
		_, err := config.RemoveAccount(home, account.Channel, account.Agent, account.Name)
		return err
	})
}

// Unpair takes a person off a bot.
func (m *Manager) Unpair(id, person string) error {
	return m.change(id, func(home string, bot config.Account) error {
		_, err := config.Unpair(home, bot.Channel, bot.Name, person)
		return err
	})
}

func (m *Manager) change(id string, edit func(home string, account config.Account) error) error {
	account, err := m.find(id)
	if err != nil {
		return err
	}
	if err := edit(m.app.Config().Home, account); err != nil {
		return err
	}
	return m.app.Reload()
}

// settledLink tries a link again, since its trouble may have been mended, and waits until that attempt has ended.
func (m *Manager) settledLink(ctx context.Context, id string) (link status.Link) {
	m.app.Hub.Retry(id)
	ctx, cancel := context.WithTimeout(ctx, linkPatience)
	defer cancel()
	if !m.app.Await(ctx, func(now status.Snapshot) bool {
		link = findLink(now.Links, id)
		return link.State != channel.Connecting
	}) {
		link.Detail = "The server has not answered yet."
	}
	return link
}
