package app

import (
	"slices"
	"sync"

	"linco-tray/app/config"
	"linco-tray/app/version"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/linco"
	"linco-tray/bridge/channel/page"
)

type runningAccount struct {
	settings config.Account
	device   config.Device
	channel  channel.Channel
	detach   func()
}

// connect makes the running channels match the settings. It leaves alone those that already do. The caller holds reloadMu.
func (a *App) connect(cfg *config.Config) {
	var device config.Device
	if len(cfg.Accounts) > 0 {
		var err error
		if device, err = cfg.Device(); err != nil {
			a.log.Warn("cannot save this computer's id", "error", err)
		}
	}
	kept := map[string]runningAccount{}
	for _, account := range cfg.Accounts {
		if old, ok := a.accounts[account.ID()]; ok && old.settings == connection(account) && old.device == device {
			kept[account.ID()] = old
			delete(a.accounts, account.ID())
			if bot := a.bots.Channel(account); bot != nil {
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
			kept[account.ID()] = runningAccount{connection(account), device, ch, a.hub.Attach(ch)}
		}
	}
	a.accounts = kept
}

// endOrphanedYolo keeps the chat of a removed account from holding the icon on yolo, and from returning in it.
func (a *App) endOrphanedYolo(cfg *config.Config) {
	a.hub.EndYolo(func(chat channel.Address) bool {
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

// profile is read for each new chat, so that choosing one interrupts no other.
func (a *App) profile(chat channel.Address) string { return a.config.Load().Profile(chat) }

func (a *App) channel(account config.Account, device config.Device) channel.Channel {
	if account.Channel == config.TelegramChannel {
		return a.bots.Open(account)
	}
	l := account.Linco
	return linco.New(linco.Config{
		Channel: account.Channel, Account: account.Name, Agent: account.Agent,
		URL: l.URL, AppID: l.AppID, AppSecret: l.AppSecret, AgentID: l.AgentID, AllowInsecure: l.AllowInsecure,
		Device: linco.Device(device), Version: version.Version, InstallType: a.updates.installType(), SelfUpdate: a.updates.Declines() == nil,
		ReconnectMin: l.ReconnectMin, ReconnectMax: l.ReconnectMax, Heartbeat: l.Heartbeat, ConnectTimeout: l.ConnectTimeout,
		MaxFrame: l.MaxFrameBytes,
	}, a.log.Logger)
}

// accountEditor changes config.json for chat commands. The file's watcher then puts the change into force.
type accountEditor struct{ home string }

func (e accountEditor) IDs(channel string) ([]string, error) {
	return config.AccountIDs(e.home, channel)
}

func (e accountEditor) Remove(channel, agent, account string) error {
	_, err := config.RemoveAccount(e.home, channel, config.AgentOf(e.home, channel, agent, account), account)
	return err
}

func (e accountEditor) SetProfile(channel, agent, account, profile string) error {
	return config.SetAccountProfile(e.home, channel, agent, account, profile)
}
