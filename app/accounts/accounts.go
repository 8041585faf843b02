// Package accounts keeps the accounts of every kind of channel: it connects them, and adds, checks, replaces and removes them.
package accounts

import (
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"linco-tray/app/accounts/apps"
	"linco-tray/app/agents"
	"linco-tray/app/config"
	"linco-tray/app/feature"
	"linco-tray/app/update"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/page"
)

// Manager holds the running app's accounts. It is safe for concurrent use.
type Manager struct {
	app     *feature.App
	agents  *agents.Set
	updates *update.Service
	// accounts is replaced whole, so that reading it never waits for a channel to stop.
	accounts atomic.Pointer[map[string]runningAccount]

	mu      sync.Mutex
	pairing *pairing // the latest
}

// New connects nothing yet.
func New(app *feature.App, agents *agents.Set, updates *update.Service) *Manager {
	m := &Manager{app: app, agents: agents, updates: updates}
	m.accounts.Store(&map[string]runningAccount{})
	return m
}

func (m *Manager) running() map[string]runningAccount { return *m.accounts.Load() }

type runningAccount struct {
	settings config.Account
	device   config.Device
	channel  channel.Channel
	detach   func()
}

// Connect makes the running channels match the settings. It leaves alone those that already do.
// Only one call may run at a time.
func (m *Manager) Connect(cfg *config.Config) {
	var device config.Device
	if len(cfg.Accounts) > 0 {
		var err error
		if device, err = cfg.Device(); err != nil {
			m.app.Log.Warn("cannot save this computer's id", "error", err)
		}
	}
	kept, stale := map[string]runningAccount{}, maps.Clone(m.running())
	for _, account := range cfg.Accounts {
		if old, ok := stale[account.ID()]; ok && reflect.DeepEqual(old.settings, connection(account)) && old.device == device {
			kept[account.ID()] = old
			delete(stale, account.ID())
			if bot := m.bot(account); bot != nil {
				bot.StopUnpaired()
			}
		}
	}
	var leaving sync.WaitGroup
	for _, old := range stale {
		leaving.Go(old.detach)
	}
	leaving.Wait()
	for _, account := range cfg.Accounts {
		if _, ok := kept[account.ID()]; !ok {
			var ch channel.Channel
			if kind, isBot := apps.Find(account.Channel); isBot {
				ch = m.openBot(kind, account)
			} else {
				ch = m.openLinco(account, device)
			}
			kept[account.ID()] = runningAccount{connection(account), device, ch, m.app.Hub.Attach(ch)}
		}
	}
	m.accounts.Store(&kept)
}

// EndOrphanedYolo keeps the chat of a removed account from holding the icon on yolo, and from returning in it.
func (m *Manager) EndOrphanedYolo(cfg *config.Config) {
	m.app.Hub.EndYolo(func(chat channel.Address) bool {
		return chat.Channel != page.Name && !slices.ContainsFunc(cfg.Accounts, func(account config.Account) bool {
			return account.Channel == chat.Channel && account.Name == chat.Account
		})
	})
}

// connection is the part of an account's settings that its channel is made from.
func connection(account config.Account) config.Account {
	account.Profile = ""
	return account
}

// Editor changes config.json for chat commands. The file's watcher then puts the change into force.
type Editor struct{ Home string }

func (e Editor) IDs(channel string) ([]string, error) {
	return config.AccountIDs(e.Home, channel)
}

func (e Editor) Remove(channel, agent, account string) error {
	_, err := config.RemoveAccount(e.Home, channel, config.AgentOf(e.Home, channel, agent, account), account)
	return err
}

func (e Editor) SetProfile(channel, agent, account, profile string) error {
	return config.SetAccountProfile(e.Home, channel, agent, account, profile)
}
