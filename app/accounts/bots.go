package accounts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"linco-tray/app/accounts/apps"
	"linco-tray/app/config"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/command"
)

// openBot makes the channel of a chat app's account.
func (m *Manager) openBot(kind messenger.Kind, account config.Account) *messenger.Channel {
	table := command.New(nil, "", m.app.Commands...)
	return kind.New(messenger.Config{
		Account: account.Name, Login: account.Login, Agent: account.Agent, DataDir: m.app.Config().DataDir, Agents: m.botAgents,
		Commands: named(table.Commands(nil)),
		Menu: func(name string) []messenger.Command {
			var chosen agent.Agent
			for _, installed := range m.agents.Installed() {
				if installed.Info().Name == name {
					chosen = installed
				}
			}
			return named(table.Menu(chosen))
		},
		Allowed: func() []string { return m.app.Config().Groups[account.ID()] },
		Paired: func() (ids []string) {
			for _, p := range m.app.Config().Paired[account.ID()] {
				ids = append(ids, p.ID)
			}
			return ids
		},
	}, m.app.Log.Logger)
}

func named(commands []command.Command) (list []messenger.Command) {
	for _, c := range commands {
		list = append(list, messenger.Command{Name: c.Name, About: c.About})
	}
	return list
}

func (m *Manager) botAgents() (agents []messenger.Agent) {
	for _, installed := range m.agents.Installed() {
		info := installed.Info()
		agents = append(agents, messenger.Agent{Name: info.Name, Label: info.Label})
	}
	slices.SortFunc(agents, func(a, b messenger.Agent) int { return cmp.Compare(a.Name, b.Name) })
	return agents
}

// bot returns nil for an account that is no bot, or is not in use.
func (m *Manager) bot(account config.Account) *messenger.Channel {
	bot, _ := m.running()[account.ID()].channel.(*messenger.Channel)
	return bot
}

// Chat is a paired person's private chat with a bot, as Hub.AskIn and Hub.TellIn address it.
type Chat struct {
	ID, Label string // ID stays the same across restarts
	Channel   string
	Turn      channel.Turn
}

// Chats lists the private chats of all who are paired.
func (m *Manager) Chats() (chats []Chat) {
	cfg := m.app.Config()
	for _, account := range cfg.Accounts {
		for _, p := range cfg.Paired[account.ID()] {
			if bot := m.bot(account); bot != nil {
				chats = append(chats, Chat{account.Name + "/" + p.ID, p.Name + " on " + Mention(account), bot.Info().ID, bot.Private(p.ID)})
			}
		}
	}
	return chats
}

// Mention writes a bot's name as people know it.
func Mention(bot config.Account) string {
	kind, _ := apps.Find(bot.Channel)
	return kind.Mention(bot.Name)
}

// AddBot checks a login with its service, and only then saves the bot. If that is already saved, it keeps what is left
// empty: its agent, and its server's address.
func AddBot(ctx context.Context, home string, kind messenger.Kind, given messenger.Login, agent string) (config.Account, error) {
	login := messenger.Login{}
	maps.Copy(login, given)
	saved, _ := config.SavedBot(home, kind, given)
	for _, field := range kind.Fields {
		login[field.Key] = cmp.Or(login[field.Key], saved.Login[field.Key], field.Default)
	}
	name, login, err := kind.Check(ctx, login)
	if err != nil {
		return config.Account{}, fmt.Errorf("Nothing was saved. %w", err)
	}
	return config.AddBot(home, kind, agent, name, login)
}
