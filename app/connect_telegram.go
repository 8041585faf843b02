package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"linco-tray/app/config"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/telegram"
	"linco-tray/bridge/command"
)

// bots are the Telegram accounts.
type bots struct {
	mu       sync.Mutex
	channels map[string]*telegram.Channel // the latest of each account, by its ID
	pairing  *pairing                     // the latest
}

func (a *App) newBot(account config.Account) *telegram.Channel {
	var menu []telegram.Command
	for _, c := range command.New(nil, "", a.commands...).Commands(nil) {
		if c.Name != "remove-account" { // one tap in the menu sends a command
			menu = append(menu, telegram.Command{Name: c.Name, About: c.About})
		}
	}
	id, _, _ := strings.Cut(account.Telegram.Token, ":")
	ch := telegram.New(telegram.Config{
		Account: account.Name, Token: account.Telegram.Token, URL: account.Telegram.URL, Agent: account.Agent,
		StateFile: filepath.Join(a.config.Load().DataDir, "telegram", id+".json"), Commands: menu, Agents: a.botAgents,
		Paired: func() (ids []int64) {
			for _, p := range a.config.Load().Paired[account.ID()] {
				ids = append(ids, p.ID)
			}
			return ids
		},
	}, a.log.Logger)
	a.bots.mu.Lock()
	defer a.bots.mu.Unlock()
	if a.bots.channels == nil {
		a.bots.channels = map[string]*telegram.Channel{}
	}
	a.bots.channels[account.ID()] = ch
	return ch
}

func (a *App) botAgents() (agents []telegram.Agent) {
	for _, installed := range a.installedAgents() {
		info := installed.Info()
		agents = append(agents, telegram.Agent{Name: info.Name, Label: info.Label})
	}
	slices.SortFunc(agents, func(x, y telegram.Agent) int { return strings.Compare(x.Name, y.Name) })
	return agents
}

// bot returns nil for an account that is no bot.
func (a *App) bot(account config.Account) *telegram.Channel {
	a.bots.mu.Lock()
	defer a.bots.mu.Unlock()
	return a.bots.channels[account.ID()]
}

// pairedChat is a paired person's private chat with a bot, as Hub.AskIn and Hub.TellIn address it.
type pairedChat struct {
	ID, Label string // ID stays the same across restarts
	Channel   string
	Turn      channel.Turn
}

func (a *App) pairedChats() (chats []pairedChat) {
	cfg := a.config.Load()
	for _, account := range cfg.Accounts {
		for _, p := range cfg.Paired[account.ID()] {
			if ch := a.bot(account); ch != nil {
				chats = append(chats, pairedChat{chatID(account, p.ID), p.Name + " on @" + account.Name, ch.Info().ID, ch.Private(p.ID)})
			}
		}
	}
	return chats
}

func chatID(bot config.Account, user int64) string {
	return bot.Name + "/" + strconv.FormatInt(user, 10)
}

// AddBot checks the token in a text, and saves its bot. An empty address or agent keeps the saved one, or the default.
func AddBot(ctx context.Context, home, text, address, agent string) (config.Account, error) {
	token := telegram.FindToken(text)
	if token == "" {
		return config.Account{}, errors.New("That is not a bot's token, which looks like 123456789:AAF4c… Send /newbot to @BotFather in Telegram to get one.")
	}
	if address = strings.TrimSpace(address); address == "" {
		address = config.BotURL(home, token)
	}
	username, err := telegram.Check(ctx, address, token)
	if err != nil {
		return config.Account{}, fmt.Errorf("Nothing was saved. %w", err)
	}
	return config.AddBot(home, agent, username, config.Telegram{Token: token, URL: address})
}
