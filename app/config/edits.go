package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"linco-tray/app/accounts/apps"
)

// NewAccount is what `init` is told. Empty names mean the defaults.
type NewAccount struct {
	Channel, Agent, Name string
	// Token is "appId:appSecret". AppID and AppSecret replace its halves.
	Token, AppID, AppSecret string
	URL                     string
	AllowInsecure           bool
	Force                   bool // replace other credentials
}

// ErrOtherToken is wrapped by the error about an account that has another token, where Force is not set.
var ErrOtherToken = errors.New("already has another token")

// AddAccount saves an account, makes it the default and returns its names.
func AddAccount(home string, n NewAccount) (Account, error) {
	return n.add(home, Edit)
}

// PreviewAccount returns the account that AddAccount would put into use, and saves nothing.
func PreviewAccount(home string, n NewAccount) (Account, error) {
	root, err := read(home)
	if errors.Is(err, ErrEmpty) {
		root = emptyObject()
	} else if err != nil {
		return Account{}, err
	}
	a, err := n.add(home, func(_ string, change func(*Object) error) error { return change(root) })
	if err != nil {
		return a, err
	}
	r := newResolver(home, root)
	return r.account(listed{a, root.Child("channels", a.Channel, "agents", a.Agent, "accounts", a.Name)}, false), r.err
}

func (n NewAccount) add(home string, edit func(home string, change func(root *Object) error) error) (Account, error) {
	a := Account{
		Channel: channelName(cmp.Or(strings.TrimSpace(n.Channel), DefaultChannel)),
		Agent:   cmp.Or(strings.ToLower(strings.TrimSpace(n.Agent)), DefaultAgent),
		Name:    cmp.Or(strings.TrimSpace(n.Name), DefaultAccount),
	}
	if kind, isBot := apps.Find(a.Channel); isBot {
		return a, fmt.Errorf("Add a %s bot with `linco-tray %s add`.", kind.Label, kind.Name)
	}
	// cmd.exe passes single quotes on.
	token := parseToken(strings.Trim(n.Token, "\"' \t\r\n"))
	login := credentials{cmp.Or(strings.TrimSpace(n.AppID), token.id), cmp.Or(strings.TrimSpace(n.AppSecret), token.secret)}
	if login.id == "" || login.secret == "" {
		return a, errors.New(`Give the account's token as --token "appId:appSecret", or as --app-id and --app-secret.`)
	}
	return a, edit(home, func(root *Object) error {
		r := resolver{reader: reader{file: File(home)}, root: root, im: root.Child("im")}
		r.object(root, "channels", a.Channel, "agents", a.Agent, "accounts", a.Name)
		active := r.list(nil, root.value("activeChannels"))
		if r.err != nil {
			return r.err
		}
		// The channel that was active by default must stay so.
		if was := cmp.Or(root.Text("defaultChannel"), DefaultChannel); len(active) == 0 && root.Child("channels", was) != nil {
			active = []string{was}
		}
		if !containsFold(active, a.Channel) {
			active = append(active, a.Channel)
		}
		root.Set("defaultChannel", a.Channel)
		root.Set("defaultAgent", a.Agent)
		root.Set("activeChannels", active)
		agent := root.Make("channels", a.Channel, "agents", a.Agent)
		agent.Set("defaultAccount", a.Name)
		entry := agent.Make("accounts", a.Name)
		if old := r.written(entry); old != (credentials{}) && old != login && !n.Force {
			return fmt.Errorf("The account %s %w. Add --force to replace it, or name a new account with --account.", a.ID(), ErrOtherToken)
		}
		entry.Delete("token")
		entry.Set("appId", login.id)
		entry.Set("appSecret", login.secret)
		entry.Set("enabled", true)
		if address := strings.TrimSpace(n.URL); address != "" {
			entry.Set("wsUrl", address)
		}
		if n.AllowInsecure {
			entry.Set("allowInsecureWs", true)
		}
		link := r.linco(listed{a, entry}, false)
		if link.URL == "" {
			return fmt.Errorf("The channel %q has no default address. Add --ws-url, or use the channel linco or linco-demo.", a.Channel)
		}
		return link.CheckURL()
	})
}

func channelOrDefault(root *Object, channel string) string {
	return cmp.Or(strings.TrimSpace(channel), root.Text("defaultChannel"), DefaultChannel)
}

// RemoveAccount deletes an account, repairs the defaults and returns the account's full names.
// An empty channel or name means the default one; an empty agent, the one that has the account.
func RemoveAccount(home, channel, agent, name string) (removed Account, err error) {
	err = Edit(home, func(root *Object) error {
		removed = Account{Channel: channelOrDefault(root, channel), Name: cmp.Or(strings.TrimSpace(name), DefaultAccount)}
		agents := root.Child("channels", removed.Channel, "agents")
		owners := slices.DeleteFunc(agents.Keys(), func(owner string) bool {
			return agents.Child(owner, "accounts").find(removed.Name) == nil || agent != "" && !strings.EqualFold(owner, agent)
		})
		if preferred := root.Text("defaultAgent"); containsFold(owners, preferred) {
			owners = []string{preferred}
		}
		switch {
		case len(owners) == 0:
			return fmt.Errorf("The channel %s has no account %q for %s. Check --account, --agent and --channel.",
				removed.Channel, removed.Name, cmp.Or(agent, "any agent"))
		case len(owners) > 1:
			return fmt.Errorf("Several agents have an account %q: %s. Choose one with --agent.", removed.Name, strings.Join(owners, ", "))
		}
		removed.Agent = strings.ToLower(owners[0])
		agents.Child(owners[0], "accounts").Delete(removed.Name)
		repairDefaults(root, removed)
		return nil
	})
	return removed, err
}

func repairDefaults(root *Object, removed Account) {
	agents := root.Child("channels", removed.Channel, "agents")
	agent := agents.Child(removed.Agent)
	accounts := agent.Child("accounts")
	if left := accounts.Keys(); len(left) > 0 {
		if accounts.find(agent.Text("defaultAccount")) == nil {
			agent.Set("defaultAccount", cmp.Or(firstEnabled(accounts), left[0]))
		}
		return
	}
	agent.Delete("accounts")
	agent.Delete("defaultAccount")
	if len(agent.Keys()) == 0 {
		agents.Delete(removed.Agent)
	}
	if !strings.EqualFold(channelOrDefault(root, ""), removed.Channel) || !strings.EqualFold(root.Text("defaultAgent"), removed.Agent) {
		return
	}
	if others := agentsWithAccounts(agents); len(others) > 0 {
		root.Set("defaultAgent", others[0])
	} else {
		root.Delete("defaultAgent")
	}
}

// AccountIDs returns the sorted names of a channel's accounts, for all agents, disabled ones too.
func AccountIDs(home, channel string) ([]string, error) {
	root, err := read(home)
	if err != nil {
		return nil, err
	}
	if root.Child("channels", channel) == nil {
		return nil, fmt.Errorf("Unknown channel: %s", channel)
	}
	names := []string{}
	agents := root.Child("channels", channel, "agents")
	for _, agent := range agents.Keys() {
		names = append(names, agents.Child(agent, "accounts").Keys()...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// SetAccountProfile saves the profile, or OpenClaw agent, for an account's future chats.
func SetAccountProfile(home, channel, agent, name, profile string) error {
	return Edit(home, func(root *Object) error {
		owner := filedUnder(root, channel, agent, name)
		entry := root.Child("channels", channel, "agents", owner, "accounts", name)
		if entry == nil {
			return fmt.Errorf("The account %s/%s/%s is not in the settings, so nothing can be saved on it. Add it with `linco-tray init`.", channel, agent, name)
		}
		if owner == agent {
			entry.Set(profileKey(agent), profile)
		} else {
			entry.Make("profiles").Set(agent, profile)
		}
		return nil
	})
}

// SetURLPrefix points a channel's accounts at prefix/<agent>, or with an empty prefix back at their default address.
// An empty channel means the default one; an empty agent, all. It returns the accounts that changed, with their URLs.
func SetURLPrefix(home, channel, agent, prefix string) (changed []Account, err error) {
	var base *url.URL
	if prefix != "" {
		if base, err = parsePrefix(prefix); err != nil {
			return nil, err
		}
	}
	err = Edit(home, func(root *Object) error {
		channel = channelOrDefault(root, channel)
		agents := root.Child("channels", channel, "agents")
		owners := slices.DeleteFunc(agentsWithAccounts(agents), func(owner string) bool { return agent != "" && !strings.EqualFold(owner, agent) })
		if len(owners) == 0 {
			return fmt.Errorf("The channel %s has no account for %s. Check --channel and --agent.", channel, cmp.Or(agent, "any agent"))
		}
		for _, owner := range owners {
			accounts := agents.Child(owner, "accounts")
			for _, name := range accounts.Keys() {
				a, entry := Account{Channel: channel, Agent: strings.ToLower(owner), Name: name}, accounts.Child(name)
				if base != nil {
					a.Linco.URL = base.JoinPath(a.Agent).String()
				}
				switch {
				case entry == nil || entry.Text("wsUrl") == a.Linco.URL:
					continue
				case base == nil:
					entry.Delete("wsUrl")
				default:
					entry.Set("wsUrl", a.Linco.URL)
				}
				changed = append(changed, a)
			}
		}
		return nil
	})
	return changed, err
}

func parsePrefix(prefix string) (*url.URL, error) {
	if prefix = strings.TrimSpace(prefix); !strings.Contains(prefix, "://") {
		prefix = "wss://" + prefix
	}
	u, err := url.Parse(prefix)
	if err != nil || u.Hostname() == "" || !slices.Contains([]string{"wss", "ws", "https", "http"}, u.Scheme) {
		return nil, errors.New("Give a host, or a URL that starts with wss://, ws://, https:// or http://.")
	}
	return &url.URL{
		Scheme: strings.Replace(u.Scheme, "http", "ws", 1),
		Host:   u.Host,
		Path:   cmp.Or(strings.TrimRight(u.Path, "/"), "/socket/ai"),
	}, nil
}
