package config

import (
	"slices"
	"strings"
	"sync"

	"linco-tray/app/accounts/apps"
)

// place is a kind of object in the settings, with the keys that are known there.
type place struct {
	keys   string // with spaces between
	advice string // for one of them that stands elsewhere
}

// places are all the kinds.
type places struct {
	top, im, web, voice, agent, codex, channel, channelAgent, account, defaultAccount, bot, trust place
}

// known learns the keys by watching which ones the resolver asks for, so a key that is read can never be called a typo.
// The keys that are named here are linco-connect's, which have no effect but are no typos either.
var known = sync.OnceValue(func() places {
	var top, im, web, voice, own, codex, account, defaultAccount, bot []string
	r := &resolver{root: watched(&top), im: watched(&im), chosenEntry: watched(&defaultAccount), defaults: map[string]*Object{}}
	r.root.put("localWeb", watched(&web))
	r.root.put("voice", watched(&voice))
	r.root.put("im", r.im)
	for _, name := range BuiltinAgents() {
		keys := &own
		if name == "codex" {
			keys = &codex
		}
		r.root.Make("agents").put(name, watched(keys))
		r.defaults[name] = r.chosenEntry
		r.agent(name)
		r.account(listed{Account{Agent: name}, watched(&account)}, false)
		r.account(listed{Account{Agent: name}, r.chosenEntry}, false)
		for _, kind := range apps.All {
			entry := watched(&bot)
			r.login(kind, entry)
			r.addBot(&Config{Paired: map[string][]Person{}, Groups: map[string][]string{}}, kind, listed{Account{Agent: name}, entry})
		}
	}
	r.limits()
	_, _ = resolve("", r.root)
	account, bot = append(account, "enabled"), append(bot, "enabled")

	at := func(advice string, keys ...[]string) place {
		return place{strings.Join(slices.Compact(slices.Sorted(slices.Values(slices.Concat(keys...)))), " "), advice}
	}
	return places{
		top: at("belongs at the top level of config.json", top,
			strings.Fields("maxOutgoingAttachmentBytes allowHiddenGetFiles sessionsDir gracefulShutdownMs device")),
		im:             at(`belongs in "im"`, im, []string{"maxPendingEvents", "enabled"}),
		web:            at(`belongs in "localWeb"`, web, []string{"token"}),
		voice:          at(`belongs in "voice"`, voice),
		agent:          at("belongs in agents.<agent>", own),
		codex:          at("", own, codex),
		channel:        place{keys: "agents"},
		channelAgent:   place{"accounts defaultAccount", "belongs in channels.<channel>.agents.<agent>"},
		account:        at("belongs in channels.<channel>.agents.<agent>.accounts.<name>", account),
		defaultAccount: at("", account, defaultAccount),
		bot:            at("belongs in a bot's account, under channels.<chat app>", bot),
		trust:          place{"folders", "belongs in trust.json, which `linco-tray trust` writes"},
	}
})

// watched returns an empty object that adds to keys each one that is looked up in it.
func watched(keys *[]string) *Object {
	o := emptyObject()
	o.onFind = func(key string) { *keys = append(*keys, key) }
	return o
}

func (o *Object) put(key string, child *Object) {
	o.Set(key, struct{}{})
	o.children[o.find(key)] = child
}
