package config

import (
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/approval"
)

// place is a kind of object in the settings, with the keys that are known there.
type place struct {
	keys   string // with spaces between
	advice string // for one of them that stands elsewhere
}

const (
	// agentWide are the keys that an agent's default account may set for the whole agent.
	agentWide   = "bin addRuntimeDir networkAccess gatewayUrl baseUrl apiKey autoStartGateway gatewayStartTimeoutMs turnTimeoutMs compactionTimeoutMs "
	profileKeys = "profile openclawAgentId "
	linkKeys    = "agentId allowInsecureWs reconnectMinMs reconnectMaxMs heartbeatMs connectTimeoutMs earlyReplyMs "
	accountKeys = profileKeys + linkKeys + "enabled appId appSecret token wsUrl "
	agentKeys   = agentWide + profileKeys + "enabled command args env model effort reasoningEffort instructions profileScopedGateway " +
		"hermesBin hermesHome appId appSecret token wsUrl"
)

// The lists end with the keys of linco-connect that have no effect, which are no slips either.
var (
	atTop = place{"defaultChannel activeChannels defaultAgent defaultLocalAgent channels agents im localWeb host port lincoHome logLevel " +
		"codexBin openclawBin gitBashPath approvalTimeoutMs maxMessageQueue maxWorkingAgents maxIdleAgents agentIdleMs maxWsPayloadBytes " +
		"maxAttachmentCount maxAttachmentBytes maxTotalAttachmentBytes attachmentMaxAgeDays maxAttachmentDiskBytes attachmentsDirName " +
		"unsafeAttachmentExtensions allowUnsafeAttachments maxOutgoingAttachmentBytes allowHiddenGetFiles sessionsDir gracefulShutdownMs device",
		"belongs at the top level of config.json"}
	inIM             = place{linkKeys + "idleSessionMs maxPendingEvents enabled", `belongs in "im"`}
	inWeb            = place{"enabled imEnabled token", `belongs in "localWeb"`}
	inAgent          = place{agentKeys, "belongs in agents.<agent>"}
	inCodex          = place{keys: agentKeys + " mode"}
	inChannel        = place{keys: "agents"}
	inChannelAgent   = place{"accounts defaultAccount", "belongs in channels.<channel>.agents.<agent>"}
	inAccount        = place{accountKeys, "belongs in channels.<channel>.agents.<agent>.accounts.<name>"}
	inDefaultAccount = place{keys: accountKeys + agentWide + "idleSessionMs"}
	inBot            = place{profileKeys + "enabled token apiUrl users profiles", "belongs in channels.telegram.agents.<agent>.accounts.<name>"}

	inTrust = place{"folders", "belongs in trust.json, which `linco-tray trust` writes"}
)

// homes lists where a stray key may belong, the likeliest first.
func homes() []place {
	return []place{
		{"approveMode approvalMode permissionMode mode", "is the approval mode: set it with `linco-tray mode`, which saves it as \"mode\" in settings.json"},
		atTop, inAccount, inAgent, inIM, inWeb, inChannelAgent, inBot, inSettings(), inTrust,
		{strings.Join(BuiltinAgents(), " "), `belongs in "agents"`},
		{"linco linco-demo " + TelegramChannel, `belongs in "channels"`},
	}
}

// slips names the keys that are ignored although they look meant: in config.json, and in the files beside it.
func (r *resolver) slips(home string) []string {
	s := speller{file: r.file, loosely: fold}
	s.check(r.root, atTop)
	s.check(r.im, inIM, "im")
	s.check(r.root.Child("localWeb"), inWeb, "localWeb")
	agents := r.root.Child("agents")
	for _, name := range agents.Keys() {
		if strings.EqualFold(name, "codex") {
			s.check(agents.Child(name), inCodex, "agents", name)
		} else {
			s.check(agents.Child(name), inAgent, "agents", name)
		}
	}
	channels := r.root.Child("channels")
	for _, channel := range channels.Keys() {
		r.channelSlips(&s, channel)
	}
	for _, channel := range r.active {
		if channels != nil && channels.find(channel) == nil && !builtinChannel(channel) && fold(channel) != TelegramChannel {
			r.warn("The active channel %.60q is not under \"channels\". Correct \"activeChannels\" or \"defaultChannel\".", channel)
		}
	}

	// Other packages read these two, each matching keys in its own way.
	s.file, s.loosely = filepath.Join(home, "settings.json"), strings.ToLower
	beside, err := readFile(s.file)
	s.check(beside, inSettings())
	r.checkChoices(s.file, beside, err)
	s.file, s.loosely = filepath.Join(home, "trust.json"), strings.Clone
	beside, _ = readFile(s.file) // the trust store reports a broken one
	s.check(beside, inTrust)
	return s.found
}

// checkChoices names what cannot be read of settings.json, which never stops the app.
func (r *resolver) checkChoices(file string, choices *Object, broken error) {
	if broken != nil {
		r.warn("%v Until then the menu's choices are at their defaults.", broken)
	}
	mode := choices.value("mode")
	if _, err := approval.ParseMode(mode.text); mode.given() && err != nil {
		r.warn("%s, line %d: \"mode\" must be manual, auto or yolo, so manual applies. Set it with `linco-tray mode`.", file, mode.line)
	}
	_, switches := choiceKeys()
	for _, key := range switches {
		if v := choices.value(key); v.given() && !v.json.IsBool() {
			r.warn("%s, line %d: %q is off. It must be true or false, without quotes.", file, v.line, key)
		}
	}
}

func (r *resolver) channelSlips(s *speller, channel string) {
	path := []string{"channels", channel}
	s.check(r.root.Child(path...), inChannel, path...)
	for _, agent := range r.root.Child("channels", channel, "agents").Keys() {
		path := slices.Concat(path, []string{"agents", agent})
		s.check(r.root.Child(path...), inChannelAgent, path...)
		accounts := r.root.Child(path...).Child("accounts")
		for _, name := range accounts.Keys() {
			entry, at := accounts.Child(name), inAccount
			if strings.EqualFold(channel, TelegramChannel) {
				at = inBot
			} else if !r.isActive[fold(channel)] || entry == r.defaultEntry(agent) { // in an idle channel it may become the default
				at = inDefaultAccount
			}
			s.check(entry, at, slices.Concat(path, []string{"accounts", name})...)
		}
	}
}
