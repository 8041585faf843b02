// Package accounts keeps the accounts of every kind of channel: it connects them, and adds, checks, replaces and removes them.
package accounts

import (
	"slices"
	"sync"

	"linco-tray/app/agents"
	"linco-tray/app/bots"
	"linco-tray/app/config"
	"linco-tray/app/feature"
	"linco-tray/app/update"
	"linco-tray/app/version"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/linco"
	"linco-tray/bridge/channel/page"
)

// Manager holds the running app's accounts. It is safe for concurrent use.
type Manager struct {
	*feature.App
	Bots    *bots.Bots
	agents  *agents.Set
	updates *update.Service

	mu       sync.Mutex
	accounts map[string]runningAccount
}

// New connects nothing yet.
func New(app *feature.App, agents *agents.Set, updates *update.Service) *Manager {
	a := &Manager{App: app, agents: agents, updates: updates}
	a.Bots = a.newBots()
	return a
}

type runningAccount struct {
	settings config.Account
	device   config.Device
	channel  channel.Channel
	detach   func()
}

// Connect makes the running channels match the settings. It leaves alone those that already do.
func (a *Manager) Connect(cfg *config.Config) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var device config.Device
	if len(cfg.Accounts) > 0 {
		var err error
		if device, err = cfg.Device(); err != nil {
			a.Log.Warn("cannot save this computer's id", "error", err)
		}
	}
	kept := map[string]runningAccount{}
	for _, account := range cfg.Accounts {
		if old, ok := a.accounts[account.ID()]; ok && old.settings == connection(account) && old.device == device {
			kept[account.ID()] = old
			delete(a.accounts, account.ID())
			if bot := a.Bots.Channel(account); bot != nil {
				bot.StopUnpaired()
			}
		}
	}
	var leaving sync.WaitGroup
	for _, old := range a.accounts {
		leaving.Go(old.detach)
	}
	leaving.Wait()
	for _, account := range cfg.Accounts {
		if _, ok := kept[account.ID()]; !ok {
			ch := a.channel(account, device)
			kept[account.ID()] = runningAccount{connection(account), device, ch, a.Hub.Attach(ch)}
		}
	}
	a.accounts = kept
}

// EndOrphanedYolo keeps the chat of a removed account from holding the icon on yolo, and from returning in it.
func (a *Manager) EndOrphanedYolo(cfg *config.Config) {
	a.Hub.EndYolo(func(chat channel.Address) bool {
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

func (a *Manager) channel(account config.Account, device config.Device) channel.Channel {
	if account.Channel == config.TelegramChannel {
		return a.Bots.Open(account)
	}
	l := account.Linco
	return linco.New(linco.Config{
		Channel: account.Channel, Account: account.Name, Agent: account.Agent,
		URL: l.URL, AppID: l.AppID, AppSecret: l.AppSecret, AgentID: l.AgentID, AllowInsecure: l.AllowInsecure,
		Device: linco.Device(device), Version: version.Version, InstallType: a.updates.InstallType(), SelfUpdate: a.updates.Declines() == nil,
		ReconnectMin: l.ReconnectMin, ReconnectMax: l.ReconnectMax, Heartbeat: l.Heartbeat, ConnectTimeout: l.ConnectTimeout,
		EarlyReply: l.EarlyReply, MaxFrame: l.MaxFrameBytes,
	}, a.Log.Logger)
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
