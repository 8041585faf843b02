package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/telegram"
)

// TelegramChannel holds the bots, in the layout of any other channel. It stays out of "activeChannels", which
// linco-connect reads too, and is active whenever it has an enabled account.
const TelegramChannel = telegram.Name

// Telegram is how to reach a bot.
type Telegram struct{ Token, URL string }

// Person is a Telegram user who is paired with a bot.
type Person struct {
	ID   int64
	Name string // only a reminder
}

func botEntries(r *reader, root *Object) (found []listed) {
	agents := r.object(root, "channels", TelegramChannel, "agents")
	for _, agent := range agents.Keys() {
		accounts := r.object(agents, agent, "accounts")
		for _, name := range accounts.Keys() {
			found = append(found, listed{Account{Channel: TelegramChannel, Agent: strings.ToLower(agent), Name: name}, r.object(accounts, name)})
		}
	}
	return found
}

// botID is a token's public half, which stays when the token is replaced.
func botID(token string) string { return parseToken(token).id }

func (r *resolver) addBots(cfg *Config) {
	cfg.Paired = map[string][]Person{}
	taken := map[string]string{}
	for _, b := range botEntries(&r.reader, r.root) {
		agent, known := cfg.Agents[b.Agent]
		if !r.flag(false, b.entry.value("enabled")) || agent.Off ||
			!selected("LINCO_CHANNEL", b.Channel) || !selected("LINCO_AGENT", b.Agent) || !selected("LINCO_ACCOUNT", b.Name) {
			continue
		}
		b.Profile = r.text(agent.Profile, b.entry.value(profileKey(b.Agent)))
		b.Telegram = Telegram{telegram.FindToken(r.text("", b.entry.value("token"))), r.text(telegram.DefaultURL, b.entry.value("apiUrl"))}
		id, why := botID(b.Telegram.Token), ""
		switch err := telegram.CheckURL(b.Telegram.URL); {
		case !known:
			why = fmt.Sprintf("there is no agent %q. Run `linco-tray telegram add --agent` with another.", b.Agent)
		case id == "":
			why = "its \"token\" is not a bot's. Run `linco-tray telegram add`."
		case err != nil:
			why = "its \"apiUrl\" is refused. " + err.Error()
		case taken[id] != "":
			why = "it is the same bot as " + taken[id] + ". Remove one."
		}
		if why != "" {
			cfg.Skipped++
			r.warn("The account %s is skipped: %s", b.ID(), why)
			continue
		}
		others := r.object(b.entry, "profiles")
		for _, name := range others.Keys() {
			cfg.profiles[channel.Address{Channel: b.Channel, Account: b.Name, Agent: fold(name)}] = r.text("", others.value(name))
		}
		taken[id], agent.Enabled = b.ID(), true
		cfg.Agents[b.Agent], cfg.Accounts, cfg.Paired[b.ID()] = agent, append(cfg.Accounts, b.Account), r.people(b)
	}
}

func (r *resolver) people(b listed) (people []Person) {
	users, listed := r.object(b.entry, "users"), map[int64]bool{}
	for _, key := range users.Keys() {
		if id, err := strconv.ParseInt(strings.TrimSpace(key), 10, 64); err != nil || id <= 0 {
			r.warn("The user %.40q of %s is ignored. Users are listed by their numeric ids: run `linco-tray telegram pair`.", key, b.ID())
		} else if !listed[id] {
			listed[id] = true
			people = append(people, Person{id, users.Text(key)})
		}
	}
	if len(people) == 0 {
		r.warn("Nobody is paired with the bot %s, so it answers no one. Run `linco-tray telegram pair`.", b.Name)
	}
	return people
}

// findBot returns the saved entry of a token's bot. Its entry is nil if there is none.
func findBot(r *reader, root *Object, token string) listed {
	for _, b := range botEntries(r, root) {
		if botID(telegram.FindToken(b.entry.Text("token"))) == botID(token) {
			return b
		}
	}
	return listed{}
}

// filedUnder returns the agent under which a chat's account lies. For a bot that need not be the chat's, which /use changes.
func filedUnder(root *Object, channel, agent, name string) string {
	if fold(channel) != TelegramChannel || root.Child("channels", channel, "agents", agent, "accounts", name) != nil {
		return agent
	}
	for _, b := range botEntries(&reader{}, root) {
		if strings.EqualFold(b.Name, name) {
			return b.Agent
		}
	}
	return agent
}

// AgentOf is filedUnder, for the saved settings.
func AgentOf(home, channel, agent, name string) string {
	root, _ := read(home) // the edit that follows reports a broken file
	return filedUnder(root, channel, agent, name)
}

// BotURL returns the Bot API server that a token's bot is saved with, or else Telegram's own.
func BotURL(home, token string) string {
	root, _ := read(home) // AddBot reports a broken file
	return cmp.Or(findBot(&reader{}, root, token).entry.Text("apiUrl"), telegram.DefaultURL)
}

// HasBot reports whether a token's bot is saved.
func HasBot(home, token string) bool {
	root, _ := read(home) // AddBot reports a broken file
	return findBot(&reader{}, root, token).entry != nil
}

// AddBot saves a bot. One that is already there keeps its name and its people, and with an empty agent its agent.
func AddBot(home, agent, username string, link Telegram) (a Account, err error) {
	err = Edit(home, func(root *Object) error {
		r := reader{file: File(home)}
		old := findBot(&r, root, link.Token)
		a = Account{Channel: TelegramChannel, Agent: cmp.Or(agent, old.Agent, DefaultAgent), Name: cmp.Or(old.Name, username), Telegram: link}
		if r.err != nil {
			return r.err
		}
		agents := root.Make("channels", TelegramChannel, "agents")
		accounts := agents.Make(a.Agent, "accounts")
		// Another bot may have had this username before, and its people are not this one's.
		if old.entry == nil {
			accounts.Delete(a.Name)
		} else if old.Agent != a.Agent {
			*accounts.Make(a.Name) = *old.entry
			agents.Child(old.Agent, "accounts").Delete(old.Name)
			repairDefaults(root, old.Account)
		}
		entry := accounts.Make(a.Name)
		entry.Set("token", link.Token)
		entry.Set("enabled", true)
		if entry.Delete("apiUrl"); link.URL != telegram.DefaultURL {
			entry.Set("apiUrl", link.URL)
		}
		return nil
	})
	return a, err
}

// Pair lets a person use a bot.
func Pair(home string, bot Account, p Person) error {
	return Edit(home, func(root *Object) error {
		entry := findBot(&reader{}, root, bot.Telegram.Token).entry
		if entry == nil {
			return fmt.Errorf("The bot %s is no longer in the settings. Add it with `linco-tray telegram add`.", bot.Name)
		}
		entry.Make("users").Set(strconv.FormatInt(p.ID, 10), p.Name)
		return nil
	})
}

// Unpair takes a person off the bot of that name or, with none, off all. It returns the bots' names.
func Unpair(home, bot string, id int64) (names []string, err error) {
	err = Edit(home, func(root *Object) error {
		for _, b := range botEntries(&reader{}, root) {
			users := b.entry.Child("users")
			for _, key := range users.Keys() {
				if n, _ := strconv.ParseInt(strings.TrimSpace(key), 10, 64); n == id && (bot == "" || strings.EqualFold(bot, b.Name)) && users.Delete(key) {
					names = append(names, b.Name)
				}
			}
		}
		if len(names) == 0 {
			return fmt.Errorf("The user %d is not paired. `linco-tray telegram list` shows who is.", id)
		}
		return nil
	})
	return names, err
}
