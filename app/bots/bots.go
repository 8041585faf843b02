// Package bots keeps the Telegram accounts: their channels, adding one, and pairing people with them.
package bots

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"

	"linco-tray/app/config"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/channel/telegram"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/status"
)

// Deps is what the app lends to its bots.
type Deps struct {
	Hub    *chat.Hub
	Log    *slog.Logger
	Config func() *config.Config // the settings in force
	Reload func() error
	// Settled waits until a link is up, or a new attempt has failed.
	Settled  func(ctx context.Context, link string) status.Link
	Commands []command.Command // the app's own
	Agents   func() []messenger.Agent
}

// Bots is safe for concurrent use.
type Bots struct {
	ctx  context.Context // ends when the app begins to shut down
	deps Deps

	mu       sync.Mutex
	channels map[string]*messenger.Channel // the latest of each account, by its ID
	pairing  *pairing                      // the latest
}

// New does no I/O.
func New(ctx context.Context, deps Deps) *Bots {
	return &Bots{ctx: ctx, deps: deps, channels: map[string]*messenger.Channel{}}
}

// Open makes an account's channel, which takes the place of any earlier one.
func (b *Bots) Open(account config.Account) *messenger.Channel {
	var menu []messenger.Command
	for _, c := range command.New(nil, "", b.deps.Commands...).Commands(nil) {
		if c.Name != "remove-account" { // one tap in the menu sends a command
			menu = append(menu, messenger.Command{Name: c.Name, About: c.About})
		}
	}
	ch := telegram.Kind.New(messenger.Config{
		Account: account.Name, Login: messenger.Login{"token": account.Telegram.Token, "apiUrl": account.Telegram.URL}, Agent: account.Agent,
		DataDir: b.deps.Config().DataDir, Commands: menu, Agents: b.deps.Agents,
		Paired: func() (ids []string) {
			for _, p := range b.deps.Config().Paired[account.ID()] {
				ids = append(ids, strconv.FormatInt(p.ID, 10))
			}
			return ids
		},
	}, b.deps.Log)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.channels[account.ID()] = ch
	return ch
}

// Channel returns nil for an account that is no bot.
func (b *Bots) Channel(account config.Account) *messenger.Channel {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.channels[account.ID()]
}

// Chat is a paired person's private chat with a bot, as Hub.AskIn and Hub.TellIn address it.
type Chat struct {
	ID, Label string // ID stays the same across restarts
	Channel   string
	Turn      channel.Turn
}

// Chats lists the private chats of all who are paired.
func (b *Bots) Chats() (chats []Chat) {
	cfg := b.deps.Config()
	for _, account := range cfg.Accounts {
		for _, p := range cfg.Paired[account.ID()] {
			if ch := b.Channel(account); ch != nil {
				chats = append(chats, Chat{chatID(account, p.ID), p.Name + " on @" + account.Name, ch.Info().ID, ch.Private(strconv.FormatInt(p.ID, 10))})
			}
		}
	}
	return chats
}

func chatID(bot config.Account, user int64) string {
	return bot.Name + "/" + strconv.FormatInt(user, 10)
}

// Add checks the token in a text, and saves its bot. An empty address or agent keeps the saved one, or the default.
func Add(ctx context.Context, home, text, address, agent string) (config.Account, error) {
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
