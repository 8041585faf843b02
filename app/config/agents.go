package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"linco-tray/app/builtin"
	"linco-tray/bridge/agent"
)

// BuiltinAgents lists the agents that need no command in the settings.
func BuiltinAgents() []string { return builtin.Names() }

// validAgentName is strict because the name becomes a folder in the home and part of a variable's name.
func validAgentName(name string) bool {
	return name != "" && name != "logs" && name[0] != '-' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

func agentVariable(name, suffix string) value {
	return variable("LINCO_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_" + suffix)
}

func (r *resolver) agents() map[string]Agent {
	agents := map[string]Agent{}
	for _, name := range BuiltinAgents() {
		agents[name] = r.agent(name)
	}
	for _, name := range r.object(r.root, "agents").Keys() {
		name = strings.ToLower(name)
		if _, known := agents[name]; known {
			continue
		}
		a := r.agent(name)
		switch {
		case !validAgentName(name):
			r.warn("The agent %q is skipped. Give it a name of letters, digits, - and _, other than \"logs\".", name)
		case a.Bin == "":
			r.warn("The agent %q is skipped: it is not built in. Correct the name, or set its \"command\".", name)
		default:
			agents[name] = a
		}
	}
	return agents
}

// defaultEntry returns the file's entry for an agent's default account, some of whose keys apply to the whole agent.
func (r *resolver) defaultEntry(name string) *Object {
	entry, found := r.defaults[name]
	if found {
		return entry
	}
	for _, channel := range slices.Concat([]string{r.chosen.Channel}, r.active) {
		if a := r.root.Child("channels", channel, "agents", name); a != nil {
			entry = a.Child("accounts", cmp.Or(a.Text("defaultAccount"), DefaultAccount))
			break
		}
	}
	if r.defaults == nil {
		r.defaults = map[string]*Object{}
	}
	r.defaults[name] = entry
	return entry
}

func (r *resolver) agent(name string) Agent {
	own, account := r.object(r.root, "agents", name), r.defaultEntry(name)
	env := func(suffix string) value { return agentVariable(name, suffix) }
	// linco-connect ranks the default account above the agent's entry for some keys, and below it for others.
	accountFirst := func(suffix, key string) []value { return []value{env(suffix), account.value(key), own.value(key)} }
	ownFirst := func(suffix, key string) []value { return []value{env(suffix), own.value(key), account.value(key)} }

	a := Agent{
		Config: agent.Config{
			Name:          name,
			Args:          first(&r.reader, nil, `a list such as ["--acp"]`, []value{own.value("args")}, arguments),
			Env:           r.environment(r.object(own, "env")),
			AddRuntimeDir: r.flag(true, ownFirst("ADD_RUNTIME_DIR", "addRuntimeDir")...),
			NetworkAccess: r.flag(true, accountFirst("NETWORK_ACCESS", "networkAccess")...),
			NoSandbox:     !r.flag(true, env("SANDBOX"), own.value("sandbox")),
			StateDirs:     first(&r.reader, nil, `a list such as ["~/.acme"]`, []value{own.value("stateDirs")}, arguments),
			Gateway: agent.Gateway{
				URL: r.text("", env("GATEWAY_URL"), account.value("gatewayUrl"), account.value("baseUrl"),
					own.value("gatewayUrl"), own.value("baseUrl")),
				Key:        r.text("", accountFirst("API_KEY", "apiKey")...),
				AutoStart:  r.flag(true, ownFirst("AUTO_START_GATEWAY", "autoStartGateway")...),
				PerProfile: r.flag(true, env("PROFILE_SCOPED_GATEWAY"), own.value("profileScopedGateway")),
				// The adapter knows the defaults, as it does for the URL.
				StartTimeoutMs: r.count(0, ownFirst("GATEWAY_START_TIMEOUT_MS", "gatewayStartTimeoutMs")...),
				TurnTimeoutMs:  r.count(0, ownFirst("TURN_TIMEOUT_MS", "turnTimeoutMs")...),
			},
		},
		Model:             r.text("", env("MODEL"), own.value("model")),
		Effort:            strings.ToLower(r.text("", env("EFFORT"), own.value("effort"), own.value("reasoningEffort"))),
		Instructions:      r.text("", env("INSTRUCTIONS"), own.value("instructions")),
		Profile:           r.text("", profileVariable(name), account.value(profileKey(name)), own.value(profileKey(name))),
		CompactionTimeout: r.millis(5*time.Minute, accountFirst("COMPACTION_TIMEOUT_MS", "compactionTimeoutMs")...),
	}
	a.Off = !r.flag(true, env("ENABLED"), own.value("enabled"))
	a.Enabled = r.flag(r.hasEnabledAccount(name), env("ENABLED"), own.value("enabled"))

	bin := []value{env("BIN"), account.value("bin"), own.value("command"), own.value("bin")}
	switch name {
	case "claude":
		bin = append(bin, variable("CLAUDE_BIN"))
		const gitBash = "CLAUDE_CODE_GIT_BASH_PATH"
		if path := r.path(variable(gitBash), r.root.value("gitBashPath")); path != "" && a.Env[gitBash] == "" {
			a.Env[gitBash] = path
		}
	case "codex":
		bin = append(bin, variable("CODEX_BIN"), r.root.value("codexBin"))
		if strings.EqualFold(r.text("", env("MODE"), own.value("mode")), "exec") {
			r.warn("Codex's \"exec\" mode is ignored, because it cannot ask for approval. Remove the \"mode\" setting.")
		}
	case "openclaw":
		bin = append(bin, variable("OPENCLAW_BIN"), r.root.value("openclawBin"))
	case "hermes":
		bin = slices.Insert(bin, 1, variable("HERMES_BIN"), own.value("hermesBin"))
		a.Gateway.Home = r.path(env("HOME"), variable("HERMES_HOME"), own.value("hermesHome"))
	}
	a.Bin = r.path(bin...)
	return a
}

func arguments(v value) (args []string, ok bool) {
	for _, arg := range v.json.Array() {
		args = append(args, arg.String())
	}
	return args, v.json.IsArray()
}

func (r *resolver) environment(o *Object) map[string]string {
	env := map[string]string{}
	for _, name := range o.Keys() {
		env[name] = r.text("", o.value(name))
	}
	return env
}

func (r *resolver) hasEnabledAccount(name string) bool {
	return slices.ContainsFunc(r.active, func(channel string) bool {
		return firstEnabled(r.root.Child("channels", channel, "agents", name, "accounts")) != ""
	})
}

// profileKey is where an account or an agent's entry keeps its profile.
func profileKey(agent string) string {
	if agent == "openclaw" {
		return "openclawAgentId"
	}
	return "profile"
}

func profileVariable(agent string) value {
	if agent == "openclaw" {
		return agentVariable(agent, "AGENT_ID")
	}
	return agentVariable(agent, "PROFILE")
}
