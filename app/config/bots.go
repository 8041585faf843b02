package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linco-tray/app/accounts/apps"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// A bot is an account of a chat app, and is filed like any other. Its channel stays out of "activeChannels", which
// linco-connect reads too, and is active whenever it has an enabled account.

// Person is someone who is paired with a bot.
type Person struct {
	ID   string `json:"id"`
	Name string `json:"name"` // only a reminder
}

func isChatApp(channel string) bool {
	_, found := apps.Find(channel)
	return found
}

func botEntries(r *reader, root *Object, channel string) (found []listed) {
	agents := r.object(root, "channels", channel, "agents")
	for _, agent := range agents.Keys() {
		accounts := r.object(agents, agent, "accounts")
		for _, name := range accounts.Keys() {
			found = append(found, listed{Account{Channel: channel, Agent: strings.ToLower(agent), Name: name}, r.object(accounts, name)})
		}
	}
	return found
}

func (r *reader) login(kind messenger.Kind, entry *Object) messenger.Login {
	login := messenger.Login{}
	for _, field := range kind.Fields {
		login[field.Key] = r.text(field.Default, entry.value(field.Key))
	}
	return login
}

func (r *resolver) addBots(cfg *Config, kind messenger.Kind) {
	taken := map[string]string{}
	for _, b := range botEntries(&r.reader, r.root, kind.Name) {
		agent, known := cfg.Agents[b.Agent]
		if !r.flag(false, b.entry.value("enabled")) || agent.Off ||
			!selected("LINCO_CHANNEL", b.Channel) || !selected("LINCO_AGENT", b.Agent) || !selected("LINCO_ACCOUNT", b.Name) {
			continue
		}
		login, id, err := kind.Read(r.login(kind, b.entry))
		switch {
		case !known:
			r.skip(b, "there is no agent %q. Run `linco-tray %s add --agent` with another.", b.Agent, kind.Name)
		case err != nil:
			r.skip(b, "its login is refused. %v Then run `linco-tray %s add`.", err, kind.Name)
		case taken[id] != "":
			r.skip(b, "it is the same bot as %s. Remove one.", taken[id])
		default:
			b.Login, taken[id], agent.Enabled = login, b.ID(), true
			cfg.Agents[b.Agent] = agent
			r.addBot(cfg, kind, b)
		}
	}
}

func (r *resolver) addBot(cfg *Config, kind messenger.Kind, b listed) {
	b.Profile = r.text(cfg.Agents[b.Agent].Profile, b.entry.value(profileKey(b.Agent)))
	others := r.object(b.entry, "profiles")
	for _, name := range others.Keys() {
		cfg.profiles[channel.Address{Channel: b.Channel, Account: b.Name, Agent: fold(name)}] = r.text("", others.value(name))
	}
	cfg.Accounts = append(cfg.Accounts, b.Account)
	cfg.Paired[b.ID()], cfg.Groups[b.ID()] = r.people(kind, b), r.list(nil, b.entry.value("groups"))
}

func (r *resolver) people(kind messenger.Kind, b listed) (people []Person) {
	users := r.object(b.entry, "users")
	for _, id := range users.Keys() {
		if !kind.ValidUser(id) {
			r.warn("The user %q of %s is ignored. Users are listed by their ids: run `linco-tray %s pair`.", render.Shorten(id, 40), b.ID(), kind.Name)
		} else if !slices.ContainsFunc(people, func(p Person) bool { return p.ID == id }) {
			people = append(people, Person{id, users.Text(id)})
		}
	}
	if len(people) == 0 {
		r.warn("Nobody is paired with the bot %s, so it answers no one. Run `linco-tray %s pair`.", b.Name, kind.Name)
	}
	return people
}

// findBot returns the saved entry of a login's bot, whatever token that has now. Its entry is nil if there is none.
func findBot(r *reader, root *Object, kind messenger.Kind, login messenger.Login) listed {
	_, id, _ := kind.Read(login)
	for _, b := range botEntries(r, root, kind.Name) {
		b.Login = r.login(kind, b.entry)
		if _, saved, _ := kind.Read(b.Login); saved == id && id != "" {
			return b
		}
	}
	return listed{}
}

// SavedBot returns the account that a login's bot is saved as, if it is.
func SavedBot(home string, kind messenger.Kind, login messenger.Login) (Account, bool) {
	root, _ := read(home) // AddBot reports a broken file
	b := findBot(&reader{}, root, kind, login)
	return b.Account, b.entry != nil
}

// filedUnder returns the agent under which a chat's account lies. For a bot that need not be the chat's, which /use changes.
func filedUnder(root *Object, channel, agent, name string) string {
	if !isChatApp(channel) || root.Child("channels", channel, "agents", agent, "accounts", name) != nil {
		return agent
	}
	for _, b := range botEntries(&reader{}, root, channel) {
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

// AddBot saves a bot. One that is already there keeps its name and its people, and with an empty agent its agent.
func AddBot(home string, kind messenger.Kind, agent, name string, login messenger.Login) (a Account, err error) {
	err = Edit(home, func(root *Object) error {
		r := reader{file: File(home)}
		old := findBot(&r, root, kind, login)
		a = Account{Channel: kind.Name, Agent: cmp.Or(agent, old.Agent, DefaultAgent), Name: cmp.Or(old.Name, name), Login: login}
		if r.err != nil {
			return r.err
		}
		agents := root.Make("channels", kind.Name, "agents")
		accounts := agents.Make(a.Agent, "accounts")
		// Another bot may have had this name before, and its people are not this one's.
		if old.entry == nil {
			accounts.Delete(a.Name)
		} else if old.Agent != a.Agent {
			accounts.Set(a.Name, old.entry.json)
			agents.Child(old.Agent, "accounts").Delete(old.Name)
			repairDefaults(root, old.Account)
		}
		entry := accounts.Make(a.Name)
		for _, field := range kind.Fields {
			if value := login[field.Key]; value == "" || value == field.Default {
				entry.Delete(field.Key)
			} else {
				entry.Set(field.Key, value)
			}
		}
		entry.Set("enabled", true)
		return nil
	})
	return a, err
}

// editBot changes the entry of a bot that is in use.
func editBot(home string, bot Account, change func(entry *Object)) error {
	return Edit(home, func(root *Object) error {
		kind, _ := apps.Find(bot.Channel)
		entry := findBot(&reader{}, root, kind, bot.Login).entry
		if entry == nil {
			return fmt.Errorf("The bot %s is no longer in the settings. Add it with `linco-tray %s add`.", bot.Name, bot.Channel)
		}
		change(entry)
		return nil
	})
}

// Pair lets a person use a bot.
func Pair(home string, bot Account, p Person) error {
	return editBot(home, bot, func(entry *Object) { entry.Make("users").Set(p.ID, p.Name) })
}

// AllowGroup says whether a bot may post in a group chat that unpaired people can read.
func AllowGroup(home string, bot Account, group string, allow bool) error {
	return editBot(home, bot, func(entry *Object) {
		groups := slices.DeleteFunc(entry.value("groups").items(), func(id string) bool { return id == group })
		if allow {
			groups = append(groups, group)
		}
		if entry.Set("groups", groups); len(groups) == 0 {
			entry.Delete("groups")
		}
	})
}

// Unpair takes a person off a channel's bot of that name or, with none, off all its bots. It returns the bots' names.
func Unpair(home, channel, bot, id string) (names []string, err error) {
	err = Edit(home, func(root *Object) error {
		for _, b := range botEntries(&reader{}, root, channel) {
			if bot != "" && !strings.EqualFold(bot, b.Name) {
				continue
			}
			users, found := b.entry.Child("users"), false
			for slices.Contains(users.Keys(), id) && users.Delete(id) { // an id may stand twice, with stray spaces
				found = true
			}
			if found {
				names = append(names, b.Name)
			}
		}
		if len(names) == 0 {
			return fmt.Errorf("The user %s is not paired. `linco-tray %s list` shows who is.", render.Shorten(id, 80), channel)
		}
		return nil
	})
	return names, err
}
