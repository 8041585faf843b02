package config

import (
	"cmp"
	"log/slog"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"linco-tray/app/accounts/apps"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/files"
)

const mib = 1 << 20

// resolver works out a Config from the file and the environment.
type resolver struct {
	reader
	root, im *Object
	active   []string           // channels
	isActive map[string]bool    // the same, by their folded names
	defaults map[string]*Object // what defaultEntry has found, by agent
	// chosen names the overall default account, whose entry is chosenEntry if the file has one.
	chosen      Account
	chosenEntry *Object
	skipped     []Skipped
}

func newResolver(home string, root *Object) *resolver {
	r := &resolver{reader: reader{file: File(home)}, root: root}
	r.im = r.object(root, "im")
	r.choose()
	return r
}

func resolve(home string, root *Object) (*Config, error) {
	r := newResolver(home, root)
	cfg := &Config{Home: home, DataDir: home, LogLevel: r.logLevel(), Page: r.page(), Limits: r.limits(), Voice: r.voice()}
	if moved := r.path(root.value("lincoHome")); moved != "" && !variable("LINCO_HOME").given() {
		cfg.DataDir = under(home, moved)
	}
	cfg.Agents = r.agents()
	for _, name := range []string{r.chosen.Agent, cfg.Page.Agent} {
		if _, known := cfg.Agents[name]; !known {
			r.warn("There is no agent %q to be the default. Correct \"defaultAgent\" or \"defaultLocalAgent\".", name)
		}
	}
	cfg.Accounts = r.accounts(cfg.Agents)
	cfg.profiles = map[channel.Address]string{}
	cfg.Paired, cfg.Groups = map[string][]Person{}, map[string][]string{}
	for _, kind := range apps.All {
		r.addBots(cfg, kind)
	}
	for _, a := range cfg.Accounts {
		if a.Profile != "" {
			cfg.profiles[channel.Address{Channel: a.Channel, Account: a.Name, Agent: a.Agent}] = a.Profile
		}
	}
	cfg.secrets = secrets(root, cfg)
	cfg.Skipped, cfg.Warnings = r.skipped, r.warnings
	return cfg, r.err
}

// choose finds the active channels and the overall default account.
func (r *resolver) choose() {
	c := &r.chosen
	c.Channel = r.text(DefaultChannel, variable("LINCO_CHANNEL"), r.root.value("defaultChannel"))
	r.active = r.list(nil, variable("LINCO_CHANNEL"), r.root.value("activeChannels"))
	if len(r.active) == 0 {
		r.active = []string{c.Channel}
	}
	r.isActive = map[string]bool{}
	for _, channel := range r.active {
		r.isActive[fold(channel)] = true
	}
	agents := r.object(r.root, "channels", c.Channel, "agents")
	sole := DefaultAgent
	if names := agentsWithAccounts(agents); len(names) == 1 {
		sole = names[0]
	}
	c.Agent = strings.ToLower(r.text(sole, variable("LINCO_AGENT"), r.root.value("defaultAgent")))
	c.Name = r.text(DefaultAccount, variable("LINCO_ACCOUNT"), agents.Child(c.Agent).value("defaultAccount"))
	r.chosenEntry = agents.Child(c.Agent, "accounts", c.Name)
}

func (r *resolver) logLevel() (level slog.Level) {
	name := strings.ToLower(r.text("info", variable("LOG_LEVEL"), r.root.value("logLevel")))
	if level.UnmarshalText([]byte(strings.TrimSuffix(name, "ing"))) != nil {
		r.warn("The log level %q is unknown, so info is used. Use debug, info, warn or error.", name)
	}
	return level
}

func (r *resolver) page() Page {
	web := r.object(r.root, "localWeb")
	chat := r.flag(false, variable("LINCO_LOCAL_IM_ENABLED"), web.value("imEnabled"))
	page := Page{
		Enabled: r.flag(r.flag(false, web.value("enabled")) || chat, variable("LINCO_LOCAL_WEB_ENABLED")),
		Agent:   strings.ToLower(r.text(r.chosen.Agent, variable("LINCO_LOCAL_AGENT"), r.root.value("defaultLocalAgent"))),
		Port: int(first(&r.reader, 3011, "a port from 0 to 65535", []value{variable("PORT"), r.root.value("port")},
			func(v value) (int64, bool) { return v.whole(65535) })),
	}
	written := r.text("localhost", r.root.value("host"))
	if loopback(written) == "" {
		r.warn("The \"host\" setting is ignored: the test page is for this computer only. Remove it, and use an SSH tunnel from elsewhere.")
	}
	// Some shells set HOST to the computer's name, so it earns no warning.
	page.Host = cmp.Or(loopback(variable("HOST").text), loopback(written), "127.0.0.1")
	return page
}

// loopback returns host as an IP address, or "" if it is not a loopback one.
func loopback(host string) string {
	if strings.EqualFold(host, "localhost") {
		return "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil && ip.IsLoopback() {
		return ip.Unmap().String()
	}
	return ""
}

func (r *resolver) limits() Limits {
	key, usual := r.root.value, chat.Config{}.WithDefaults()
	return Limits{
		Attachments: channel.Limits{
			Count:      r.count(usual.Attachments.Count, variable("MAX_ATTACHMENT_COUNT"), key("maxAttachmentCount")),
			FileBytes:  r.size(usual.Attachments.FileBytes, variable("MAX_ATTACHMENT_BYTES"), key("maxAttachmentBytes")),
			TotalBytes: r.size(usual.Attachments.TotalBytes, variable("MAX_TOTAL_ATTACHMENT_BYTES"), key("maxTotalAttachmentBytes")),
			Blocked:    r.blockedExtensions(),
		},
		AttachmentsDirName: first(&r.reader, usual.AttachmentsDir, `one folder name other than "workspace"`,
			[]value{variable("ATTACHMENTS_DIR_NAME"), key("attachmentsDirName")}, attachmentsDirName),
		AttachmentMaxAge:    r.span(30*24*time.Hour, 24*time.Hour, key("attachmentMaxAgeDays")),
		AttachmentDiskBytes: r.size(2048*mib, key("maxAttachmentDiskBytes")),
		Queue:               r.count(usual.MaxQueue, variable("MAX_MESSAGE_QUEUE"), key("maxMessageQueue")),
		ApprovalTimeout:     r.millis(usual.ApprovalTimeout, key("approvalTimeoutMs")),
		WorkingAgents:       r.count(usual.MaxWorking, key("maxWorkingAgents")),
		IdleAgents:          r.count(usual.MaxIdle, key("maxIdleAgents")),
		AgentIdle: r.millis(0, variable("LINCO_IM_IDLE_SESSION_MS"), key("agentIdleMs"),
			r.chosenEntry.value("idleSessionMs"), r.im.value("idleSessionMs")),
	}
}

// attachmentsDirName is strict because old files in that folder get deleted.
func attachmentsDirName(v value) (string, bool) {
	name := v.text
	return name, filepath.IsLocal(name) && name != "." && !strings.ContainsAny(name, `/\`) && !strings.EqualFold(name, "workspace")
}

func (r *resolver) blockedExtensions() []string {
	blocked := r.list(slices.Clone(files.DefaultBlocked),
		variable("UNSAFE_ATTACHMENT_EXTENSIONS"), r.root.value("unsafeAttachmentExtensions"))
	for i, ext := range blocked {
		blocked[i] = "." + strings.ToLower(strings.TrimLeft(ext, "*."))
	}
	if r.flag(false, r.root.value("allowUnsafeAttachments")) || variable("ALLOW_UNSAFE_ATTACHMENTS").text == "1" {
		return nil
	}
	return blocked
}

// secrets collects the credentials in use, and every value in the file whose key looks like a credential's.
func secrets(root *Object, cfg *Config) []string {
	found := []string{variable("LINCO_APP_SECRET").text, parseToken(variable("LINCO_TOKEN").text).secret, cfg.Voice.Key}
	for _, account := range cfg.Accounts {
		found = append(found, account.Linco.AppSecret)
	}
	for _, a := range cfg.Agents {
		found = append(found, a.Gateway.Key, agentVariable(a.Name, "APP_SECRET").text)
	}
	var walk func(o *Object, depth int)
	walk = func(o *Object, depth int) {
		if o == nil || depth == 0 {
			return
		}
		for _, m := range o.members() {
			key := strings.ToLower(strings.TrimSpace(m.Key))
			if slices.ContainsFunc([]string{"secret", "token", "key", "password"}, func(end string) bool { return strings.HasSuffix(key, end) }) {
				text := o.Text(m.Key)
				found = append(found, text, parseToken(text).secret)
			}
			walk(o.Child(m.Key), depth-1)
		}
	}
	walk(root, 8) // accounts lie 7 deep
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(s string) bool { return s == "" })
}
