package config

import (
	"reflect"
	"strings"

	"linco-tray/bridge/policy"
)

// Choices are what is chosen in the menu. They have a file of their own, settings.json, so that a click never rewrites
// credentials and works while config.json is broken. The zero value is the safe default.
type Choices struct {
	policy.Modes
	TrustOffered bool   `json:"trustOffered"`
	TurnNotices  bool   `json:"notifyWhenTurnFinishes"`
	KeepAwake    string `json:"keepAwake,omitempty"`
	CheckUpdates bool   `json:"checkForUpdates"`
}

// choiceKeys lists the keys of settings.json, and those of them that are true or false.
func choiceKeys() (all, switches []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Choices]()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			if all = append(all, key); field.Type.Kind() == reflect.Bool {
				switches = append(switches, key)
			}
		}
	}
	return all, switches
}

func inSettings() place {
	keys, _ := choiceKeys()
	return place{strings.Join(keys, " "), "belongs in settings.json, which the menu writes"}
}
