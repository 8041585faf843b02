package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/channel/linco"
)

// The names that apply where none is given.
const (
	DefaultChannel = "linco"
	DefaultAgent   = "claude"
	DefaultAccount = "default"
)

// listed is an account with its entry in the file, which is nil for one that only the environment defines.
type listed struct {
	Account
	entry *Object
}

func (a Account) is(other Account) bool { return strings.EqualFold(a.ID(), other.ID()) }

func (r *resolver) skip(a listed, format string, args ...any) {
	why := fmt.Sprintf(format, args...)
	r.skipped = append(r.skipped, Skipped{a.Account, why})
	r.warn("The account %s is skipped: %s", a.ID(), why)
}

// account fills in an account that speaks Linco's protocol.
func (r *resolver) account(a listed, alone bool) Account {
	key := profileKey(a.Agent)
	a.Profile = r.text("", a.entry.value(key), profileVariable(a.Agent), r.root.Child("agents", a.Agent).value(key))
	a.Linco = r.linco(a, alone)
	return a.Account
}

func (r *resolver) accounts(agents map[string]Agent) (accounts []Account) {
	candidates := r.enabledAccounts()
	if len(candidates) == 0 && r.chosenEntry == nil {
		unlisted := listed{Account: r.chosen}
		switch {
		case r.credentials(unlisted, true) == credentials{}:
		case agents[r.chosen.Agent].Enabled:
			candidates = append(candidates, unlisted)
		default:
			r.warn("A token is set, but no account uses it. Run `linco-tray init`, or set %s=1.", agentVariable(r.chosen.Agent, "ENABLED").name)
		}
	}
	taken := map[[3]string]string{}
	for _, c := range candidates {
		a, known := agents[c.Agent]
		if !known {
			r.skip(c, "there is no agent %q. Correct the name, or set agents.%[1]s.command.", c.Agent)
		}
		if !known || a.Off {
			continue
		}
		c.Account = r.account(c, len(candidates) == 1)
		login := [3]string{linco.Server(c.Channel, c.Agent, c.Linco.URL), c.Linco.AppID, c.Linco.AppSecret}
		switch {
		case c.Linco.AppID == "" || c.Linco.AppSecret == "":
			r.skip(c, "it lacks an appId or an appSecret. Run `linco-tray init --force` with its token.")
		case c.Linco.URL == "":
			r.skip(c, "its channel has no default address. Set its \"wsUrl\".")
		case taken[login] != "":
			r.skip(c, "it has the token of %s, and they would disconnect each other. Remove one.", taken[login])
		default:
			taken[login] = c.ID()
			accounts = append(accounts, c.Account)
		}
	}
	return accounts
}

// enabledAccounts lists the file's enabled accounts in active channels, as far as the environment selects them.
func (r *resolver) enabledAccounts() (found []listed) {
	channels := r.object(r.root, "channels")
	for _, channel := range channels.Keys() {
		if !r.isActive[fold(channel)] || isChatApp(channel) {
			continue
		}
		agents := r.object(channels, channel, "agents")
		for _, agent := range agents.Keys() {
			accounts := r.object(agents, agent, "accounts")
			for _, name := range accounts.Keys() {
				entry := r.object(accounts, name)
				if r.flag(false, entry.value("enabled")) && selected("LINCO_AGENT", agent) && selected("LINCO_ACCOUNT", name) {
					found = append(found, listed{Account{Channel: channelName(channel), Agent: strings.ToLower(agent), Name: name}, entry})
				}
			}
		}
	}
	return found
}

// selected reports whether a variable is unset or holds this name.
func selected(variableName, name string) bool {
	only := variable(variableName).text
	return only == "" || strings.EqualFold(only, name)
}

func containsFold(list []string, name string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, name) })
}

// channelName corrects the case of the channels that we know. Other names stay, because saved chats are filed by them.
func channelName(name string) string {
	if builtinChannel(name) {
		return strings.ToLower(name)
	}
	return name
}

func builtinChannel(name string) bool { return linco.DefaultURL(strings.ToLower(name), "") != "" }

func (r *resolver) linco(a listed, alone bool) Linco {
	tunable := func(fallback time.Duration, suffix, key string) time.Duration {
		return r.millis(fallback, variable("LINCO_IM_"+suffix), a.entry.value(key), r.chosenEntry.value(key), r.im.value(key))
	}
	insecure := []value{a.entry.value("allowInsecureWs"), r.im.value("allowInsecureWs")}
	if a.entry == nil {
		insecure[0] = variable("LINCO_IM_ALLOW_INSECURE_WS")
	}
	login, usual := r.credentials(a, alone), linco.Config{}.WithDefaults()
	return Linco{
		URL: r.address(a), AppID: login.id, AppSecret: login.secret,
		AgentID:        r.text(usual.AgentID, variable("LINCO_AGENT_ID"), a.entry.value("agentId"), r.im.value("agentId")),
		AllowInsecure:  r.flag(false, insecure...),
		MaxFrameBytes:  r.size(usual.MaxFrame, variable("MAX_WS_PAYLOAD_BYTES"), r.root.value("maxWsPayloadBytes")),
		ReconnectMin:   tunable(usual.ReconnectMin, "RECONNECT_MIN_MS", "reconnectMinMs"),
		ReconnectMax:   tunable(usual.ReconnectMax, "RECONNECT_MAX_MS", "reconnectMaxMs"),
		Heartbeat:      tunable(usual.Heartbeat, "HEARTBEAT_MS", "heartbeatMs"),
		ConnectTimeout: tunable(usual.ConnectTimeout, "CONNECT_TIMEOUT_MS", "connectTimeoutMs"),
		EarlyReply:     tunable(usual.EarlyReply, "EARLY_REPLY_MS", "earlyReplyMs"),
	}
}

func (r *resolver) address(a listed) string {
	sources := []value{a.entry.value("wsUrl"), agentVariable(a.Agent, "WS_URL")}
	if a.Agent == "claude" {
		sources = append(sources, variable("LINCO_WS_URL"))
	}
	return r.text(linco.DefaultURL(strings.ToLower(a.Channel), a.Agent), append(sources, r.root.Child("agents", a.Agent).value("wsUrl"))...)
}

// CheckURL says why a connection to the address would be refused, if it would.
func (l Linco) CheckURL() error { return linco.CheckURL(l.URL, l.AllowInsecure) }

type credentials struct{ id, secret string }

// parseToken splits "appId:appSecret" at its first colon.
func parseToken(token string) credentials {
	id, secret, _ := strings.Cut(token, ":")
	return credentials{strings.TrimSpace(id), strings.TrimSpace(secret)}
}

// or fills the gaps from other, unless that is another app's.
func (c credentials) or(other credentials) credentials {
	if c.id != "" && other.id != "" && c.id != other.id {
		return c
	}
	return credentials{cmp.Or(c.id, other.id), cmp.Or(c.secret, other.secret)}
}

func (r *resolver) written(o *Object) credentials {
	return credentials{r.text("", o.value("appId")), r.text("", o.value("appSecret"))}.or(parseToken(r.text("", o.value("token"))))
}

// credentials gives each source to one account at most, so that no token is sent to another account's server.
func (r *resolver) credentials(a listed, alone bool) credentials {
	login := r.written(a.entry)
	if alone || a.is(r.chosen) {
		env := credentials{variable("LINCO_APP_ID").text, variable("LINCO_APP_SECRET").text}.or(parseToken(variable("LINCO_TOKEN").text))
		if variable("LINCO_ACCOUNT").given() {
			login = env.or(login)
		} else if a.is(r.chosen) {
			login = login.or(env)
		}
	}
	if a.entry == nil || a.entry == r.defaultEntry(a.Agent) {
		env := credentials{agentVariable(a.Agent, "APP_ID").text, agentVariable(a.Agent, "APP_SECRET").text}
		login = login.or(env).or(r.written(r.root.Child("agents", a.Agent)))
	}
	return login
}

// firstEnabled returns the name of the first enabled account, or "".
func firstEnabled(accounts *Object) string {
	for _, name := range accounts.Keys() {
		if on, _ := accounts.Child(name).value("enabled").boolean(); on {
			return name
		}
	}
	return ""
}

func agentsWithAccounts(agents *Object) []string {
	return slices.DeleteFunc(agents.Keys(), func(name string) bool { return len(agents.Child(name, "accounts").Keys()) == 0 })
}
