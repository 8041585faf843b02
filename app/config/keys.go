package config

import (
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/app/accounts/apps"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/render"
)

// homes lists where a stray key may belong, the likeliest first.
func homes() []place {
	return []place{
		{"approveMode approvalMode permissionMode mode", "is the approval mode: set it with `linco-tray mode`, which saves it as \"mode\" in settings.json"},
		known().top, known().account, known().agent, known().im, known().web, known().voice, known().channelAgent, known().bot, inSettings(), known().trust,
		{strings.Join(BuiltinAgents(), " "), `belongs in "agents"`},
		{"linco linco-demo " + strings.Join(apps.Names(), " "), `belongs in "channels"`},
	}
}

// typos names the keys that are ignored although they look meant: in config.json, and in the files beside it.
func typos(home string, root *Object) []string {
	r := newResolver(home, root)
	r.warnings = nil // resolve has given those
	s := typoFinder{file: r.file, loosely: fold}
	s.check(r.root, known().top)
	s.check(r.im, known().im, "im")
	s.check(r.root.Child("localWeb"), known().web, "localWeb")
	s.check(r.root.Child("voice"), known().voice, "voice")
	agents := r.root.Child("agents")
	for _, name := range agents.Keys() {
		if strings.EqualFold(name, "codex") {
			s.check(agents.Child(name), known().codex, "agents", name)
		} else {
			s.check(agents.Child(name), known().agent, "agents", name)
		}
	}
	channels := r.root.Child("channels")
	for _, channel := range channels.Keys() {
		r.channelTypos(&s, channel)
	}
	for _, channel := range r.active {
		if channels != nil && channels.find(channel) == nil && !builtinChannel(channel) && !isChatApp(channel) {
			r.warn("The active channel %q is not under \"channels\". Correct \"activeChannels\" or \"defaultChannel\".", render.Shorten(channel, 60))
		}
	}

	// Other packages read these two, each matching keys in its own way.
	s.file, s.loosely = filepath.Join(home, "settings.json"), strings.ToLower
	beside, err := readFile(s.file)
	s.check(beside, inSettings())
	r.checkChoices(s.file, beside, err)
	s.file, s.loosely = filepath.Join(home, "trust.json"), strings.Clone
	beside, _ = readFile(s.file) // the trust store reports a broken one
	s.check(beside, known().trust)
	return append(s.found, r.warnings...)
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

func (r *resolver) channelTypos(s *typoFinder, channel string) {
	path := []string{"channels", channel}
	s.check(r.root.Child(path...), known().channel, path...)
	for _, agent := range r.root.Child("channels", channel, "agents").Keys() {
		path := slices.Concat(path, []string{"agents", agent})
		s.check(r.root.Child(path...), known().channelAgent, path...)
		accounts := r.root.Child(path...).Child("accounts")
		for _, name := range accounts.Keys() {
			entry, at := accounts.Child(name), known().account
			if isChatApp(channel) {
				at = known().bot
			} else if !r.isActive[fold(channel)] || entry == r.defaultEntry(agent) { // in an idle channel it may become the default
				at = known().defaultAccount
			}
			s.check(entry, at, slices.Concat(path, []string{"accounts", name})...)
		}
	}
}
